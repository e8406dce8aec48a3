"""What the routes do."""

import asyncio
import csv
import io
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bayestream import InvalidInput
from bayestream_web.gathering import Gatherer
from tests.support.data import ROOT
from tests.support.exports import LATER, TICKETS, export
from tests.support.servers import eventually
from tests.support.streams import key
from tests.support.web import WebServer
from tests.web.common import EXAMPLES, MARKUP, await_review, client_of, operations


def test_a_prediction_is_the_object_of_the_stream(http, tickets):
    message = {"text": "I want a refund", "id": "a", "meta": {"to": [1]}}
    answer = http.post("predict", json=message).json()
    assert answer == tickets.wait(tickets.send_many([message])[0], 60).as_dict()
    assert http.post("predict", json=[message, {"text": "zzqx"}]).json() == [
        answer,
        tickets.predict("zzqx").as_dict(),
    ]
    strict = http.post("predict?top=1&min_confidence=1", json=message).json()
    assert (strict["reason"], [*strict["probabilities"]]) == ("low_confidence", ["billing"])


def test_concurrent_callers_each_get_their_own_answer(http, tickets):
    texts = [each["text"] if number % 5 else " " for number, each in enumerate(EXAMPLES)] * 3
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda text: http.post("predict", json={"text": text}), texts))
    for text, reply in zip(texts, replies, strict=True):
        if text.strip():
            assert reply.json()["confidence"] == pytest.approx(tickets.predict(text).confidence)
        else:
            assert (reply.status_code, reply.json()["error"]) == (422, "text is blank")


def test_predictions_are_gathered_and_a_bad_or_cancelled_one_harms_no_other(tickets):
    sizes = []

    def predict(messages):
        sizes.append(len(messages))
        return tickets.predict_many(messages)

    async def ask():
        answers = [*map(Gatherer(predict).ask, ["refund", "", "late", "parcel"])]
        answers[2].cancel()
        return await asyncio.gather(*answers, return_exceptions=True)

    with ThreadPoolExecutor(1) as pool:  # The browser's driver has this thread's loop.
        refund, bad, _, parcel = pool.submit(asyncio.run, ask()).result()
    assert (sizes[0], refund.label, parcel.label) == (4, "billing", "shipping")
    assert isinstance(bad, InvalidInput)


def test_the_reply_says_what_was_passed_over(http, blank):
    blank.create(machines=["llm"])
    blank.learn(id="x", text="hello", label="a")
    examples, earlier = "examples", {"label": "b", "at": "2020-01-01T00:00:00Z"}
    assert http.put(f"{examples}/x/label", json=earlier).headers["Passed-Over"] == "later"
    assert http.delete(f"{examples}/x", params={"by": "llm"}).headers["Passed-Over"] == "machine"
    assert "Passed-Over" not in http.put(f"{examples}/x/label", json={"label": "b"}).headers
    blank.erase(["x"])
    reply = http.post(examples, json={"id": "x", "text": "hello", "label": "a"}).json()
    assert reply["passed_over"]["reason"] == "erased"


def test_a_retry_with_an_id_counts_once(http, blank):
    for _ in range(2):
        assert http.post("examples", json=EXAMPLES).json() == [{"id": e["id"]} for e in EXAMPLES]
        assert http.post("examples", json={"id": 7, "text": "hi", "label": 1}).json() == {"id": "7"}
        http.post("predict", json={"id": "a", "text": "my voucher"})
        assert http.put("examples/a/label", json={"label": "billing", "by": "ana"}).is_success
    assert blank.summary()["documents"] == len(EXAMPLES) + 2
    assert [(each["label"], each["by"]) for each in blank.history("a")] == [("billing", "ana")]


@pytest.mark.parametrize("id", ["a/b", "a/label", "50% ?#&", "two\nlines\n", "é😀", MARKUP])
def test_any_id_goes_in_a_path(http, tickets, id):
    http.post("predict", json={"id": id, "text": "my voucher"})
    path = f"examples/{quote(id, safe='')}"
    assert http.put(f"{path}/label", json={"label": MARKUP}).status_code == 204
    assert http.get("history", params={"id": id}).json()[0]["label"] == MARKUP
    assert http.delete(path).status_code == 204
    assert http.delete(path).json()["code"] == "unknown_id"
    assert tickets.summary()["documents"] == len(EXAMPLES)


