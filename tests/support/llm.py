"""A local server that speaks the chat API, and misbehaves as it is told to."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.teaching import by_word


def says(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}, {}


def gives(label):
    return says(json.dumps({"labels" if isinstance(label, list) else "label": label}))


def fails(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


def text_of(request):
    return json.loads(request["messages"][-1]["content"])


def rightly(request):
    return gives(by_word(text_of(request), ()))


def ask(model, llm, **options):
    return model.teacher(endpoint=llm.url, llm="small", drain=True, **options)


def make_local_and_quick(monkeypatch):
    """No key of the developer's, no proxy, and short waits."""
    for name in [each for each in os.environ if each.startswith(("OPENAI_", "BAYESTREAM_LLM"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("bayestream.teacher.pacing._FIRST_WAIT", 0.001)
    monkeypatch.setattr("bayestream.teacher.loop._POLL_SECONDS", 0.005)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request |= {"path": self.path, "key": self.headers["authorization"], "at": time.monotonic()}
        request["headers"] = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request)
        status, body, headers = self.server.reply(request)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class FakeLlm(ThreadingHTTPServer):
    """`reply` takes a request, and gives the status, the body and the headers."""

    def __init__(self, reply, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.reply, self.requests = reply, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        """A client that has timed out is gone."""

    def texts(self):
        return list(map(text_of, self.requests))

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
