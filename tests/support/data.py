"""The real data sets, which live outside the project."""

import csv
import json
import os
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("BAYESTREAM_DATA") or ROOT.parent / "shared" / "data")
SETS = ("spooky", "ford", "sms", "banking77", "clinc150", "trec", "movie-reviews", "waimai")
JIRA = ("dnn", "evg", "mule", "nexus", "xd")
MISSING = f"no data sets in {DATA}: set BAYESTREAM_DATA"


def has_data():
    return (DATA / "spooky").is_dir()


@cache
def rows(name, part):
    """(text, label) pairs, read without the product's reader."""
    table = _table(DATA / name / f"{part}.csv")
    return [(row["text"], row["label"]) for row in table if row["text"].strip()]


def _table(path):
    with path.open(encoding="utf-8", newline="") as file:
        csv.field_size_limit(2**24)
        return list(csv.DictReader(file))


@cache
def jira_rows(name):
    """(message, label) pairs, oldest first. A message has the field `subject`."""
    return [
        ({"text": row["Description"], "subject": row["Summary"]}, row["Component"])
        for row in _table(DATA / "jira" / f"{name}.csv")
    ]


def github_rows(part):
    """Likewise, by repository."""
    by_repository = {}
    for row in _table(DATA / "github-issues" / f"{part}.csv"):
        message = {"text": row["body"], "subject": row["title"]}
        by_repository.setdefault(row["repo"], []).append((message, row["label"]))
    return by_repository


@cache
def tagged_rows(name, part):
    lines = (DATA / "tags" / name / f"{part}.jsonl").read_bytes().splitlines()
    return [(row["text"], row["labels"]) for row in map(json.loads, lines)]
