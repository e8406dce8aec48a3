"""What a column's name says about it."""

import re
from collections.abc import Collection, Sequence

from bayestream.files.options import ReadOptions

Tiers = Sequence[set[str]]

# Best first. A name counts by its last word, so `review_text` is a text and `text_id` is not.
TEXT_NAMES = (
    {"text"},
    {"message", "body", "content", "sentence", "review", "comment", "document", "description"}
    | {"tweet", "utterance", "question", "query", "sms", "msg"},
)
LABEL_NAMES = ({"label"}, {"class", "category", "target", "intent", "sentiment", "annotation"})
SET_NAMES = ({"label", "tag"},)
# These tell a header from data, but could name any column, so the contents must agree.
WEAK_LABEL_NAMES = {"type", "tag", "topic", "author", "queue", "team", "department", "spam"}
# Their values repeat too, but are seldom what a model should learn.
NOT_LABEL_NAMES = {
    *("status", "state", "priority", "subject", "title", "name", "email", "channel"),
    *("date", "time", "day", "month", "year", "at", "created", "updated", "language", "country"),
}
# `multi_label` and `has_text` say something about a label or a text, and hold neither.
_ABOUT = {"multi", "is", "has", "n", "num", "max"}
ID_NAMES = {"id", "index", "uuid", "key", "no", "number"}
JIRAS_ID = "Issue key"  # Unlike an `id`, it is never a row's number, which the next file repeats.


def plain_name(name: str) -> str:
    return name.strip().casefold()


def stem(name: str) -> str:
    """Jira repeats `Labels`, which pandas then numbers."""
    return re.sub(r"[\W_]*\d+$", "", name[:100].strip())


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).casefold())


def _name_words(name: str) -> list[str]:
    words = words_of(name)
    return words if len(words) == 1 or (len(words) == 2 and words[0] not in _ABOUT) else []


def _is_named(words: list[str], names: set[str], whole: bool) -> bool:
    if not words or (whole and len(words) > 1):
        return False
    return words[-1] in names or words[-1].removesuffix("s") in names


def named(header: Sequence[str], names: set[str], whole: bool = False) -> list[int]:
    """The columns whose last word, or with `whole` whose only word, is a name or its plural."""
    return [n for n, name in enumerate(header) if _is_named(_name_words(name), names, whole)]


def best_named(
    header: Sequence[str], tiers: Tiers, taken: Collection[int] = (), only_whole: bool = False
) -> list[int]:
    for whole in (True,) if only_whole else (True, False):
        for names in tiers:
            if found := [column for column in named(header, names, whole) if column not in taken]:
                return found
    return []


def names_text(cells: Sequence[str], options: ReadOptions) -> bool:
    plain = set(map(plain_name, cells))
    if not plain.isdisjoint(map(plain_name, options.fields)):
        return True
    if options.text_column and not options.text_column.isdecimal():
        return plain_name(options.text_column) in plain
    if any(plain_name(each.text) in plain for each in options.seeded_by if each.text):
        return True
    return bool(best_named(cells, TEXT_NAMES))


def names_label(cells: Sequence[str], options: ReadOptions) -> bool:
    plain = set(map(plain_name, cells))
    if options.label_column and not options.label_column.isdecimal():
        return plain_name(options.label_column) in plain
    if any(plain_name(each.label) in plain for each in options.seeded_by if each.label):
        return True
    return bool(best_named(cells, (*LABEL_NAMES, WEAK_LABEL_NAMES)))


def header_score(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the text and label columns these cells would name."""
    return 0 if options.no_header else names_text(cells, options) + names_label(cells, options)
