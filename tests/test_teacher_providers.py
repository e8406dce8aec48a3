"""A local server plays what each provider sends, and sees what each is sent."""

import socket
from functools import partial

import httpx2
import openai
import pytest

from bayestream import BayestreamError
from tests.support.llm import (
    FakeLlm,
    ask,
    fails,
    gives,
    make_local_and_quick,
    rightly,
    says,
    text_of,
)
from tests.support.models import documents
from tests.support.teaching import declining, taught_of

KEY = "sk-the-secret-key"


@pytest.fixture(autouse=True)
def _only_local(monkeypatch):
    make_local_and_quick(monkeypatch)


@pytest.fixture
def captured(monkeypatch):
    """Each request, to whatever host. A transport in memory answers, so none is ever made."""
    requests, resolve = [], socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", "localhost")
        return resolve(host, *rest, **options)

    def redirect(request):
        requests.append(request)
        return httpx2.Response(307, headers={"location": "https://elsewhere.invalid/v1"})

    client = partial(openai.DefaultHttpxClient, transport=httpx2.MockTransport(redirect))
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(openai, "DefaultHttpxClient", partial(client, trust_env=False))
    return requests


def test_openais_key_goes_only_to_openai_over_https(models, monkeypatch, captured):
    own = [
        "https://api.openai.com/v1",
        "HTTPS://API.OpenAI.com:443/v1/chat/completions",
        "https://eu.api.openai.com/v1",
    ]
    others = [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.other.invalid/v1",
        "https://api.openai.com@other.invalid/v1",
        "https://api.openai.com:443@other.invalid/v1",
        "https://other.invalid\\@api.openai.com/v1",
        "https://other.invalid/api.openai.com",
        "https://other.invalid?.api.openai.com",
        "https://other.invalid#.api.openai.com",
        "https://myapi.openai.com/v1",
        "https://api-openai.com/v1",
    ]
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    model = declining(models, ["an invoice"])
    for endpoint in own + others:
        captured.clear()
        with pytest.raises(BayestreamError, match="a redirection"):
            model.teacher(endpoint=endpoint, llm="small", drain=True)
        (request,) = captured
        assert (KEY in str(request.headers.raw)) is (endpoint in own), endpoint
        assert (request.headers.get("authorization") == f"Bearer {KEY}") is (endpoint in own)


