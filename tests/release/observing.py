"""What is asked of a stored model: once of the release, to record it, and again in each test."""

import math
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import orjson
import redis

from tests.conftest import Cli
from tests.release.texts import LABELS, PROBES, tickets, write_csv
from tests.support.streams import COMMAND, clean_environment, predictions, word_counts

TOLERANCE = {"classic": 1e-9, "boosted": 1e-4, "semantic": 1e-4}
_WITH_TODAYS_MATHS = 0.08  # how far a probability of a boosted model of format 1 may move
FOREIGN = ("--input", "tickets", "--text-field", "body", "--label-field", "team")
_OF_THE_ESTIMATE = {"estimate", "timeline", "micro_f1"}
# Their keys are users' data, so a later version may not add any.
_CLOSED = {"labels", "probabilities", "scores", "prior", "confusion", "top", "count", "evidence"}


@dataclass
class Place:
    """A server, and a folder for files."""

    url: str
    client: redis.Redis
    folder: Path

    @property
    def cli(self):
        return Cli(self.url)


def _without_todays_estimate(recorded, now):
    """The stored figures must stay, but not what earlier releases made of biased labels."""
    basis = now["estimate"]["basis"]
    if basis == "audit":
        return recorded | {
            "estimate": recorded["estimate"] | {"accuracy": now["estimate"]["accuracy"]}
        }
    if basis != "corrections":
        return recorded
    kept = {key: value for key, value in recorded.items() if key not in _OF_THE_ESTIMATE}
    no_shares = {"precision": None, "recall": None}
    return kept | {"labels": {name: each | no_shares for name, each in recorded["labels"].items()}}


def differences(recorded, now, kind, path=""):
    """Where `now` departs from the record. Objects may have gained keys."""
    name = path.rpartition("/")[2]
    if name == "quality":
        recorded = _without_todays_estimate(recorded, now)
    if kind == "boosted" and path in ("/explain", "/evaluate"):
        return []
    if kind == "boosted" and path.startswith("/predictions/"):
        if name == "label":  # A near tie may fall the other way.
            return [] if bool(recorded) == bool(now) else [f"{path} was {recorded}, and is {now}"]
        if isinstance(recorded, float) and abs(recorded - now) <= _WITH_TODAYS_MATHS:
            return []
    if isinstance(recorded, dict) and isinstance(now, dict) and name != "words":
        found = [f"{path}/{key} is gone" for key in recorded.keys() - now.keys()]
        if name in _CLOSED:
            found += [f"{path}/{key} is new" for key in now.keys() - recorded.keys()]
        pairs = [(key, value, now[key]) for key, value in recorded.items() if key in now]
    elif isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        found, pairs = [], zip(range(len(now)), recorded, now, strict=True)
    else:
        is_same = recorded == now
        if isinstance(recorded, float) and isinstance(now, int | float):
            relative = 0 if name == "time" else TOLERANCE[kind]
            is_same = math.isclose(recorded, now, rel_tol=relative, abs_tol=TOLERANCE[kind])
        return [] if is_same else [f"{path} was {recorded!r}, and is {now!r}"]
    for key, before, after in pairs:
        found += differences(before, after, kind, f"{path}/{key}")
    return found


