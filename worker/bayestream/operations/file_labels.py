"""The labels of files, spelled as the model has them, or else as the files mostly do."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bayestream.files.findings import Findings
from bayestream.files.options import Row
from bayestream.files.questions import says_yes
from bayestream.model.spellings import commonest_first
from bayestream.operations.reading import FileRows
from bayestream.problems import problem
from bayestream.store.head import Head
from bayestream.text.documents import Labelled
from bayestream.text.tags import renamed


def settle_spellings(
    findings: Iterable[Findings], head: Head, reading: Mapping[str, Any]
) -> dict[str, str]:
    """Each label of files that have been read, with the one that it stands for."""
    spellings = head.spellings()
    is_listed = bool(head.settings.labels)
    counts = sum((each.labels for each in findings), Counter[str]())
    names = {}
    for label in commonest_first(counts):
        name = spellings.name_for(label)
        if not (name or is_listed) and (nearest := spellings.lookalike(label)):
            question = problem("lookalike_label.question", label=label, nearest=nearest)
            refusal = problem("lookalike_label.in_file", label=label, nearest=nearest)
            name = nearest if says_yes(reading.get("ask"), question, refusal) else None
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
