"""Every command in turn on a new model, to see the shapes of what it prints and writes."""

import urllib.request
from collections import defaultdict

import orjson
from prometheus_client.parser import text_string_to_metric_families

import bayestream
from tests.release.observing import FOREIGN, drain
from tests.release.texts import LABELS, PROBES, tickets, write_csv
from tests.support.servers import eventually, free_port
from tests.support.streams import WorkerProcess, dead_letters, is_drained, key, predictions, xadd

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_TYPES |= {int: "integer", float: "number"}


def shape(values):
    """The JSON types that are found at each path."""
    found = defaultdict(set)

    def walk(value, path):
        found[path].add(_TYPES[type(value)])
        if isinstance(value, dict):
            for name, member in value.items():
                walk(member, f"{path}.{name}")
        elif isinstance(value, list):
            for member in value:
                walk(member, f"{path}[]")

    for value in values:
        walk(value, "$")
    return {path: sorted(types) for path, types in found.items()}


def _direct(place):
    cli, export = place.cli, place.folder / "model.bayestream"
    file = write_csv(place.folder / "train.csv", [*tickets(60, 6), ("no label", "")])
    test = write_csv(place.folder / "test.csv", tickets(40, 7))
    yield "status of no model", cli.lines("status")
    yield "predict with no model", cli.lines("predict", "hello")
    yield "create", cli.lines("create", "--kind", "classic", "--stop-words", "english")
    yield "configure", cli.lines("configure", "--max-labels", 5)
    yield "seed", cli.lines("seed", file)
    yield "learn", cli.lines("learn", LABELS[0], "an invoice", "--id", "a")
    yield "label", cli.lines("label", "a", LABELS[1])
    yield "forget", cli.lines("forget", "a")
    yield "forget --since", cli.lines("forget", "--since", "1h", "--dry-run")
    yield "predict", cli.lines("predict", *PROBES, "--min-confidence", 0.8)
    yield "predict --explain", cli.lines("predict", PROBES[0], "--explain")
    yield "top", cli.lines("top")
    yield "evaluate", cli.lines("evaluate", test)
    yield "evaluate --holdout", cli.lines("evaluate", file, "--holdout", 0.5)
    yield "tune", cli.lines("tune", file, "--alphas", "0.5,1")
    yield "export", cli.lines("export", export)
    yield "import", cli.lines("import", export, "-m", "copy")
    yield "models", cli.lines("models")
    yield "drop", cli.lines("drop", "-m", "copy", "--yes")
    cli("seed", file, "-m", "boosted")
    yield (
        "predict --explain, boosted",
        cli.lines("predict", PROBES[0], "--explain", "-m", "boosted"),
    )
    yield "status, boosted", cli.lines("status", "-m", "boosted")


def _new_in_format_3(place):
    cli, tags, pile = place.cli, ("-m", "tags"), ("-m", "pile")
    rows = tickets(120, 8)
    file = write_csv(place.folder / "tags.csv", rows[:40])
    yield "seed --multi-label", cli.lines("seed", file, "--multi-label", *tags)
    yield "predict, tags", cli.lines("predict", *PROBES, *tags)
    yield "evaluate, tags", cli.lines("evaluate", file, *tags)
    yield "status, tags", cli.lines("status", *tags)
    file = write_csv(place.folder / "pile.csv", rows[:60] + [(text, "") for text, _ in rows[60:]])
    yield "seed --backlog", cli.lines("seed", file, "--backlog", "--machine", "llm", *pile)
    yield "topics", (topics := cli.lines("topics", *pile))
    ids = topics[0]["ids"]
    yield "topics label", cli.lines("topics", "label", LABELS[0], *ids, "--by", "llm", *pile)
    yield "history", cli.lines("history", ids[0], *pile)
    yield "suspects", cli.lines("suspects", *pile)
    yield "status, backlog", cli.lines("status", *pile)
    yield "token create", cli.lines("token", "create", "desk", "--role", "label")
    yield "token list", cli.lines("token", "list")


def _send_every_outcome(client):
    (lost,) = xadd(client, [{"text": "deleted while it was pending"}])
    client.xgroup_create(key("in"), "bayestream:default", "0")
    client.xreadgroup("bayestream:default", "gone", {key("in"): ">"})
    client.xdel(key("in"), lost)
    lesson = {"id": "m", "text": "a refund", "label": LABELS[0]}
    xadd(client, [lesson, lesson, {"id": "m", "label": LABELS[1]}, {"id": "m", "op": "forget"}])
    xadd(client, [{"id": f"q{number}", "text": text} for number, text in enumerate(PROBES)])
    xadd(client, [{"data": '{"text": "refund", "id": 42, "meta": {"inbox": 7}}'}])
    xadd(client, [{"text": "x", "op": "shout", "reason": "mine"}])
    xadd(client, [{"text": "x"} | {f"f{number}": "" for number in range(1000)}])


def _metrics(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return sorted(
        {
            f"{family.type} {each.name} {sorted(each.labels)} {each.labels.get('outcome', '')}"
            for family in families
            for each in family.samples
            if each.name.startswith("bayestream_") and not each.name.endswith("_created")
        }
    )


def _with_a_worker(place, outputs):
    cli, port = place.cli, free_port()
    _send_every_outcome(place.client)
    flags = ("--metrics-port", port, "--log-format", "json", "--claim-after", 0.05)
    with WorkerProcess(place.url, *flags) as worker:
        eventually(lambda: is_drained(place.client, key("in")))
        outputs["send"] = cli.lines("send", "a refund", "--label", LABELS[0])
        outputs["send --wait"] = cli.lines("send", "refund", "--meta", "7", "--wait")
        outputs["health"] = cli.lines("health")
        outputs["status --check"] = cli.lines("status", "--check")
        eventually(lambda: any(line.endswith(" lost") for line in _metrics(port)), 10)
        metrics = _metrics(port)
        worker.terminate()
        assert worker.wait(60) == 0
        outputs["worker's log"] = list(map(orjson.loads, worker.log.splitlines()))
    return metrics


def take(place):
    cli, outputs = place.cli, dict(_direct(place))
    if hasattr(bayestream, "Tokens"):  # Two releases call themselves 0.2.0.
        outputs.update(_new_in_format_3(place))
    metrics = _with_a_worker(place, outputs)
    for fields in ({"body": "refund"}, {"body": "refund", "team": LABELS[0]}, {"body": " "}):
        place.client.xadd("tickets", fields)
    outputs["worker"] = [drain(place.url, *FOREIGN)]
    outputs["tail"] = cli.lines("tail", "--from-start", "--timeout", 0)
    outputs["review"] = cli.lines("review")
    outputs["entries of out"] = predictions(place.client)
    outputs["entries of dead"] = [
        {name.decode(): value.decode() for name, value in letter.items()}
        for letter in dead_letters(place.client)
    ]
    outputs["dead list"] = cli.lines("dead", "list")
    outputs["dead replay"] = cli.lines("dead", "replay")
    return {"outputs": {name: shape(lines) for name, lines in outputs.items()}, "metrics": metrics}
