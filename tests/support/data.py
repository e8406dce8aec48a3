"""The real data sets, which live outside the project."""

import csv
import json
import os
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("BAYESTREAM_DATA") or ROOT.parent / "shared" / "data")
SETS = ("spooky", "ford", "sms", "banking77", "clinc150", "trec", "movie-reviews", "waimai")
MISSING = f"no data sets in {DATA}: set BAYESTREAM_DATA"


def has_data():
    return (DATA / "spooky").is_dir()


@cache
def rows(name, part):
    """(text, label) pairs, read without the product's reader."""
    with (DATA / name / f"{part}.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file) if row["text"].strip()]


@cache
def tagged_rows(name, part):
    lines = (DATA / "tags" / name / f"{part}.jsonl").read_bytes().splitlines()
    return [(row["text"], row["labels"]) for row in map(json.loads, lines)]
