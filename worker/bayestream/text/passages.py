"""A document's passages, and the note by which an example is read in the same way for ever.

What `as_noted` yields is part of the storage format. The note has, for the text and each field,
whether it was read as HTML, and where it was cut. An example with no note is one plain line, or was
learned by a release that kept none.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from bayestream.text.documents import Document
from bayestream.text.parts import rules_3, shown_text
from bayestream.text.parts.markup import read_html
from bayestream.text.parts.roles import (
    GREETING,
    NOTICE,
    OWN,
    QUOTED,
    SIGNATURE,
    WRITTEN,
    Role,
    Stretch,
)
from bayestream.text.parts.stretches import has_phone_or_mail, stretches_of

# The passages that the model weighs are numbered from 1 in each document. Of the others, the
# sender's own count in full, and the rest only as asides.
UNWEIGHED = 0
MOST_WEIGHED = 30

_KINDS = (OWN, QUOTED, GREETING, SIGNATURE, NOTICE)
_MOST_OF_A_ROLE = 12  # stretches; more are weighed together
_LONGEST_OF_A_ROLE = 1500  # characters, likewise
_MOST_STRETCHES = 200
_QUOTE_MARKS = re.compile(r"(?<![^\r\n])[ \t]*+(?:>[ \t]*+)++")


class Cut(NamedTuple):
    """Where a passage lies in the text that is shown."""

    start: int
    end: int
    kind: int
    number: int


class Cuts(NamedTuple):
    """Of a text or a field. With none, all of it is the sender's own."""

    is_html: bool = False
    cuts: tuple[Cut, ...] = ()


Note = tuple[Cuts, ...]  # for the text, and then for each field
WHOLE = Cuts()


class Passage(msgspec.Struct, frozen=True, gc=False):
    kind: str
    text: str
    number: int = UNWEIGHED


class Weighed(NamedTuple):
    prior: float
    kind: str
    length: int
    source: int  # 0 for the text, and from 1 for the fields


class Passages(msgspec.Struct, frozen=True):
    by_source: list[list[Passage]]
    weighed: Sequence[Weighed]  # by number, from 1
    note: Note  # empty if every version of the rules reads the document whole

    def texts(self) -> list[str]:
        return [passage.text for source in self.by_source for passage in source]


def is_bare(text: str) -> bool:
    """A quick test, which most single sentences pass. Every version of the rules reads such a text
    whole, so its example needs no note. No other text may ever pass."""
    has_marks = "\n" in text or "<" in text or ":" in text or "\r" in text or "--" in text
    return not (has_marks or has_phone_or_mail(text))


def sources_of(document: Document) -> list[str]:
    return [document.text, *[value for _, value in document.fields]]


def _passages(shown: str, cuts: Sequence[Cut]) -> list[Passage]:
    if not cuts:
        return [Passage(OWN, shown)]
    found = []
    for start, end, kind, number in cuts:
        words = shown[start:end]
        words = _QUOTE_MARKS.sub("", words) if ">" in words else words
        found.append(Passage(_KINDS[kind], words, number))
    return found


def _joined(stretches: list[Stretch], together: set[Role]) -> list[Stretch]:
    joined: list[Stretch] = []
    for role, run in groupby(stretches, lambda stretch: stretch.role):
        each = list(run)
        joined += [Stretch(role, each[0].start, each[-1].end)] if role in together else each
    if len(joined) > _MOST_STRETCHES:
        rest = Stretch(WRITTEN, joined[_MOST_STRETCHES - 1].start, joined[-1].end)
        return [*joined[: _MOST_STRETCHES - 1], rest]
    return joined


def _too_long_to_weigh_apart(stretches: list[Stretch]) -> set[Role]:
    """A long text needs no help against the few words around it, and the work must be bounded."""
    counts, sizes = Counter[Role](), Counter[Role]()
    for role, start, end in stretches:
        counts[role] += 1
        sizes[role] += end - start
    if counts.total() > MOST_WEIGHED:
        return set(counts)
    return {r for r in counts if counts[r] > _MOST_OF_A_ROLE or sizes[r] > _LONGEST_OF_A_ROLE}


def _cuts(shown: str, source: int, weighed: list[Weighed]) -> tuple[Cut, ...]:
    """Adds those that are to be weighed to the document's list."""
    stretches = stretches_of(shown)
    if len(stretches) == 1 and not _QUOTE_MARKS.match(shown, stretches[0].start):
        return ()
    together = _too_long_to_weigh_apart(stretches)
    stretches = _joined(stretches, together)
    groups = [(role, 0 if role in together else start) for role, start, _ in stretches]
    rivals = Counter[tuple[Role, int]]()
    for (role, start, end), group in zip(stretches, groups, strict=True):
        if role.prior:
            rivals[group] += end - start
    numbers = {}
    if 1 < len(rivals) <= MOST_WEIGHED - len(weighed):
        numbers = {group: number for number, group in enumerate(rivals, len(weighed) + 1)}
        weighed += [
            Weighed(prior=role.prior, kind=role.kind, length=length, source=source)
            for (role, _), length in rivals.items()
        ]
    return tuple(
        Cut(start, end, _KINDS.index(role.kind), numbers.get(group, UNWEIGHED))
        for (role, start, end), group in zip(stretches, groups, strict=True)
    )


def passages_of(document: Document) -> Passages:
    by_source = []
    weighed: list[Weighed] = []
    note = []
    needs_note = False
    for source, text in enumerate(sources_of(document)):
        if is_bare(text):
            shown = text
            cuts = WHOLE
        else:
            needs_note = True
            shown = shown_text(text)
            cuts = Cuts(shown is not text, _cuts(shown, source, weighed))
        by_source.append(_passages(shown, cuts.cuts))
        note.append(cuts)
    return Passages(by_source, weighed, tuple(note) if needs_note else ())


def whole(document: Document) -> Passages:
    return Passages([[Passage(OWN, text)] for text in sources_of(document)], weighed=(), note=())


def _by_rules_3(text: str) -> list[Passage]:
    parts = rules_3.split_parts(text)
    own = Passage(OWN, "\n".join(words for kind, words in parts if kind == OWN))
    return [own, *(Passage(kind, words) for kind, words in parts if kind != OWN)]


def as_noted(document: Document, note: Note) -> Passages:
    """As an example was learned. Only taking it out needs these, so their priors do not matter."""
    if not note:
        return Passages(list(map(_by_rules_3, sources_of(document))), weighed=(), note=note)
    by_source = [
        _passages(read_html(text).text if is_html else text, cuts)
        for text, (is_html, cuts) in zip(sources_of(document), note, strict=True)
    ]
    count = max((cut.number for each in note for cut in each.cuts), default=0)
    return Passages(by_source, [Weighed(prior=1, kind=OWN, length=1, source=0)] * count, note)
