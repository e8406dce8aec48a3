"""Signs, once a file has been read, that it was not read as the user meant."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from bayestream.files.options import Findings, Labels, ReadOptions, Unclear
from bayestream.text.words import normalise

WITHOUT = {"text": "without text", "label": "without a label"}

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def confirm_if_most_were_skipped(options: ReadOptions, findings: Findings) -> None:
    """Then a column or a level of folders was probably guessed wrongly."""
    named_label = options.label_column or options.label_level is not None
    is_guessed = {
        "text": "text" in findings.columns and not (options.text_column or options.fields),
        "label": not (named_label or options.format == "fasttext"),
    }
    lacking = {role: findings.skipped.counts[WITHOUT[role]] for role in WITHOUT if is_guessed[role]}
    if not 0 < findings.rows < sum(lacking.values()) or options.labels is Labels.UNUSED:
        return
    role = max(lacking, key=lacking.__getitem__)
    total = findings.rows + findings.skipped.counts.total()
    problem = f"{lacking[role]:,} of its {total:,} rows have no {role}"
    if column := findings.columns.get(role):
        others = ", ".join(map(repr, findings.other_columns))
        problem += f" in {column!r}"
        advice = f"--{role}-column with that column to skip them"
        advice += f", or with another: {others}" if others else ""
    else:
        keep = "--label-level 1" if findings.unit == "file" else "--file-format fasttext"
        advice = f"{keep} to skip them, or --label L to give every row one label"
    refusal = f"{problem}. Pass {advice}."
    if options.choose(f"{problem}. Go on without them?", ("yes", "no"), refusal):
        raise Unclear(refusal)


def _form(label: str) -> object:
    """What is left of a label without its case, accents, spacing, quotes and closing marks."""
    bare = normalise(label).strip("\"'“”‘’ ").rstrip(".,;:!。")
    if _NUMBER.fullmatch(bare):
        return Decimal(bare.replace(",", "."))
    unaccented = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", bare))
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", unaccented) or label


def label_warnings(labels: Iterable[str]) -> list[str]:
    spellings = defaultdict(set)
    for label in labels:
        spellings[_form(label)].add(label)
    return [
        f"the labels {' and '.join(map(repr, sorted(group)))} differ only in "
        f"{'case' if len(set(map(str.casefold, group))) == 1 else 'form'}, and stay apart"
        for group in spellings.values()
        if len(group) > 1
    ]
