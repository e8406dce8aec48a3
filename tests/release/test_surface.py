"""A program that follows a release's manual keeps working. Additions are allowed."""

import math
import re

import orjson
import pytest

import bayestream
from tests.release import using
from tests.release.observing import FOREIGN, drain
from tests.release.stored import restore
from tests.release.texts import LABELS, PROBES
from tests.support.release import FORMAT_2, LATEST, as_released, checkout

_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(scope="module", params=[FORMAT_2, LATEST])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def released(release, tmp_path_factory):
    return as_released(using.describe, str(tmp_path_factory.mktemp("released")), release=release)


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return using.describe(tmp_path_factory.mktemp("today"))


@pytest.fixture(scope="module")
def shown(release, released):
    """Picks those of some names that the release's pages for users have."""
    pages = {checkout(release) / "README.md", *checkout(release).glob("docs/**/*.md")}
    text = " ".join(page.read_text() for page in pages if page.name != "design.md")
    words = {*re.findall(r"\w+", text), *re.findall(r"(?<![\w-])--?[\w-]+", text)}
    return lambda names: [
        name for name in names if re.split(r"[ .]", name.rstrip("[]"))[-1] in words
    ]


def test_python_names(released, today, shown):
    assert (
        {"open_model", "Sent"} < set(shown(released["python"]["names"])) <= set(bayestream.__all__)
    )
    for name, fields in released["python"]["fields"].items():
        assert set(shown(fields)) <= set(today["python"]["fields"][name]), name


def test_the_tree_of_errors():
    for name in ("InvalidInput", "UnknownModel", "Unreachable", "PredictionTimeout"):
        assert issubclass(getattr(bayestream, name), bayestream.BayestreamError)
    assert issubclass(bayestream.InvalidInput, ValueError)
    assert issubclass(bayestream.UnknownId, bayestream.InvalidInput)


def test_signatures(released, today, shown):
    names = shown(released["python"]["functions"])
    assert len(names) > 40
    for name in names:
        current = today["python"]["functions"][name]
        unmatched = {each["name"]: each for each in current}
        for position, was in enumerate(released["python"]["functions"][name]):
            now = unmatched.pop(was["name"], None)
            if was["kind"].startswith("VAR_"):
                assert was["kind"] in [each["kind"] for each in current], name
            elif shown([was["name"]]):
                assert now["kind"] in (was["kind"], "POSITIONAL_OR_KEYWORD"), (name, was)
                assert was["kind"] not in _POSITIONAL or current.index(now) == position, (name, was)
                assert "default" not in was or now.get("default") == was["default"], (name, was)
        for added in unmatched.values():
            assert "default" in added or added["kind"].startswith("VAR_"), (name, added)


def _range(described):
    least, most = described["min"], described["max"]
    return -math.inf if least is None else least, math.inf if most is None else most


def test_arguments_and_flags(released, today, shown):
    commands = shown(released["commands"])
    assert len(commands) > 25
    # Without a model it now checks what the host's worker serves, as the changelog says.
    for flag in ("--model", "-m"):
        released["commands"]["bayestream health"][flag]["default"] = "None"
    for command in commands:
        assert_takes_what_it_took(released["commands"][command], today["commands"][command], shown)


def assert_takes_what_it_took(released, current, shown):
    for name in shown(released):
        was, now = released[name], current[name]
        assert now["is_flag"] == was["is_flag"], name
        assert was["required"] or (not now["required"] and now["default"] == was["default"]), name
        assert now["repeats"] or not was["repeats"], name
        assert set(was["variables"]) <= set(now["variables"]), name
        assert set(was.get("spellings", ())) <= set(now.get("spellings", ())), name
        if now["type"] not in ("text", "str"):  # Text takes whatever was taken before.
            assert now["type"] == was["type"], name
            assert set(was["choices"]) <= set(now["choices"]), name
            assert _range(now)[0] <= _range(was)[0] <= _range(was)[1] <= _range(now)[1], name
    assert not [name for name in current.keys() - released.keys() if current[name]["required"]]


