import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream.text.words import Tokeniser, is_blank, is_word


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("किताब पानी", ["किताब", "पानी"]),
        ("win🎁🎁", ["win", "🎁", "🎁"]),
        ("pr\u2062ize", ["prize"]),
        ("Don’t STOP", ["don't", "stop"]),
        ("ＦＲＥＥ Straße", ["free", "strasse"]),
        ("cafe\u0301 café", ["café", "café"]),
        ("领取", ["领", "取"]),
        ("3.14, ok?!", ["3.14", "ok"]),
        (":)", []),
    ],
)
def test_words(text, words):
    assert Tokeniser().words(text) == words


def test_tokens_keep_punctuation_in_order():
    assert Tokeniser().tokens("Win, now!") == ["win", ",", "now", "!"]


def test_stop_words_go_whatever_their_case():
    assert Tokeniser(["The"], keep_case=True).words("THE Cat the") == ["Cat"]


def test_a_pattern_must_match_the_whole_word():
    assert Tokeniser(pattern="[a-z]+").words("abc a1 42 d") == ["abc", "d"]


@pytest.mark.parametrize(("text", "blank"), [("", True), (" \u200b\n", True), (":)", False)])
def test_blank(text, blank):
    assert is_blank(text) is blank


@given(st.text() | st.text(st.characters(max_codepoint=127)))
def test_both_kinds_see_the_same_words(text):
    tokeniser = Tokeniser()
    tokens = tokeniser.tokens(text)
    assert all(token.split() == [token] for token in tokens)
    assert tokeniser.words(text) == list(filter(is_word, tokens))
