"""Stored counts rest on these results, on every Python and with every version of a library."""

import sys
import unicodedata
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unicode_segmentation_rs import split_word_bounds

from bayestream.errors import InvalidInput
from bayestream.text.words import (
    DISPUTED_SYMBOLS,
    NEWEST_RULES,
    OLD_EMOJI_RULES,
    PLAIN_RULES,
    Tokeniser,
    normalise,
)

# Planes 4 to 13 are empty, and 15 and 16 are for private use.
CHARACTERS = [
    chr(code)
    for code in range(sys.maxunicode + 1)
    if not 0xD800 <= code < 0xE000
    and (code < 0x34000 or 0xE0000 <= code < 0xE1000 or code % 997 == 0)
]


MIXED = [
    "Win a c a s h prize, FREEcash or ca$h at go.win-big.co.uk/XMLFile?order_id=fr33 we'll",
    "c&#108;<!-- x -->a<b>i</b>m<br>now ᴄʟᴀɪᴍ сlаim İPTAL Rückgabe ακύρωση hủy đơn ещё",
]


def sweep(characters):
    """Each character alone, between letters, between digits, and before an accent."""
    for start in range(0, len(characters), 64):
        yield " ".join(f"{c} A{c}b 1{c}2 e{c}\u0301" for c in characters[start : start + 64])


def digest(results):
    return sha256("\n".join(" ".join(result) for result in results).encode()).hexdigest()[:16]


# The first release gave these on Python 3.11: the last with regex 2024.4.16, the others with
# regex 2026.12.23.
@pytest.mark.parametrize(
    ("settings", "method", "released"),
    [
        ({"rules": PLAIN_RULES}, "words", "8641677931b3b6bb"),
        ({"rules": PLAIN_RULES, "keep_case": True}, "tokens", "26d2b8f414baf199"),
        ({"rules": OLD_EMOJI_RULES}, "words", "0e11d0458696a2bc"),
    ],
)
def test_every_character_splits_as_in_the_first_release(settings, method, released):
    assert digest(map(getattr(Tokeniser(**settings), method), sweep(CHARACTERS))) == released


def test_the_newest_rules_have_not_moved():
    """To change what they yield, add a version of the rules."""
    tokeniser = Tokeniser(rules=NEWEST_RULES)
    texts = [
        *sweep([c for c in CHARACTERS if c < "\u3400" or "\ua000" <= c < "\U0001fc00"]),
        *(f"cl{c}im {c}{c}{c} при{c}ет" for c in CHARACTERS[:0x2200]),
        *MIXED,
    ]
    results = (
        [form for token in tokeniser.tokens(text) for form in (token, *tokeniser.forms(token))]
        for text in texts
    )
    assert digest(results) == "95535b2ef2705893"


def test_the_disputed_symbols_are_all_that_the_old_emoji_rules_add():
    old, plain = Tokeniser(rules=OLD_EMOJI_RULES), Tokeniser(rules=PLAIN_RULES)
    assert "".join(c for c in CHARACTERS if old.is_word(c) != plain.is_word(c)) == DISPUTED_SYMBOLS
    assert old.words("5 ★") == ["5", "★"]
    assert plain.words("5 ★") == ["5"]


@pytest.mark.parametrize("newer", ["\U0001e030", "\U0001ccd6", "\ua7cb", "\U00010d50"])
def test_a_letter_newer_than_unicode_14_is_left_as_it_is(newer):
    assert Tokeniser().tokens(f"Ｘ {newer}") == ["x", newer]
    assert Tokeniser(pattern=r"\w").tokens(f"x {newer}") == ["x"]


@given(st.text("aZ09_ .,:;'\"-\r\n\x1c") | st.text(st.characters(max_codepoint=127)))
def test_ascii_splits_as_the_segmenter_splits_it(text):
    assert Tokeniser(keep_case=True).tokens(text) == " ".join(split_word_bounds(text)).split()


@given(st.lists(st.text("\u0301\u0323\u0308\u0344\u0f73\uff9e\u0345", min_size=30), max_size=3))
def test_a_pile_of_marks_is_normalised_as_python_does_it(piles):
    text = "ê".join(piles)
    assert normalise(text, keep_case=True) == unicodedata.normalize("NFKC", text)


def test_unknown_rules_are_refused():
    with pytest.raises(InvalidInput, match="upgrade"):
        Tokeniser(rules=NEWEST_RULES + 1)