def test_json_keys_and_types(released, today, shown):
    broken = []
    for output, paths in released["outputs"].items():
        for path in shown(paths):
            types, now = paths[path], today["outputs"][output].get(path)
            if not now or not set(now) <= {*types, *["integer"] * ("number" in types)}:
                broken.append(f"{output}: {path} was {types}, and is {now}")
    assert not broken


def test_metric_names_and_labels(released, today):
    assert not set(released["metrics"]) - set(today["metrics"])


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (0, "--version"),
        (0, "status -m absent"),
        (0, "predict hello -m absent"),
        (0, "predict zzqx"),
        (1, "health"),
        (1, "top -m absent"),
        (1, "drop --yes -m absent"),
        (1, "send hello --wait --timeout 0"),
        (2, "no-such-command"),
        (2, "status --no-such-flag"),
        (2, "status -m no/name"),
        (2, "seed absent.csv"),
        (2, "label unknown billing"),
        (2, "forget unknown"),
        (2, "configure --window -1"),
        (2, "dead replay 1-1"),
        (2, "drop"),
        (3, "status --url unix://{folder}/absent.sock"),
    ],
)
def test_exit_codes(place, server, code, line, monkeypatch):
    monkeypatch.chdir(place.folder)
    restore(place.client, "classic")
    place.cli(*(word.format(folder=server.folder) for word in line.split()), code=code)


def test_a_failed_check_is_exit_1(place):
    restore(place.client, "classic")
    place.client.hincrby("bayestream:{default}:words:billing", "invoice", 1)
    assert not orjson.loads(place.cli("status", "--check", "--json", code=1).stdout)["check"]["ok"]


def test_the_columns_of_csv(place):
    restore(place.client, "classic")
    heading, row = place.cli("predict", PROBES[0], "--format", "csv").stdout.splitlines()
    assert heading.split(",") == ["id", "label", *sorted(LABELS)]
    assert row.startswith("1,billing,0.")


def test_the_environment_chooses_the_server_and_model(place, monkeypatch):
    monkeypatch.setenv("BAYESTREAM_URL", place.url)
    monkeypatch.setenv("BAYESTREAM_MODEL", "chosen")
    with bayestream.open_model() as model:
        model.learn(text="hello", label="ham")
    assert place.client.hgetall("bayestream:{chosen}:words:ham") == {b"hello": b"1"}


@pytest.mark.parametrize(("kind", "count"), [("classic", b"2"), ("boosted", b"1")])
def test_documented_keys_messages_and_groups(place, kind, count):
    client = place.client
    place.cli("create", "--kind", kind)
    for fields in (
        {"text": "win cash cash", "label": "spam", "id": "m1"},
        {"data": '{"text": "lunch", "label": "ham"}'},
        {"data": '{"text": "cash", "id": 42, "meta": {"inbox": 7}}'},
        {"id": "42", "label": "prize"},
        {"text": "mistake", "label": "ham", "id": "m2"},
        {"id": "m2", "op": "forget"},
    ):
        client.xadd("bayestream:{default}:in", fields)
    refused = client.xadd("bayestream:{default}:in", {"text": "hello", "op": "shout"})
    drain(place.url)
    assert client.hgetall("bayestream:{default}:words:spam") == {b"win": b"1", b"cash": count}
    assert client.hgetall("bayestream:{default}:words:ham") == {b"lunch": b"1"}
    assert client.hgetall("bayestream:{default}:words:prize") == {b"cash": b"1"}
    ((_, fields),) = client.xrange("bayestream:{default}:out")
    assert list(fields) == [b"data"]
    answer = orjson.loads(fields[b"data"])
    assert (answer["id"], answer["label"], answer["meta"]) == ("42", "spam", {"inbox": 7})
    ((_, letter),) = client.xrange("bayestream:{default}:dead")
    assert (letter[b"entry"], letter[b"text"], letter[b"op"]) == (refused, b"hello", b"shout")
    client.xadd("tickets", {"body": "noon", "team": "ham"})
    drain(place.url, *FOREIGN)
    assert client.hget("bayestream:{default}:words:ham", "noon") == b"1"
    for stream in ("bayestream:{default}:in", "tickets"):
        assert [group["name"] for group in client.xinfo_groups(stream)] == [b"bayestream:default"]
