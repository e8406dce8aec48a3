"""How version 3 of the word rules split a text into parts. NEVER CHANGE WHAT THIS YIELDS.

Its examples did not note their parts, so forgetting one must split its text in this way again.
"""

import re
from itertools import groupby
from typing import NamedTuple

from bayestream.text.parts.rules_3 import wordings
from bayestream.text.parts.rules_3.markup import is_html, read_html

OWN, QUOTED, GREETING, SIGNATURE, NOTICE = "own", "quoted", "greeting", "signature", "notice"

_LONGEST_LOOK = 300  # characters of a line
_LONGEST_NOTICE = 3000
_MOST_SIGNATURE_LINES, _MOST_FOOTER_LINES = 30, 12
_MOST_FORWARDS = 3  # within each other

_QUOTE_MARK = re.compile(r">(?:[ >]|$|(?=[^\s0-9=:.<_)(-]))")  # But not ">5 days" or ">:(".
_RULE = re.compile(r"(?:[-_=*~—] ?){2,}$|—$|[-_=]{8}")
_DATE_OR_ADDRESS = re.compile(r"[0-9]{4}|[0-9][:/.][0-9]{2}|@")
_WORDLIKE = re.compile(r"[^\0-/:-@\[-`{-\x7f]")
_NAME_WORD = re.compile(r"[^\0-@\[-\x7f][^\s0-9?!:]*|van|von|der?|d[aiu]|la|bin")
_SENTENCE_ENDS = tuple(".?!。？！")


class Part(NamedTuple):
    kind: str
    text: str


def _is_name(line: str) -> bool:
    words = line.lstrip("-–—~ ").partition(",")[0].partition("|")[0].split()
    if not 0 < len(words) <= 4 or (line.endswith(_SENTENCE_ENDS) and len(words[-1]) > 3):
        return False
    if not line.isascii() and len(words) == 1 and len(words[0]) > 12:  # A script without spaces.
        return False
    return all(map(_NAME_WORD.fullmatch, words))


