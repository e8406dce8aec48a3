"""A plain redis-py producer and reader, and the command as a real process."""

import os
import subprocess
import sys
import tempfile
import urllib.request

import orjson

COMMAND = [sys.executable, "-m", "bayestream_cli"]


def key(suffix, model="default"):
    return f"bayestream:{{{model}}}:{suffix}"


def xadd(client, messages, model="default"):
    pipeline = client.pipeline(transaction=False)
    for message in messages:
        pipeline.xadd(key("in", model), message)
    return [entry.decode() for entry in pipeline.execute()]


def labelled(rows):
    return [{"text": text, "label": label} for text, label in rows]


def unlabelled(rows):
    return [{"text": text} for text, _ in rows]


def predictions(client, model="default"):
    return [orjson.loads(fields[b"data"]) for _, fields in client.xrange(key("out", model))]


def dead_letters(client, model="default"):
    return [fields for _, fields in client.xrange(key("dead", model))]


def word_counts(client, model="default"):
    prefix = key("words:", model)
    return {
        name.decode().removeprefix(prefix): {
            word.decode(): int(count) for word, count in client.hgetall(name).items()
        }
        for name in client.scan_iter(prefix + "*", 1000)
    }


def is_drained(client, stream):
    groups = client.xinfo_groups(stream) if client.exists(stream) else []
    if not groups or groups[0]["pending"]:
        return False
    return not client.xrange(stream, b"(" + groups[0]["last-delivered-id"], count=1)


def clean_environment(**variables):
    """So that nothing reaches a server or data folder of the developer's own."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("BAYESTREAM_")}
    return inherited | {name: str(value) for name, value in variables.items()}


def peak_megabytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


class WorkerProcess(subprocess.Popen):
    def __init__(self, url, *flags, command=COMMAND):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        arguments = [*command, "worker", "--url", url, *map(str, flags)]
        super().__init__(arguments, stderr=self._log, env=clean_environment())

    @property
    def log(self):
        with open(self._log.name) as file:
            return file.read()

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self._log.close()


def scraped(port):
    """Empty until the worker listens."""
    try:
        return metrics(port)
    except OSError:
        return ""


def metrics(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
