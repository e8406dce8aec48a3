"""Undoes what hides a word and needs its case or its surroundings to be seen."""

import re
import string
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

import numpy as np

from bayestream.text.words import tables
from bayestream.text.words.alphabets import plain_letters
from bayestream.text.words.characters import members, set_of, spans
from bayestream.text.words.forms import RUN_MARK, SHORTEST_IN_A_RUN

_MOST_SEARCHED_LETTERS = 256  # of a text's spaced letters
_REMEMBERED, _LONGEST_REMEMBERED = 2**14, 100  # words, and characters of each

# Text as a for a small letter, A for a capital and 0 for a digit: quick to search for a sign.
_SHAPES = {
    **dict.fromkeys(string.ascii_lowercase, "a"),
    **dict.fromkeys(string.ascii_uppercase, "A"),
    **dict.fromkeys(string.digits, "0"),
}
_SHAPE = "".join(_SHAPES.get(chr(code), " ") for code in range(256)).encode()
_LONE_LETTERS = re.compile(rb" a  *+a ++a\b")
_FROM_A_HUMP = re.compile(rb"A(?:(?<=aA)|AAaa)[aA]*+")  # to the end of its word
_SYMBOL_INSIDE = re.compile(r"[$@!€][^ $@!€]")
_WIDEST_SPACED_WORD = 12  # from the first of four letters to the last

_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
# A reader sees a gap at these tags, and none at any other, known or not.
_GAPS = (
    "br|hr|p|div|li|ul|ol|dl|dt|dd|table|tbody|thead|tr|td|th|h[1-6]|pre|blockquote|title|option"
    "|section|article|header|footer|center|body|head|html|script|style"
)
_ELEMENT = rf"/?(?!(?:{_GAPS})[\s/>])[a-z][a-z0-9:]*+(?:[\s/][^<>]*+)?"
_REST_OF_A_TAG = f"(?ai:!--[^<]*?--|![^<>]*+|{_ELEMENT})>"
_SYMBOLS = str.maketrans("$@!€", "saie")


class _Patterns:
    def __init__(self, letter: str, capital: str, small: str) -> None:
        part = f"[{letter}0-9]"
        self.letter = re.compile(f"[{letter}]")
        # A search is quick if its pattern starts with a plain character.
        self.tags = re.compile(
            f"<(?<={part}<)(?>{_REST_OF_A_TAG})(?:<{_REST_OF_A_TAG})*+(?={part})"
        )
        start, end = f"(?<![{letter}0-9'])", f"(?![{letter}0-9'])"
        gap = r"( ?[-._*/|+~·•] ?| )"
        self.spaced_word = re.compile(
            rf"{start}[{letter}]{gap}[{letter}](?:\1[{letter}]){{2}}{end}"
        )
        self.spaced = re.compile(rf"{start}{part}{gap}{part}{end}(?:\1{part}{end})*")
        self.camel = re.compile(
            f"(?<![{letter}])(?:[{capital}]*+[{small}]++[{capital}]"
            f"|[{capital}]{{3,}}+[{small}]{{2}})[{letter}]*+"
        )
        self.humps = re.compile(f"[{capital}]?[{small}]++|[{capital}]+(?![{small}])")
        self.shouted = re.compile(f"([{capital}]{{3,}}+)([{small}]{{3,}})")
        # Not an address, which goes on with a dot and a letter.
        self.symbols = re.compile(
            rf"(?<![{letter}0-9$@!€])\$?{part}++(?:[$@!€]{{1,2}}{part}++)++(?![.-][{letter}])"
        )


@cache
def _patterns(only_ascii: bool) -> _Patterns:
    if only_ascii:  # Much quicker to compile.
        return _Patterns("a-zA-Z", "A-Z", "a-z")
    letters, capitals = tables.LATIN + tables.FOREIGN, members(tables.CAPITALS)
    small = "".join(sorted(set(members(letters)) - set(capitals)))
    return _Patterns(set_of(spans(letters)), capitals, small)


def _entity(found: re.Match[str]) -> str:
    from html import entities, unescape

    # `unescape` would also read the "&not" of an unknown "&notes;".
    return unescape(found[0]) if found[0][1] == "#" else entities.html5.get(found[0][1:], found[0])


def _closed_up(text: str, patterns: _Patterns, hidden: list[str]) -> str:
    """Only a text with one clearly spaced word, since "u r" and "a b c" are ordinary."""
    if not patterns.spaced_word.search(text):
        return text
    left = _MOST_SEARCHED_LETTERS

    def close_up(run: re.Match[str]) -> str:
        nonlocal left
        letters = run[0][:: len(run[1]) + 1]
        if len(searched := letters[:left]) > SHORTEST_IN_A_RUN:
            hidden.append(RUN_MARK.join(searched))
            left -= len(searched)
        return letters

    return patterns.spaced.sub(close_up, text)