class _MessageOfRules3:
    def __init__(self, text: str) -> None:
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self.kinds = [OWN] * len(self.lines)
        self._starts = [line.strip()[:_LONGEST_LOOK] for line in self.lines]
        self._lower = [line.lower() for line in self._starts]
        self._filled = [number for number, line in enumerate(self._starts) if line]
        self.history = len(self.lines)  # the line at which an earlier message's own text starts
        self._mark_quotes()
        self._mark_notices()
        self._mark_greeting()
        self._mark_signature()

    def _own(self) -> list[int]:
        return [number for number in self._filled if self.kinds[number] == OWN]

    def _mark(self, numbers: list[int], kind: str) -> None:
        for number in numbers:
            self.kinds[number] = kind

    def _header_lines(self, place: int) -> int:
        """How many lines from here introduce an earlier message, which no marks set apart."""
        lines = [self._lower[number] for number in self._filled[place : place + 7]]
        if wordings.FROM.match(lines[0]):
            headers = [n for n, line in enumerate(lines) if wordings.OTHER_HEADER.match(line)]
            return headers[-1] + 1 if len(headers) >= 2 and headers[0] <= 2 else 0
        return int(bool(wordings.EARLIER_MESSAGE.match(lines[0])))

    def _attribution(self, place: int, is_before_marks: bool) -> int:
        """How many lines that end here say who wrote what follows. Programs wrap a long one."""
        number = self._filled[place]
        line = self._lower[number]
        if not line.endswith((":", "：")):
            return 0
        before = self._lower[number - 1] if number and self.kinds[number - 1] == OWN else ""
        is_wrapped = line.count(" ") < 3 and bool(_DATE_OR_ADDRESS.search(before))
        is_wrapped &= not before.endswith(_SENTENCE_ENDS)
        is_dated = is_wrapped or bool(_DATE_OR_ADDRESS.search(line))
        says_so = bool(wordings.WROTE.search(line))
        is_known = says_so or ("@" in line and ">" in line and bool(re.search("[0-9]:[0-9]", line)))
        if (is_dated or says_so) if is_before_marks else (is_dated and is_known):
            return 1 + (is_wrapped and says_so)
        return 0

    def _mark_quotes(self) -> None:
        filled = self._filled
        marked = [bool(_QUOTE_MARK.match(self._starts[number])) for number in filled] + [False]
        for place, number in enumerate(filled):
            if marked[place]:
                self.kinds[number] = QUOTED
                continue
            if lines := self._attribution(place, marked[place + 1]):
                first, after = place + 1 - lines, place + 1
                if marked[after]:  # The sender may answer between the marked lines, or below.
                    self._mark(filled[first:after], QUOTED)
                    continue
            elif lines := self._header_lines(place):
                first, after = place, place + lines
            else:
                continue
            first -= bool(first and _RULE.match(self._starts[filled[first - 1]]))
            self._mark(filled[first:], QUOTED)
            self.history = filled[after - 1] + 1
            return

    def _paragraphs(self) -> list[list[int]]:
        """Of the sender's lines."""
        runs = groupby(enumerate(self._own()), lambda pair: pair[1] - pair[0])
        return [[number for _, number in run] for _, run in runs]

    def _is_notice(self, numbers: list[int]) -> bool:
        text = " ".join(self.lines[number].strip() for number in numbers)[:_LONGEST_NOTICE].lower()
        if len(text) < 40 or wordings.FIRST_PERSON.search(text):
            return False
        return len(set(wordings.NOTICE_WORD.findall(text))) >= 2

    def _mark_notices(self) -> None:
        """They stand at the top or at the bottom, as paragraphs or as single long lines."""
        paragraphs = self._paragraphs()
        for paragraph in paragraphs[:3] + paragraphs[3:][-4:]:
            is_unwrapped = any(len(self.lines[number]) > 120 for number in paragraph)
            if is_unwrapped or len(paragraphs) == 1:
                blocks = [[number] for number in paragraph[:2] + paragraph[2:][-4:]]
            else:
                blocks = [paragraph]
            for block in filter(self._is_notice, blocks):
                self._mark(block, NOTICE)

    def _mark_greeting(self) -> None:
        if (own := self._own()) and own[0] != self._filled[-1]:
            line = self._lower[own[0]]
            is_short = line.endswith((",", "，")) and line.count(" ") < 4 and len(line) < 40
            if wordings.HELLO.match(line) or (is_short and not self._starts[own[0] + 1]):
                self.kinds[own[0]] = GREETING

    def _starts_signature(self, rest: list[int], has_contact: list[bool]) -> bool:
        """`rest` are the sender's lines from this one on."""
        line, lower = self._starts[rest[0]], self._lower[rest[0]]
        following = self._starts[rest[1]] if len(rest) > 1 else ""
        if line == "--" or wordings.DEVICE.match(lower):
            return True
        if _RULE.match(line):
            return len(rest) <= _MOST_FOOTER_LINES and (any(has_contact) or _is_name(following))
        if regards := len(line) < 80 and wordings.REGARDS.match(lower):
            if name := regards[1]:
                return _is_name(line[-len(name) :])
            return not following or (following.count(" ") < 8 and "?" not in following)
        if line.endswith(",") and line.count(" ") < 6 and _is_name(following):
            return self._lower[rest[0] - 1][-1:] in ("", *_SENTENCE_ENDS) or any(has_contact[1:5])
        if line[0] in "-–—~" and len(rest) == 1:
            return not self._starts[rest[0] - 1] and line.count(" ") < 3 and _is_name(line)
        # A name at the head of a short block that has a way to reach that person.
        block = [number for place, number in enumerate(rest[:6]) if number == rest[0] + place]
        return (
            not self._starts[rest[0] - 1]
            and _is_name(line)
            and (len(block) > 1 or "|" in line)
            and any(has_contact[: len(block)])
        )

    def _mark_signature(self) -> None:
        own = self._own()[1:][-_MOST_SIGNATURE_LINES:]
        has_contact = [bool(wordings.CONTACT.search(self._lower[number])) for number in own]
        for place in range(len(own)):
            if self._starts_signature(own[place:], has_contact[place:]):
                is_postscript = False
                for number in own[place:]:
                    is_postscript &= bool(self._starts[number - 1])
                    is_postscript |= bool(wordings.POSTSCRIPT.match(self._lower[number]))
                    self.kinds[number] = OWN if is_postscript else SIGNATURE
                return

    def parts(self) -> list[Part]:
        runs = [(kind, list(run)) for kind, run in groupby(self._filled, self.kinds.__getitem__)]
        return [Part(kind, "\n".join(self.lines[run[0] : run[-1] + 1])) for kind, run in runs]

    def forwarded(self) -> tuple[list[Part], str]:
        """What comes before the earlier message, and that message without its marks."""
        start = self.history
        if start == len(self.lines):
            start = next((n for n in self._filled if _QUOTE_MARK.match(self._starts[n])), start)
        self._filled = [number for number in self._filled if number < start]
        earlier = "\n".join(line.strip().removeprefix(">") for line in self.lines[start:])
        return self.parts(), earlier


def _parts_of_a_line(text: str) -> list[Part]:
    """Exports often lose a message's line breaks."""
    history = (":" in text or "--" in text) and wordings.HISTORY_IN_A_LINE.search(text)
    hello, signature = 0, (end := history.start() if history else len(text))
    last = max(
        end - _LONGEST_NOTICE, (text[:end] + " ").rfind("? "), 0
    )  # A signature asks nothing.
    if wordings.PHONE_OR_MAIL.search(text, last, end) and (
        closing := wordings.SIGNATURE_IN_A_LINE.search(text, last, end)
    ):
        signature = closing.start()
        greeting = wordings.HELLO_IN_A_LINE.match(text, 0, min(signature - 1, _LONGEST_LOOK))
        hello = greeting.end() if greeting else 0
    pieces = (text[:hello], text[hello:signature], text[signature:end], text[end:])
    parts = map(Part, (GREETING, OWN, SIGNATURE, QUOTED), pieces)
    return [part for part in parts if part.text or part.kind == OWN]


def split_parts(text: str, forwards: int = _MOST_FORWARDS) -> list[Part]:
    """In order. If the sender added no word to a forward, that message counts as the sender's."""
    if "<" in text and is_html(text):
        text = read_html(text) or text
    if "\n" not in text and "\r" not in text:
        return _parts_of_a_line(text)
    parts = (message := _MessageOfRules3(text)).parts()
    if any(kind == OWN and _WORDLIKE.search(words) for kind, words in parts):
        return parts
    before, earlier = message.forwarded()
    if forwards and _WORDLIKE.search(earlier):
        return before + split_parts(earlier, forwards - 1)
    return [Part(OWN, text)]
