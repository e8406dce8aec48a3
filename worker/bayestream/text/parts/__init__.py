"""The parts of a message: what its sender seems to have written, and what stands around that.

This is only a guess. The model decides how much each passage counts, by what it says.
"""

from itertools import groupby
from typing import NamedTuple

from bayestream.text.parts.markup import is_html, read_html
from bayestream.text.parts.roles import OWN, Stretch
from bayestream.text.parts.stretches import stretches_of

__all__ = ["OWN", "MessagePart", "likely_words", "shown_text", "split_parts"]

_WORTH_A_LOOK = 0.3  # of the highest prior in the text


class MessagePart(NamedTuple):
    kind: str
    text: str
    may_be_request: bool  # So a person who labels the message should see it without asking.


def shown_text(text: str) -> str:
    if not is_html(text):
        return text
    return read_html(text).text or text


def split_parts(text: str) -> list[MessagePart]:
    """In order."""
    shown = shown_text(text)
    stretches = stretches_of(shown)
    least = _WORTH_A_LOOK * max(stretch.role.prior for stretch in stretches)

    def sort_of(stretch: Stretch) -> tuple[str, bool]:
        return stretch.role.kind, stretch.role.kind == OWN or stretch.role.prior >= least

    parts = []
    for (kind, may_be_request), run in groupby(stretches, sort_of):
        each = list(run)
        parts.append(MessagePart(kind, shown[each[0].start : each[-1].end], may_be_request))
    return parts


def likely_words(text: str) -> str:
    """Without what is unlikely to be the request, as far as can be told with no model."""
    return "\n".join(part.text for part in split_parts(text) if part.may_be_request)