@pytest.mark.parametrize("was_dropped", [False, True])
def test_a_mistyped_model_is_not_made(web, redis, http, blank, was_dropped):
    if was_dropped:
        http.post("examples", json=EXAMPLES)
        blank.drop()
    bodies = {
        "predict": {"text": "hi", "id": "x"},
        "explain": {"text": "hi"},
        "learn": {"id": "x", "label": "a"},
        "label": {"label": "a"},
        "undo": {"by": "ana"},
        "reserve": {"reviewer": "ana"},
        "take_back": {"id": "x", "version": "1"},
        "messages": {"ids": ["x"]},
        "correct": {"message": {"text": "x"}, "label": "a"},
        "label_group": {"ids": ["x"], "label": "a"},
        "dismiss": {"warning": 1},
        "erase": {"ids": ["x"]},
        "rename_label": {"old": "a", "new": "b"},
        "merge_labels": {"labels": ["a"], "into": "b"},
    }
    queries = {"history": {"id": "x"}, "message": {"id": "x"}, "top": {"label": "a"}}
    for method, path, operation in operations(web):
        if "{model}" in path and (name := operation["operationId"]) not in ("create", "seed"):
            url, body = web.address + path.format(model=blank.name, id="x"), bodies.get(name, {})
            reply = http.request(method, url, json=body, params=queries.get(name))
            assert (reply.status_code, reply.json()["code"]) == (404, "unknown_model"), name
    left = {key.decode().split(":")[2] for key in redis.client.keys(f"*{blank.name}*")}
    assert left <= ({"in", "workers", "stats"} if was_dropped else set())  # Its worker runs on.


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not valid UTF-8 JSON"),
        (b'{"text": "\xff"}', "not valid UTF-8 JSON"),
        (b'"hello"', "send a message"),
        (b'{"txt": "hello", "label": "a"}', "a message needs 'text', and this has 'txt'"),
        (b'[{"text": "a", "label": "a"}, {"text": 5, "label": "a"}]', "row 1: text must be"),
        (b'{"text": "%b", "label": "a"}' % (b"a" * (2**20 + 1)), "the limit is 1,048,576"),
    ],
    ids=range(6),
)
def test_a_bad_message_names_its_cause(http, tickets, body, cause):
    for path in ("predict", "examples"):
        reply = http.post(path, content=body, headers={"Content-Type": "application/json"})
        assert reply.status_code == 422
        assert cause in reply.json()["error"]
    assert tickets.summary()["documents"] == len(EXAMPLES)


def test_reads_are_the_librarys(web, http, tickets):
    listed = http.get(f"{web.address}/v1/models").json()
    assert any(tickets.summary().items() <= each.items() for each in listed)
    assert http.get("labels").json() == tickets.labels()
    assert http.get("top?label=billing").json() == tickets.top("billing")["billing"]
    assert http.get("status").json().keys() == tickets.status().keys()
    first = http.get("examples?limit=30").json()
    rest = http.get("examples", params={"after": first["next"]}).json()
    oldest_first = [{**each, "text_parts": []} for each in tickets.examples()]
    assert first["examples"] + rest["examples"] == oldest_first[::-1]


def test_two_reviewers_get_different_messages(http, tickets):
    await_review(tickets, [f"my order {number}" for number in range(8)])
    ana, bo = (http.get(f"review?limit=5&reviewer={who}").json() for who in ("ana", "bo"))
    assert sorted(each["id"] for each in ana + bo) == [f"t{number}" for number in range(8)]
    assert ana[0]["probabilities"] == pytest.approx(tickets.predict(ana[0]["text"]).probabilities)


