"""Guesses the role of each line of a message. docs/reference/words.md describes the rules.

They may change freely, since an example notes the passages that it was learned with. A pattern
meets only a line's start, so the time is linear.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from bayestream.text.parts import wordings
from bayestream.text.parts.roles import (
    AFTERWORD,
    COURTESY,
    DETAIL,
    EARLIER,
    FOOTER,
    HEADER,
    LEAD_IN,
    NAME,
    REPLIED_TO,
    SALUTATION,
    SMALL_PRINT,
    SUBJECT,
    WRITTEN,
    Role,
)

LONGEST_LOOK = 300  # characters of a line
LONGEST_NOTICE = 3000
SENTENCE_ENDS = tuple(".?!。？！")
COLONS = (":", "：")
_MOST_SIGNATURE_LINES, _MOST_FOOTER_LINES = 30, 12
_MOST_FORWARDS = 3  # within each other

_QUOTE_MARK = re.compile(r">(?:[ >]|$|(?=[^\s0-9=:.<_)(-]))")  # But not ">5 days" or ">:(".
_RULE = re.compile(r"(?:[-_=*~—] ?){2,}$|—$|[-_=]{8}")
_DATE_OR_ADDRESS = re.compile(r"[0-9]{4}|[0-9][:/.][0-9]{2}|@")
WORDLIKE = re.compile(r"[^\0-/:-@\[-`{-\x7f]")
_NAME_WORD = re.compile(r"[^\0-@\[-\x7f][^\s0-9?!:]*|van|von|der?|d[aiu]|la|bin")


def _is_name(line: str) -> bool:
    words = line.lstrip("-–—~ ").partition(",")[0].partition("|")[0].split()
    if not 0 < len(words) <= 4 or (line.endswith(SENTENCE_ENDS) and len(words[-1]) > 3):
        return False
    if not line.isascii() and len(words) == 1 and len(words[0]) > 12:  # A script without spaces.
        return False
    return all(map(_NAME_WORD.fullmatch, words))


def _is_sentence(line: str) -> bool:
    """Whether it could say what someone wants, as a name, a title or an address cannot."""
    words = [word for word in line.split() if word.strip(",;.?!'").replace("'", "").isalpha()]
    small = sum(word[0].islower() for word in words)
    if small >= 2 or (small and small == len(words) and ":" not in line):
        return True
    if line.isupper() or line.endswith(SENTENCE_ENDS):
        return len(words) >= 3 or line.endswith(("?", "。", "？", "！"))
    return len(words) >= 6 or (line.upper() == line.lower() and sum(map(str.isalpha, line)) > 8)


def _is_courtesy(lower: str) -> bool:
    return wordings.COURTESIES.issuperset(word.strip(",.:;!?-") for word in lower.split())


def _paragraphs(numbers: list[int]) -> list[list[int]]:
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def _has(headers: list[str], wanted: re.Pattern[str]) -> bool:
    return any(map(wanted.match, headers))


class _Heading(NamedTuple):
    """The lines that introduce an earlier message, and the role of that message."""

    lines: int
    role: Role


class _MessageLines:
    def __init__(self, lines: list[str], forwards: int) -> None:
        self.roles = [WRITTEN] * len(lines)
        self._lines = lines
        self._starts = [line.strip()[:LONGEST_LOOK] for line in lines]
        self._lower = [line.lower() for line in self._starts]
        self._filled = [number for number, line in enumerate(self._starts) if line]
        self._is_marked = [bool(_QUOTE_MARK.match(line)) for line in self._starts]
        self._earlier = len(lines)  # the line at which an earlier message's own text starts
        of_earlier = self._mark_quotes()
        self._mark_notices()
        self._mark_greeting()
        self._mark_signature(may_stand_alone=of_earlier in (WRITTEN, EARLIER))
        if forwards and (of_earlier is WRITTEN or not self._has_own_words()):
            self._mark_forwarded(forwards - 1)
        self._mark_lead_ins()

    def _own(self) -> list[int]:
        own = (number for number in self._filled if self.roles[number] is WRITTEN)
        return [number for number in own if number < self._earlier]

    def _has_own_words(self) -> bool:
        return any(WORDLIKE.search(self._lines[number]) for number in self._own())

    def _mark(self, numbers: Iterable[int], role: Role) -> None:
        for number in numbers:
            self.roles[number] = role

    def _headers(self, place: int) -> list[str]:
        """The block of a mail's headers that starts here."""
        lines = [self._lower[number].lstrip("> ") for number in self._filled[place : place + 7]]
        others = [n for n, line in enumerate(lines) if wordings.OTHER_HEADER.match(line)]
        senders = [n for n, line in enumerate(lines) if wordings.FROM.match(line)]
        if len(others) < 2 or others[0] > 2 or not senders or senders[0] > others[-1] + 1:
            return []
        return lines[: max(others[-1], senders[0]) + 1]

    def _heading(self, place: int) -> _Heading | None:
        """Of an earlier message that no marks set apart."""
        line = self._lower[self._filled[place]]
        if wordings.FORWARDED_MESSAGE.match(line):
            return _Heading(1 + len(self._headers(place + 1)), WRITTEN)
        if wordings.EARLIER_MESSAGE.match(line):
            headers = self._headers(place + 1)
            is_a_reply = not headers or _has(headers, wordings.SUBJECT_OF_A_REPLY)
            return _Heading(1 + len(headers), REPLIED_TO if is_a_reply else EARLIER)
        if not (wordings.FROM.match(line) and (headers := self._headers(place))):
            return None
        if _has(headers, wordings.SUBJECT_OF_A_REPLY):
            return _Heading(len(headers), REPLIED_TO)
        was_sent = _has(headers, wordings.SENT)
        if not (was_sent or _has(headers, wordings.SUBJECT) or "@" in "".join(headers)):
            return None  # A journey also has a from, a to and a date.
        # A web form says who wrote and when, but not to whom.
        return _Heading(
            len(headers), EARLIER if was_sent or _has(headers, wordings.TO) else WRITTEN
        )

    def _attribution(self, place: int, is_before_marks: bool) -> int:
        """How many lines that end here say who wrote what follows. Programs wrap a long one."""
        number = self._filled[place]
        line = self._lower[number]
        if not (line.endswith(COLONS) or (line.startswith("--") and line.endswith("--"))):
            return 0
        before = self._lower[number - 1] if number and self.roles[number - 1] is WRITTEN else ""
        is_wrapped = line.count(" ") < 3 and bool(_DATE_OR_ADDRESS.search(before))
        is_wrapped &= not before.endswith(SENTENCE_ENDS)
        is_dated = is_wrapped or bool(_DATE_OR_ADDRESS.search(line))
        says_so = bool(wordings.WROTE.search(line))
        is_known = says_so or ("@" in line and ">" in line and bool(re.search("[0-9]:[0-9]", line)))
        is_attribution = (is_dated or says_so) if is_before_marks else (is_dated and is_known)
        if not is_attribution:
            return 0
        return 2 if is_wrapped and says_so else 1

    def _mark_quotes(self) -> Role | None:
        """Returns the role of any earlier message that takes up the rest."""
        filled = self._filled
        marked = [self._is_marked[number] for number in filled] + [False]
        of_marked = EARLIER
        for place, number in enumerate(filled):
            if marked[place]:
                lower = self._lower[number]  # Apple Mail quotes its own attribution.
                if wordings.WROTE.search(lower) and _DATE_OR_ADDRESS.search(lower):
                    of_marked = REPLIED_TO
                self.roles[number] = of_marked
                continue
            heading = self._heading(place)
            lines = 0 if heading else self._attribution(place, marked[place + 1])
            first = place + 1 - max(lines, 1)
            if lines and marked[place + 1]:  # The sender may answer between the marks, or below.
                self._mark(filled[first : place + 1], HEADER)
                of_marked = REPLIED_TO
                continue
            if not (heading or lines):
                if of_marked is not REPLIED_TO:  # After a colon, the sender points to a quotation.
                    of_marked = WRITTEN if self._starts[number].endswith(COLONS) else EARLIER
                continue
            heading = heading or _Heading(lines, REPLIED_TO)
            after = first + heading.lines
            if first and _RULE.match(self._starts[filled[first - 1]]):
                first -= 1
            self._mark(filled[after:], heading.role)
            self._mark_headers(filled[first:after], heading.role)
            self._earlier = filled[after - 1] + 1
            return heading.role
        return None

    def _mark_headers(self, numbers: list[int], of_message: Role) -> None:
        """The subject of a form or a forward may be all that the customer wrote."""
        for number in numbers:
            line = self._lower[number].lstrip("> ")
            is_subject = wordings.SUBJECT.match(line) and of_message is not REPLIED_TO
            self.roles[number] = SUBJECT if is_subject else HEADER

    def _mark_forwarded(self, forwards: int) -> None:
        """A message that is passed on is read as if it had come by itself."""
        start = self._earlier
        if start == len(self._lines):
            start = next((number for number in self._filled if self._is_marked[number]), start)
        lines = [line.strip().removeprefix(">") for line in self._lines[start:]]
        if any(map(WORDLIKE.search, lines)):
            self.roles[start:] = _MessageLines(lines, forwards).roles

    def _is_notice(self, numbers: list[int]) -> bool:
        text = " ".join(self._lines[number].strip() for number in numbers)[:LONGEST_NOTICE].lower()
        if len(text) < 40 or wordings.FIRST_PERSON.search(text):
            return False
        return len(set(wordings.NOTICE_WORD.findall(text))) >= 2

    def _mark_notices(self) -> None:
        """They stand at the top or at the bottom, as paragraphs or as single long lines."""
        paragraphs = _paragraphs(self._own())
        for paragraph in paragraphs[:3] + paragraphs[3:][-4:]:
            is_unwrapped = any(len(self._lines[number]) > 120 for number in paragraph)
            if is_unwrapped or len(paragraphs) == 1:
                blocks = [[number] for number in paragraph[:2] + paragraph[2:][-4:]]
            else:
                blocks = [paragraph]
            for block in filter(self._is_notice, blocks):
                self._mark(block, SMALL_PRINT)

    def _mark_greeting(self) -> None:
        if (own := self._own()) and own[0] != self._filled[-1]:
            line = self._lower[own[0]]
            is_short = line.endswith((",", "，")) and line.count(" ") < 4 and len(line) < 40
            if wordings.HELLO.match(line) or (is_short and not self._starts[own[0] + 1]):
                self.roles[own[0]] = SALUTATION

    def _is_closing(self, number: int) -> bool:
        """Such as "Best regards", with any name on its line."""
        line, lower = self._starts[number], self._lower[number]
        if len(line) < 80 and (regards := wordings.REGARDS.match(lower)):
            return not regards[1] or _is_name(line[-len(regards[1]) :])
        return line == "--" or bool(wordings.DEVICE.match(lower))

    def _starts_signature(self, rest: list[int], has_contact: list[bool]) -> bool:
        """`rest` are the sender's lines from this one on."""
        line = self._starts[rest[0]]
        following = self._starts[rest[1]] if len(rest) > 1 else ""
        if self._is_closing(rest[0]):
            goes_on = _is_sentence(following) or following.endswith(COLONS)
            return line == "--" or not goes_on or any(has_contact[2:5])
        if _RULE.match(line):
            return len(rest) <= _MOST_FOOTER_LINES and any(has_contact[:4])
        if line.endswith(",") and line.count(" ") < 6 and _is_name(following):
            return self._lower[rest[0] - 1][-1:] in ("", *SENTENCE_ENDS) or any(has_contact[1:5])
        if line[0] in "-–—~" and len(rest) == 1:
            return not self._starts[rest[0] - 1] and line.count(" ") < 3 and _is_name(line)
        # A name at the head of a short block that has a way to reach that person. A closing
        # that no list has may stand above it.
        block = [number for place, number in enumerate(rest[:6]) if number == rest[0] + place]
        return (
            not self._starts[rest[0] - 1]
            and (_is_name(line) or (line.count(" ") < 3 and len(block) > 2 and _is_name(following)))
            and not _is_sentence(line)
            and (len(block) > 1 or "|" in line)
            and any(has_contact[: len(block)])
        )

    def _is_personal(self, number: int) -> bool:
        """No heading or footer asks a question, or says "I"."""
        lower = self._lower[number]
        return lower.endswith(("?", "？")) or bool(wordings.FIRST_PERSON.search(lower))

    def _announces(self, number: int) -> bool:
        """Whether the line is a heading for what follows, as that of a form's notice is."""
        lower = self._lower[number]
        is_of_a_form = wordings.OF_A_FORM.search(lower) and not wordings.FIRST_PERSON.search(lower)
        return lower.endswith(COLONS) or bool(is_of_a_form)

    def _mark_signature(self, may_stand_alone: bool) -> None:
        """Only someone who passes a mail on writes nothing but a signature."""
        own = self._own()
        first = 0 if may_stand_alone and own and self._is_closing(own[0]) else 1
        first = max(first, len(own) - _MOST_SIGNATURE_LINES)
        has_contact = [bool(wordings.CONTACT.search(self._lower[number])) for number in own[first:]]
        for place in range(first, len(own)):
            if self._starts_signature(own[place:], has_contact[place - first :]):
                is_announced = place > 0 and self._announces(own[place - 1])
                self._mark_from_closing(own[place:], is_announced)
                return
            if self._is_closing(own[place]):
                self.roles[own[place]] = NAME

    def _role_below_a_name(self, number: int, has_contact: bool) -> Role:
        """`has_contact` says whether its paragraph has a way to reach the sender."""
        line, lower = self._starts[number], self._lower[number]
        if wordings.POSTSCRIPT.match(lower):
            return WRITTEN
        if self._is_closing(number) or not _is_sentence(line):
            return NAME
        if self._is_personal(number) or line.endswith(COLONS):
            return WRITTEN
        if has_contact and not line.endswith(SENTENCE_ENDS):
            return FOOTER  # A title or an address.
        speaks_for_a_firm = wordings.FOR_A_FIRM.search(lower) or wordings.NOTICE_WORD.search(lower)
        return FOOTER if speaks_for_a_firm else AFTERWORD

    def _mark_from_closing(self, numbers: list[int], is_announced: bool) -> None:
        """Details that were announced end no message, and a sender may go on after a signature."""
        self.roles[numbers[0]] = NAME
        beside_contact = {
            number
            for paragraph in _paragraphs(numbers)
            if any(wordings.CONTACT.search(self._lower[each]) for each in paragraph)
            for number in paragraph
        }
        for number in numbers[1:]:
            role = self._role_below_a_name(number, number in beside_contact)
            goes_on = self.roles[number - 1] is WRITTEN and self._starts[number - 1]
            if not (goes_on or (is_announced and role is not NAME)):
                self.roles[number] = role

    def _mark_lead_ins(self) -> None:
        """Of the sender's own lines, those that only introduce or frame a later sentence."""
        is_above_a_sentence = is_above_details = False
        for number in reversed(self._filled):
            line, role = self._starts[number], self.roles[number]
            if role is not WRITTEN:
                is_above_details = is_above_a_sentence and (is_above_details or not role.prior)
            elif _is_courtesy(self._lower[number]):
                self.roles[number] = COURTESY
            elif not _is_sentence(line):
                self.roles[number] = DETAIL
                is_above_details = is_above_a_sentence
            elif is_above_a_sentence and (
                self._announces(number) or (is_above_details and not self._is_personal(number))
            ):
                self.roles[number] = LEAD_IN
            else:
                is_above_a_sentence = True
                is_above_details = False


def roles_of(lines: list[str]) -> list[Role]:
    """A blank line's means nothing."""
    return _MessageLines(lines, _MOST_FORWARDS).roles