def test_a_server_that_wants_the_withheld_key_is_explained(models, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = declining(models, ["an invoice"])
    with FakeLlm(lambda _: fails(401)) as llm, pytest.raises(BayestreamError) as raised:
        ask(model, llm)
    assert llm.requests[0]["key"] is None
    assert "set BAYESTREAM_LLM_KEY" in str(raised.value)
    assert "OPENAI_API_KEY is sent only to OpenAI" in str(raised.value)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_azures_address_keeps_its_version(models, monkeypatch, ending):
    monkeypatch.setenv("BAYESTREAM_LLM_KEY", KEY)
    with FakeLlm(rightly) as llm:
        llm.url = llm.url.replace("/v1", f"/openai/deployments/d{ending}?api-version=2024-10-21")
        ask(declining(models, ["an invoice"]), llm)
    (request,) = llm.requests
    assert request["path"] == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert request["headers"]["api-key"] == KEY


def choosing(**choice):
    return 200, {"choices": [{"index": 0, **choice}]}, {}


def in_a_200(code, message="no"):
    return 200, {"error": {"code": code, "message": message}}, {}


THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": '{"label": "billing"}'}]}
PARTS = [THINKING, {"type": "text", "text": '{"label": '}, {"type": "text", "text": '"shipping"}'}]
OF_ONE_MESSAGE = {
    "Mistral's parts": (says(PARTS), "shipping"),
    "Mistral's end": (says("shipping", "model_length"), "unreadable"),
    "Gemini's block": (choosing(finish_reason="content_filter: PROHIBITED_CONTENT"), "refused"),
    "a plain block": (choosing(finish_reason="content_filter"), "refused"),
    "OpenRouter's flag": (in_a_200(403, "Your input was flagged"), "refused"),
    "OpenRouter's limit": (in_a_200(400, "The maximum context length is 8"), "too_long"),
    "OpenRouter's break": (
        choosing(finish_reason="error", message={"content": "shipping"}, error={"code": 502}),
        "failed",
    ),
}


@pytest.mark.parametrize("name", OF_ONE_MESSAGE)
def test_a_providers_reply_about_one_message(models, name):
    model, (reply, result) = declining(models, ["an invoice", "odd"]), OF_ONE_MESSAGE[name]
    with FakeLlm(lambda request: reply if text_of(request) == "odd" else rightly(request)) as llm:
        ask(model, llm)
    assert taught_of(model) == {"m0": "billing", "m1": result}


BAD_KEY = "API key not valid. Please pass a valid API key."
NO_CREDIT = "Your credit balance is too low to access the API."
OF_THE_ACCOUNT = {
    "Gemini's key": ((400, [{"error": {"code": 400, "message": BAD_KEY}}], {}), "LLM_KEY"),
    "xAI's key": ((400, {"error": "Incorrect API key provided"}, {}), "LLM_KEY"),
    "Anthropic's credit": (fails(400, NO_CREDIT), "no credit left"),
    "OpenRouter's key": (in_a_200(401), "LLM_KEY"),
    "OpenRouter's credit": (in_a_200(402), "no credit left"),
    "OpenRouter's rate": (in_a_200(429), "answered 429"),
    "no status": (in_a_200("odd"), "an error in place of a reply"),
}


@pytest.mark.parametrize("name", OF_THE_ACCOUNT)
def test_a_providers_reply_about_the_account_names_the_cause(models, name):
    model, (reply, cause) = declining(models, ["an invoice", "a parcel"]), OF_THE_ACCOUNT[name]
    with FakeLlm(lambda _: reply) as llm, pytest.raises(BayestreamError, match=cause):
        ask(model, llm)
    assert all("json_schema" in each["response_format"] for each in llm.requests)
    assert (model.status()["teacher"]["waiting"], taught_of(model)) == (2, {})


def test_structured_output_is_still_on_when_the_credit_is_back(models):
    model, replies = declining(models, ["an invoice", "a parcel"]), [fails(400, NO_CREDIT)] * 3
    with FakeLlm(lambda request: replies.pop() if replies else rightly(request)) as llm:
        assert ask(model, llm)["labelled"] == 2
    assert all("json_schema" in each.get("response_format", ()) for each in llm.requests)


def test_an_error_that_quotes_a_ticket_is_not_taken_at_its_word(models):
    def quoting(request):
        return rightly(request) if "invoice" in (text := text_of(request)) else fails(422, text)

    model = declining(models, [BAD_KEY, NO_CREDIT, "an invoice"])
    with FakeLlm(quoting) as llm:
        ask(model, llm)
    assert taught_of(model) == {"m0": "failed", "m1": "failed", "m2": "billing"}


def tokens_in(request):
    return sum(len(each["content"].encode()) for each in request["messages"]) // 4


def counting(reply, tokens):
    status, body, headers = reply
    return status, body | {"usage": {"prompt_tokens": tokens}}, headers


def ollama(context, kept):
    """With the start of the prompt gone, it guesses."""

    def reply(request):
        if (tokens := tokens_in(request)) > context:
            return counting(gives("shipping"), kept)
        return counting(rightly(request), tokens)

    return reply


@pytest.mark.parametrize(
    ("context", "kept", "filler"),
    [
        (2048, 2048, "Something lengthier altogether. "),
        (2048, 2047, "as it is "),
        (2048, 1026, "as it is "),
        (4096, 4096, "请把发票再寄一次"),
        (777, 777, "as it is "),
    ],
)
def test_no_label_is_learned_from_a_prompt_that_ollama_cut(models, caplog, context, kept, filler):
    texts = [f"invoice {n} {filler * 1000}" for n in range(3)]
    model = declining(models, [*texts, "a short invoice"])
    with FakeLlm(ollama(context, kept)) as llm:
        report = ask(model, llm, describe={"billing": "money " * 40})
    assert documents(model) == {"billing": 4}
    assert report["calls"] == len(llm.requests)
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1


def test_a_whole_prompt_with_the_count_of_a_cut_hides_no_later_cut(models):
    texts = [f"invoice {'as it is ' * 150}", f"invoice {'as it is ' * 1000}"]
    model = declining(models, texts)

    def reply(request):
        tokens = tokens_in(request)
        if tokens > 1024:
            return counting(gives("shipping"), 514)
        is_first = len(llm.requests) == 1
        return counting(rightly(request), 514 if is_first else tokens)

    with FakeLlm(reply) as llm:
        ask(model, llm, concurrency=1)
    assert documents(model) == {"billing": 2}


def test_a_server_that_gives_every_reply_one_count_is_not_taken_to_cut(models):
    model = declining(models, [f"invoice {n} {'as it is ' * 30}" for n in range(20)])
    with FakeLlm(lambda request: counting(rightly(request), 500)) as llm:
        report = ask(model, llm, concurrency=1)
    assert (report["labelled"], report["calls"]) == (20, 22)


def test_labels_that_fill_the_context_by_themselves_stop_it(models):
    model = declining(models, [f"invoice {n}" for n in range(20)])
    with FakeLlm(ollama(512, 512)) as llm, pytest.raises(BayestreamError, match="does not fit"):
        ask(model, llm, describe={"billing": "money " * 400})
    assert (model.status()["teacher"]["waiting"], documents(model)) == (20, {})


def test_a_message_that_the_server_says_is_too_long_is_shortened(models):
    model, too_long = declining(models, ["invoice " * 900]), fails(400, "context length")
    with FakeLlm(lambda each: too_long if tokens_in(each) > 600 else rightly(each)) as llm:
        assert ask(model, llm)["labelled"] == 1


def without_the_cached_start():
    seen = set()

    def count(request):
        task = request["messages"][0]["content"]
        cached = len(task) // 4 * (task in seen)
        seen.add(task)
        return tokens_in(request) - cached

    return count


def round_by_chance():
    first = {}
    return lambda request: 2048 + tokens_in(request) - first.setdefault("count", tokens_in(request))


@pytest.mark.parametrize(
    ("count", "filler"),
    [
        (without_the_cached_start(), "as it is "),
        (lambda _: None, "as it is "),
        (lambda _: 0, "as it is "),
        (lambda _: 100, "as it is "),
        (lambda _: "many", "as it is "),
        (lambda request: tokens_in(request) // 8, "请把发票再寄一次"),
        (lambda request: tokens_in(request) // 5, "=-=- a a "),
        (round_by_chance(), "as it is "),
    ],
    ids=["cache", "missing", "zero", "constant", "odd", "Chinese", "repetitive", "round"],
)
def test_a_count_that_only_looks_like_a_cut_costs_no_text_and_few_calls(models, count, filler):
    texts = [f"invoice {n} {filler * 800}"[: 7000 + n] + "." for n in range(12)]
    model = declining(models, texts)
    with FakeLlm(lambda request: counting(rightly(request), count(request))) as llm:
        report = ask(model, llm, describe={"billing": "money " * 40}, concurrency=1)
    assert set(llm.texts()) == set(texts)
    assert report["labelled"] == 12
    assert report["calls"] <= 16