def test_an_undo_reaches_no_further_than_its_preview(http, tickets):
    tickets.label("billing-0", "shipping", by="macro")
    plan = http.post("undo", json={"by": "macro", "dry_run": True}).json()
    assert [(each["id"], each["restored"]) for each in plan["changes"]] == [
        ("billing-0", "billing")
    ]
    tickets.label("billing-1", "shipping", by="macro")
    assert http.post("undo", json={"by": "macro", "until": plan["until"]}).json()["labels"] == 1


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_download_stays_text_and_seeds_again(http, blank, format):
    blank.create(fields=["subject"], attributes=["channel"])
    parts = {"subject": "+é", "channel": ["a", "b"]}
    blank.learn(id="@id", text='=HYPERLINK("x"),\n<b>', label="-1", by="=me", fields=parts)
    before = [each | {"by": None, "time": None} for each in blank.examples()]
    reply = http.get("download", params={"format": format})
    assert reply.headers["content-disposition"].startswith("attachment")
    if format == "csv":
        cells = list(csv.reader(io.StringIO(reply.text)))[1]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    blank.drop()
    query = {"name": f"a.{format}", "fields": "subject", "attributes": "channel"}
    assert http.post("seed", params=query, content=reply.content).json()["learned"] == 1
    assert [each | {"by": None, "time": None} for each in blank.examples()] == before


def test_an_upload_finds_a_subject_and_the_next_needs_no_options(http, blank, tmp_path):
    first, later = (export(tmp_path / "a.csv", rows).read_bytes() for rows in (TICKETS, LATER))
    http.post("seed", params={"id_column": "Issue key"}, content=first)
    columns = http.post("seed", content=later).json()["files"][0]["columns"]
    assert (columns["fields"], columns["id"]) == ("Summary", "Issue key")
    answer = http.post("predict", json={"text": "hello", "subject": "courier"}).json()
    assert answer["label"] == "shipping"
    blank.drop()
    assert http.post("seed?fields=", content=first).json()["learned"] == 6
    assert blank.configure().fields == ()


def test_an_upload_counts_once_and_shows_no_folder(http, blank):
    file = b"text,label\nwin cash,spam\nlunch today,ham\n,ham\n"
    first, again = (http.post("seed?name=../../mail.csv", content=file) for _ in range(2))
    assert (first.json()["learned"], again.json()["learned"]) == (2, 0)
    refused = http.post("seed?name=mail.csv&text_column=body", content=file)
    assert refused.status_code == 422
    assert "'text'" in refused.json()["error"]
    assert "/" not in first.text + refused.text


def test_no_caller_names_an_encoder_or_a_path(web, http, blank):
    url = f"{web.address}/v1/models/{blank.name}"
    for setting in ("encoder", "stop_words", "paths"):
        assert http.put(url, json={setting: "x"}).status_code == 422
        assert http.post("seed", params={setting: "x"}, content=b"text,label\na,b").is_client_error
    assert not blank.exists()


def test_the_demo_serves_flowing_messages_and_leaves_nothing(tmp_path):
    with WebServer("demo", "--serve", TMPDIR=tmp_path) as demo, client_of(demo) as http:
        assert http.get("/v1/models").status_code == 401
        http.headers["Authorization"] = f"Bearer {demo.token}"

        def predicted():
            return http.get("/v1/models/demo/status").json()["queue"]["messages"]["predicted"]

        so_far = eventually(predicted)
        eventually(lambda: predicted() > so_far)
        assert http.get("/v1/models/demo/review").json()
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
        assert "Traceback" not in demo.log
    assert not list(tmp_path.glob("bayestream-*/*"))


def test_every_route_is_documented(web):
    manual = (ROOT / "docs/reference/http.md").read_text()
    listed = set(re.findall(r"`([A-Z]+) (/\S*?)`", manual.replace("…", "/v1/models/{model}")))
    assert listed == {(method, path) for method, path, _ in operations(web)}


def test_times_at_the_ends_of_the_calendar(http, tickets):
    ends = {"since": "0001-01-01T00:00:00+23:59", "until": "9999-12-31T23:59:59-23:59"}
    assert len(http.get("examples", params=ends).json()["examples"]) == len(EXAMPLES)


