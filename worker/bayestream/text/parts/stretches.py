"""Cuts a text into stretches, each of which has one role and can be judged by itself."""

import re
from collections.abc import Iterator

from bayestream.text.parts import wordings
from bayestream.text.parts.lines import (
    COLONS,
    LONGEST_LOOK,
    LONGEST_NOTICE,
    SENTENCE_ENDS,
    WORDLIKE,
    roles_of,
)
from bayestream.text.parts.roles import (
    DETAIL,
    FOOTER,
    OWN,
    REPLIED_TO,
    SALUTATION,
    WRITTEN,
    Role,
    Stretch,
)

_SHORTEST_WRAPPED_LINE = 45  # characters
_SHORTEST_PHONE = 7  # digits
_IS_DIGIT = bytes(code in b"0123456789" for code in range(256))
_NAME_OF_A_BOX = re.compile(r"([A-Z][a-z]{1,15}(?: [a-z]{1,15})?:) ++(?=.)")  # in a form
_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")
_ENDS_A_THOUGHT = (*SENTENCE_ENDS, *COLONS)


def has_phone_or_mail(text: str) -> bool:
    if "@" in text:
        return True
    # Counting is quicker than the search.
    digits = text.encode("ascii", "ignore").translate(_IS_DIGIT).count(1)
    return digits >= _SHORTEST_PHONE and bool(wordings.PHONE.search(text))


def _of_one_line(text: str) -> list[Stretch]:
    """Exports often lose a message's line breaks."""
    may_have_history = " wrote:" in text or "Original Message" in text or " Sent: " in text
    history = wordings.HISTORY_IN_A_LINE.search(text) if may_have_history else None
    end = history.start() if history else len(text)
    hello = 0
    signature = end
    asked = (text[:end] + " ").rfind("? ") if "?" in text else 0  # A signature asks nothing.
    last = max(end - LONGEST_NOTICE, asked, 0)
    if has_phone_or_mail(text[last:end]) and (
        closing := wordings.SIGNATURE_IN_A_LINE.search(text, max(last - 1, 0), end)
    ):
        signature = closing.start() + 1
        greeting = wordings.HELLO_IN_A_LINE.match(text, 0, min(signature - 1, LONGEST_LOOK))
        hello = greeting.end() if greeting else 0
    elif not history:
        return [Stretch(WRITTEN, 0, end)]
    found = [
        Stretch(SALUTATION, 0, hello),
        Stretch(WRITTEN, hello, signature),
        Stretch(FOOTER, signature, end),
        Stretch(REPLIED_TO, end, len(text)),
    ]
    return [each for each in found if each.start < each.end]


def _is_wrapped(line: str) -> bool:
    return len(line) >= _SHORTEST_WRAPPED_LINE and not line.rstrip().endswith(_ENDS_A_THOUGHT)


def _belongs_to(before: Role, role: Role, line: str, is_wrapped: bool) -> bool:
    if before == role and (is_wrapped or not role.prior):
        return True
    return before.kind == role.kind and not WORDLIKE.search(line)


def _of_lines(text: str) -> Iterator[Stretch]:
    """A line each, unless it only goes on with the one before, or has no word."""
    pieces = _LINE_BREAK.split(text)
    lines, breaks = pieces[::2], [*pieces[1::2], ""]
    current = None
    start = 0
    goes_on = False
    for line, line_break, role in zip(lines, breaks, roles_of(lines), strict=True):
        end = start + len(line)
        if line.strip():
            if current and _belongs_to(current.role, role, line, goes_on):
                current = current._replace(end=end)
            else:
                if current:
                    yield current
                current = Stretch(role, start, end)
                if role is WRITTEN and (name := _NAME_OF_A_BOX.match(line)):
                    yield Stretch(DETAIL, start, start + name.end(1))
                    current = Stretch(role, start + name.end(), end)
        start = end + len(line_break)
        goes_on = _is_wrapped(line)
    if current:
        yield current


def stretches_of(text: str) -> list[Stretch]:
    """In order. Only white space lies between them. If none could hold a request, all does."""
    is_one_line = "\n" not in text and "\r" not in text
    found = _of_one_line(text) if is_one_line else list(_of_lines(text))
    for role, start, end in found:
        if role.kind == OWN and WORDLIKE.search(text, start, end):
            return found
    return [Stretch(WRITTEN, 0, len(text))]
