"""The other tokens that a token is evidence for: its parts, and its plainer spellings."""

import re
import unicodedata
from functools import cache, lru_cache

from bayestream.text.words import tables
from bayestream.text.words.characters import set_of, spans, translation

# Joins the letters of a spaced run, whose words may start anywhere. No other token holds it.
RUN_MARK = "-"
SHORTEST_IN_A_RUN, _LONGEST_IN_A_RUN = 4, 10
_LONGEST_TOKEN = 256
_REMEMBERED = 2**14  # tokens

_JOINTS = re.compile(r"[._:'·]+")
_LETTERS_OR_DIGITS = re.compile(r"[0-9]+|[^0-9]+")
_HOST = re.compile(r"[^.]+(?:\.[^.]+)+\.[a-zA-Z]{2,}")
_DIGITS_FOR_LETTERS = re.compile(r"(?=(?:[0-9]*+[a-zA-Z]){2})[a-zA-Z0134578]+")
_AS_LETTERS = [str.maketrans("0134578", f"o{one}eastb") for one in "il"]
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_OPTIONAL_VOWELS = re.compile("[\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]")  # Hebrew, Arabic

# Without its marks such a syllable is often another word: ma, má, mà, mả, mã, mạ.
_TONES = re.compile("[\u0300\u0301\u0303\u0309\u0323]")
_VIETNAMESE = re.compile(
    "(?:ch|g[hi]?|kh?|ngh?|nh?|ph|qu|t[hr]?|[bcdđhlmrsvx])?"
    "(?:(?:[aăâeêioôơuưy]|iê|yê|o[aăe]|u[âêôy]|ươ|uyê)(?:ch?|n[gh]?|[mpt])?"
    "|a[iouy]|â[uy]|eo|êu|i[au]|[iy]êu|[oôơ]i|oa[iy]|u[aiơ]|ư[aiu]|uôi|ươ[iu]|uây|uy[au])"
)
# One Greek syllable has an accent only to tell two words apart: η, ή; που, πού.
_TWO_GREEK_SYLLABLES = re.compile("[αεηιουω][^αεηιουω]++[αεηιουω]|[εηιω][αοω]", re.IGNORECASE)


@cache
def _accents() -> re.Pattern[str]:
    letters, accents = set_of(spans(tables.LATIN + tables.FOREIGN)), set_of(spans(tables.ACCENTS))
    return re.compile(f"(?<=[{letters}])[{accents}]+")


@cache
def _alphabetic() -> re.Pattern[str]:
    return re.compile(f"[{set_of(spans(tables.LATIN + tables.FOREIGN + tables.ACCENTS))}0-9]+")


def _is_vietnamese(word: str) -> bool:
    toneless, tones = _TONES.subn("", unicodedata.normalize("NFD", word.lower()))
    return tones <= 1 and bool(_VIETNAMESE.fullmatch(unicodedata.normalize("NFC", toneless)))


def _unaccented(word: str) -> list[str]:
    if not _alphabetic().fullmatch(word):
        return [_OPTIONAL_VOWELS.sub("", word)]
    if _is_vietnamese(word):
        return []
    greek = _accents().sub("", unicodedata.normalize("NFD", word))
    if _TWO_GREEK_SYLLABLES.search(greek):
        return [greek]
    # Russian й and ё are letters of their own, so they keep their marks.
    loose_marks_off, plain = _accents().sub("", word), translation(tables.UNACCENTED)
    return [loose_marks_off.translate(plain), loose_marks_off.translate(_UMLAUTS).translate(plain)]


def _spellings(word: str) -> list[str]:
    if word.isascii() and word.isalpha():
        return [word]
    found = [word] if word.isascii() else [word, *_unaccented(word)]
    pieces = _LETTERS_OR_DIGITS.findall(word)
    if len(pieces) > 1:
        for piece in pieces:
            if len(piece) > 2:
                found += (piece,) if piece.isascii() else _spellings(piece)
        if _DIGITS_FOR_LETTERS.fullmatch(word):
            found += map(word.translate, _AS_LETTERS)
    return found


def _words_in_a_run(letters: str) -> list[str]:
    return [
        letters[start : start + length]
        for length in range(SHORTEST_IN_A_RUN, _LONGEST_IN_A_RUN + 1)
        for start in range(len(letters) - length + 1)
    ]


def forms(token: str) -> list[str]:
    if len(token) == 1 or (token.isascii() and token.isdigit()):
        return []
    if token[1] == RUN_MARK:
        return list(dict.fromkeys(_words_in_a_run(token.replace(RUN_MARK, ""))))
    return _forms_of_a_word(token) if len(token) <= _LONGEST_TOKEN else []


@lru_cache(maxsize=_REMEMBERED)
def _forms_of_a_word(token: str) -> list[str]:
    parts = _JOINTS.split(token)
    found: list[str] = []
    for part in parts:
        if len(part) > 1:
            if part.isascii() and (part.isalpha() or part.isdigit()):
                found.append(part)
            else:
                found += _spellings(part)
    if len(parts) > 1 and "'" not in token:  # "we'll" is not "well".
        found.append("".join(parts))
        if len(parts) > 2 and _HOST.fullmatch(token):
            found += (".".join(parts[-2:]), ".".join(parts[-3:]))
    distinct = dict.fromkeys(found)
    distinct.pop(token, None)
    distinct.pop("", None)
    return list(distinct)
