"""The labels of files, spelled as the model has them, or else as the files mostly do."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bayestream.files.options import Findings, ReadOptions, Row
from bayestream.model.spellings import commonest_first
from bayestream.operations.reading import FileRows
from bayestream.store.head import Head
from bayestream.text.documents import Labelled
from bayestream.text.tags import renamed


def settle_spellings(
    findings: Iterable[Findings], head: Head, reading: Mapping[str, Any]
) -> dict[str, str]:
    """Each label of files that have been read, with the one that it stands for."""
    spellings, is_listed = head.spellings(), bool(head.settings.labels)
    options = ReadOptions(ask=reading.get("ask"))
    counts, names = sum((each.labels for each in findings), Counter[str]()), {}
    for label in commonest_first(counts):
        name = spellings.name_for(label)
        if not (name or is_listed) and (near := spellings.lookalike(label)):
            refusal = (
                f"the labels {near!r} and {label!r} may or may not be the same: spell them alike "
                "in the file or, to keep them apart, give the model a list of --labels with both"
            )
            question = f"Is the label {label!r} the same as {near!r}?"
            name = None if options.choose(question, ("yes", "no"), refusal) else near
        names[label] = name or label
        if name or not is_listed:
            spellings.add(label, names[label])
    return names


def respelled(
    rows: Iterable[Row], files: Iterable[FileRows], head: Head, reading: Mapping[str, Any]
) -> Iterator[Labelled]:
    """Rows of files that have been read."""
    names = settle_spellings((found for each in files for found in each.findings), head, reading)
    return (Labelled(row.document, renamed(row.label, names.__getitem__)) for row in rows)
