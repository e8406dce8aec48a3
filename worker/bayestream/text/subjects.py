"""A subject: the one field that says in a line what the text is about, and that may be missing."""

import re
from collections.abc import Iterable
from itertools import islice

from bayestream.text.documents import Document

SUBJECT_WORDS = ("subject", "summary", "title")  # the least ambiguous first
_OF_A_MESSAGE = "ticket|issue|case|request|e-?mail|mail|message|post|review|question"
_NAME = re.compile(
    rf"(?:[\w.]{{1,40}}\.)?(?:(?:{_OF_A_MESSAGE})[ _-]?)?({'|'.join(SUBJECT_WORDS)})", re.ASCII
)
_OPENING = 20  # words


def subject_word(name: str) -> str:
    """`title` for `Issue Title` or `fields.title`, but nothing for `job title`."""
    found = _NAME.fullmatch(name.strip().lower())
    return found[1] if found else ""


def subject_among(fields: Iterable[str]) -> str:
    """Empty unless exactly one is named as a subject."""
    named = list(filter(subject_word, fields))
    return named[0] if len(named) == 1 else ""


def spellings_of(subject: str) -> tuple[str, ...]:
    """In lower case, the nearest first. Some other `title` may be a person's."""
    if not subject:
        return ()
    return tuple(dict.fromkeys((subject.lower(), subject_word(subject), "subject", "summary")))


def without_subject(document: Document, subject: str) -> Document:
    """What makes two rows the same message, whether or not their files have the subject."""
    if not (subject and document.text):
        return document
    fields = tuple((name, value) for name, value in document.fields if name != subject)
    return Document(document.text, fields, document.attributes)


def field_names(document: Document, subject: str) -> list[str]:
    """Every mail has a field `subject`, which serves as the model's. Like `opening`, this belongs
    to the storage format, since forgetting must find what learning added."""
    names = [name for name, _ in document.fields]
    if not subject or subject in names:
        return names
    return [subject if name == "subject" else name for name in names]


def opening(words: Iterable[str]) -> list[str]:
    """What stands in for a missing subject.

    A model that has learned subjects leans on them, and would do worse on a message with none
    than a model that never saw one.
    """
    return list(islice(words, _OPENING))