@pytest.mark.parametrize("path", ["predict", "predict?top=1", "explain"])
def test_meta_comes_back_as_it_was_written(http, tickets, path):
    meta = f"[{10**30 + 1},0.1234567890123456789012]"
    body = f'{{"text": "my parcel", "meta": {meta}}}'
    for content in [body, f'[{{"text": "a"}}, {body}]'][: 1 if path == "explain" else 2]:
        reply = http.post(path, content=content, headers={"Content-Type": "application/json"})
        assert f'"meta":{meta}' in reply.text


def test_an_upload_that_has_grown_counts_only_its_new_rows(http, blank):
    rows = "text,label\nwin cash,spam\nlunch today,ham\n"
    reports = [http.post("seed", content=body).json() for body in (rows, rows + "see you,ham\n")]
    assert [report["learned"] for report in reports] == [2, 1]


def test_a_label_may_say_when_it_was_given(http, tickets):
    earlier = {"id": "billing-0", "label": "shipping", "at": "2020-01-01T00:00:00Z"}
    assert http.post("examples", json=earlier).status_code == 200
    del earlier["id"]
    assert http.put("examples/billing-0/label", json=earlier).status_code == 204
    assert http.delete("examples/billing-0", params={"at": earlier["at"]}).status_code == 204
    assert tickets.history("billing-0")[-1]["label"] == "billing"


def test_a_list_of_lone_labels_and_a_stale_one(http, tickets):
    await_review(tickets, ["my order", "my voucher"])
    seen = http.get("message?id=t0").json()["version"]
    rows = [{"id": f"t{n}", "label": "billing"} for n in range(2)]
    assert http.post("examples", json=rows).json() == [{"id": "t0"}, {"id": "t1"}]
    reply = http.put("examples/t0/label", json={"label": "shipping", "version": seen})
    assert (reply.status_code, reply.json()["code"]) == (409, "stale")


def test_predictions_over_http_are_counted_and_in_the_metrics(web, http, tickets):
    http.post("predict", json=[{"text": "my refund"}, {"text": "zzqx"}])
    http.post("predict", json={"text": "my parcel", "id": "a"})
    http.get("review")
    assert tickets.status()["queue"]["direct"] == {"predicted": 2, "declined": 1}
    families = text_string_to_metric_families(http.get(f"{web.address}/metrics").text)
    ours = {
        (each.name, each.labels.get("outcome")): each.value
        for family in families
        for each in family.samples
        if each.labels.get("model") == tickets.name
    }
    assert (ours["bayestream_messages_total", "predicted"], ours["bayestream_backlog", None]) == (
        2,
        0,
    )


def test_head_asks_for_health(guarded):
    with client_of(guarded) as http:
        reply = http.head("/healthz")
        assert (reply.status_code, reply.content) == (200, b"")
        assert http.head("/v1/models").status_code == 401


def test_deleting_a_model_needs_its_name_twice_and_leaves_nothing(web, redis, http, tickets):
    http.post("worker")
    url = f"{web.address}/v1/models/{tickets.name}"
    assert http.delete(url).status_code == 422
    assert http.delete(url, params={"confirm": tickets.name}).status_code == 204
    assert not redis.client.keys(f"*{tickets.name}*")


def test_requests_that_wait_for_one_model_hold_up_nothing_else(web, redis, http, tickets):
    redis.client.set(lease := key("lease", tickets.name), "following rebuild 1", px=120_000)
    with ThreadPoolExecutor(45) as pool:
        erases = [pool.submit(http.post, "erase", json={"containing": "refund"}) for _ in range(45)]
        try:
            eventually(lambda: f"is running on model {tickets.name}" in web.log)
            for _ in range(20):
                for path in (f"{web.address}/healthz", f"{web.address}/v1/models", "status"):
                    assert http.get(path, timeout=20).status_code == 200
            assert http.post("erase", json={"ids": ["billing-0"], "dry_run": True}).is_success
            assert not any(each.done() for each in erases)
        finally:
            redis.client.delete(lease)
    assert {each.result().status_code for each in erases} == {200}