def drain(url, *flags):
    """Run a real worker until nothing waits, and give the totals that it prints."""
    command = [*COMMAND, "worker", "--drain", "--claim-after", "0.05", "--json", "--url", url]
    done = subprocess.run(
        [*command, *flags], env=clean_environment(), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return orjson.loads(done.stdout)["default"]


def read_counts(place):
    status = place.cli.json("status", "--check")
    wanted = ("kind", "vocabulary", "labels", "kept_examples", "check")
    return {name: status[name] for name in wanted} | {"words": word_counts(place.client)}


def read_model(place):
    return read_counts(place) | {"predictions": place.cli.lines("predict", *PROBES, "--top", 0)}


def kept_ids(cli):
    return cli.json("forget", "--since", "2000-01-01", "--dry-run")["ids"]


def read_everything(place):
    """All but `review`, whose list may gain items."""
    cli = place.cli
    status = cli.json("status")
    del status["memory"], status["server"], status["queue"]["oldest_waiting_seconds"]
    status["warnings"] = dict.fromkeys(status["warnings"], True)
    explained = cli.lines("predict", PROBES[0], PROBES[2], "--explain")
    for each in explained:
        each["evidence"] = {f"{one['type']} {one['feature']}": one for one in each["evidence"]}
    return read_model(place) | {
        "status": status,
        "explain": explained,
        "top": cli.json("top", "--count", 5),
        "evaluate": cli.json("evaluate", write_csv(place.folder / "test.csv", tickets(20, 9))),
        "kept_ids": kept_ids(cli) if status["settings"]["keep_text"] else None,
        "out": cli.lines("tail", "--from-start", "--timeout", 0),
        "dead": cli.lines("dead", "list"),
    }


def _after_learning(place, recorded):
    """What boosted learns from an example may improve, so only its counts are held to."""
    return read_model(place) if recorded["kind"] == "classic" else read_counts(place)


def _configure(place, recorded):
    place.cli("configure", "--max-dead", 9999)
    return read_model(place)


def _forget(place, recorded):
    place.cli("forget", *(example_id for example_id, _, _ in recorded["examples"][::4]))
    return read_model(place)


def _learn(place, recorded):
    """A new example, a retry of an old one, and an old text under another label."""
    retried, moved = recorded["examples"][-2:]
    place.cli("learn", LABELS[0], "A new Überweisung ★ for the invoice 💳", "--id", "new")
    place.cli("learn", retried[2], retried[1], "--id", retried[0])
    place.cli("learn", LABELS[LABELS.index(moved[2]) - 1], moved[1], "--id", moved[0])
    return _after_learning(place, recorded)


def _label_late(place, recorded):
    for number, (message_id, _) in enumerate(recorded["awaiting"]):
        place.cli("label", message_id, LABELS[number % len(LABELS)])
    # A late label is scored against the answer that was given, so this holds for both kinds.
    return _after_learning(place, recorded) | {"quality": place.cli.json("status")["quality"]}


def read_drained(place, recorded):
    queue = place.cli.json("status")["queue"]
    return _after_learning(place, recorded) | {
        "queue": {name: queue[name] for name in ("backlog", "pending", "dead_letters", "messages")},
        "answered": sorted(each["id"] for each in predictions(place.client)),
    }


def _drain(place, recorded):
    return {"totals": drain(place.url)} | read_drained(place, recorded)


def _replay(place, recorded):
    place.cli("configure", "--max-labels", 10)
    (group,) = place.client.xinfo_groups("tickets")
    unread = place.client.xrange("tickets", b"(" + group["last-delivered-id"])
    place.client.xdel("tickets", *(entry for entry, _ in unread))
    replayed = place.cli.json("dead", "replay")
    totals = Counter(drain(place.url)) + Counter(drain(place.url, *FOREIGN))
    drained = read_drained(place, recorded)
    # The release also sent the letters that are no messages, which only came back.
    futile = sum("not kept whole" not in why for why in replayed.get("reasons", {}).values())
    replayed |= {"replayed": replayed["replayed"] + futile, "left": replayed["left"] - futile}
    totals += Counter(dead=futile)
    drained["queue"]["messages"]["dead"] += futile
    drained["queue"]["backlog"] += len(unread)  # Set aside above, since the release left it unread.
    return {"replay": replayed, "totals": dict(totals)} | drained


def _drain_foreign(place, recorded):
    return {"totals": drain(place.url, *FOREIGN)} | read_drained(place, recorded)


def _resume_seed(place, recorded):
    file = place.folder / "tickets.csv"
    file.write_bytes(recorded["file"].encode())
    runs = [place.cli.json("seed", file) for _ in range(2)]
    return _after_learning(place, recorded) | {
        "runs": [{name: run[name] for name in ("learned", "already_seeded")} for run in runs],
        "kept_ids": sorted(kept_ids(place.cli)),
    }


STEPS = {
    "configure": _configure,
    "forget": _forget,
    "learn": _learn,
    "label-late": _label_late,
    "drain": _drain,
    "replay": _replay,
    "drain-foreign": _drain_foreign,
    "resume-seed": _resume_seed,
}


def steps_for(name):
    """The first writes that are tried on a fixture."""
    return {
        "textless": ["configure", "learn"],
        "backlog": ["drain"],
        "dead": ["replay", "drain-foreign"],
        "seed": ["resume-seed"],
    }.get(name.partition("-")[2], ["configure", "forget", "learn", "label-late"])