def _humps(text: str) -> list[str]:
    patterns = _patterns(text.isascii())
    found = []
    for word in patterns.camel.findall(text):
        humps = [hump for hump in patterns.humps.findall(word) if len(hump) > 1]
        if humps and max(map(len, humps)) > 2:  # Not merely rAnDoM capitals.
            found += humps
        if halves := patterns.shouted.fullmatch(word):  # FREEcash splits otherwise than XMLFile.
            found += halves.groups()
    return found


_remembered_humps = lru_cache(maxsize=_REMEMBERED)(_humps)


def _humps_of_words(words: Iterable[str]) -> Iterable[str]:
    """Tickets about software name the same classes again and again."""
    found = [
        _remembered_humps(word) if len(word) <= _LONGEST_REMEMBERED else _humps(word)
        for word in words
    ]
    return chain.from_iterable(found)


def _words_with_humps(text: str, shape: bytes) -> list[str]:
    """Of an ASCII text. Here a word is a run of letters."""
    start_before = shape.replace(b"0", b" ").rfind
    return [
        text[start_before(b" ", 0, hump.start()) + 1 : hump.end()]
        for hump in _FROM_A_HUMP.finditer(shape)
    ]


def _with_symbols_as_letters(text: str) -> list[str]:
    """The full pattern is slow, so it meets only the words that have such a symbol."""
    found, end = [], 0
    while symbol := _SYMBOL_INSIDE.search(text, end):
        start, end = text.rfind(" ", 0, symbol.start()) + 1, text.find(" ", symbol.start())
        end = len(text) if end < 0 else end
        found += _patterns(text.isascii()).symbols.findall(text, start, end)
    return [word.translate(_SYMBOLS) for word in found]


def may_be_masked(texts: list[str]) -> list[int]:
    """The places of the texts that are not ASCII, or have a sign of anything that `unmask` does."""
    data = " ".join(["", *texts, "    "]).encode("ascii", "replace")
    codes = np.frombuffer(data, np.uint8)
    shape = np.frombuffer(data.translate(_SHAPE), np.uint8)
    small, capital, gap = shape == ord("a"), shape == ord("A"), shape == ord(" ")
    is_sign = (codes == ord("&")) | (codes == ord("<"))
    is_symbol = (codes == ord("$")) | (codes == ord("@")) | (codes == ord("!"))
    is_sign[:-1] |= (small[:-1] & capital[1:]) | (is_symbol[:-1] & ~gap[1:])
    is_sign[:-4] |= capital[:-4] & capital[1:-3] & capital[2:-2] & small[3:-1] & small[4:]
    lone = (gap[:-2] & (small | capital)[1:-1] & gap[2:]).nonzero()[0] + 1
    is_sign[lone[:-3][lone[3:] - lone[:-3] <= _WIDEST_SPACED_WORD]] = True
    lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    has_sign = np.logical_or.reduceat(is_sign, lengths.cumsum() - lengths)
    has_sign |= ~np.fromiter(map(str.isascii, texts), np.bool_, len(texts))
    places: list[int] = has_sign.nonzero()[0].tolist()
    return places


def unmask(text: str) -> tuple[str, list[str]]:
    """The text without its certain disguises, and the words that may be hidden in it."""
    hidden: list[str] = []
    if "&" in text and ";" in text:
        text = _ENTITY.sub(_entity, text)
    if "<" in text:
        text = _patterns(text.isascii()).tags.sub("", text)
    if not text.isascii():
        text, hidden = plain_letters(text)
    if text.isascii():
        shape = (text + " ").encode().translate(_SHAPE)
        if _LONE_LETTERS.search(shape.lower()):
            text = _closed_up(text, _patterns(True), hidden)
            shape = (text + " ").encode().translate(_SHAPE)
        if _FROM_A_HUMP.search(shape):
            hidden += _humps_of_words(_words_with_humps(text, shape))
    elif _patterns(False).letter.search(text):
        text = _closed_up(text, _patterns(False), hidden)
        hidden += _humps_of_words(
            word
            for word in text.split(" ")
            if not (word.isascii() and (word.islower() or word.istitle() or len(word) < 3))
        )
    if "$" in text or "@" in text or "!" in text or "€" in text:
        hidden += _with_symbols_as_letters(text)
    return text, hidden
