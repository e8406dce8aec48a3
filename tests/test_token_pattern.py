import re
import signal
import threading
import time
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestream.errors import InvalidInput
from bayestream.text.words import Tokeniser, check_pattern, pattern
from bayestream.upgrade.patterns import respelled

BACKTRACKS = r"(\w|\w\w)+\d"
HARD = "ab" * 50
TEXT = (
    "a A b ab aB abab aa aA aab 1 a1 _ a_b a.b a:b ] [ - é É ı İ ß ς किताब ٣ ৴ 领 🎁 ‿ a‿b \u0301"
)


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(pattern, "_SECONDS_FOR_A_TEXT", 0.2)


def assert_matches_as_re(source):
    """As formats 1 and 2 read their patterns."""
    with warnings.catch_warnings(action="ignore"):
        tokens = Tokeniser(keep_case=True).tokens(TEXT)
        wanted = list(filter(re.compile(source).fullmatch, tokens))
    stored = Tokeniser(keep_case=True, pattern=source, respelled=respelled(source))
    assert stored.tokens(TEXT) == wanted


@pytest.mark.parametrize(
    "source",
    [
        *(r"\w+", r"\W", r"[^\W\d_]+", r"(?a)\w+", r"(?a)(?u:\w)", r"\d", r"(?u)\b\w\w+\b"),
        *("[[:alpha:]]*", "a{e}|b", "a{,2}b", "(?i)[a-z]+", "(?i)é|I|Σ", "(?i:a)b", r"[\]\-]"),
        *(r"(?P<x>.+)(?P=x)", r"(?i)(a)\1", "(a)?(?(1)b|1)", "(?x) a b # c", "^a$", "(?!)|a"),
        *(r"\N{WRAPPED PRESENT}", r"[^\s\S]", r"[\u4e00-\u9fff]", r".\B.", "a*+a", "(?>a|ab)"),
        *(r"\141\x62?", "[]a]", "a(?#c)+", "a{}", "(?x)[ #a] # (\n|b", r"(?i:(?-i:a)b)", "a{ 1}"),
    ],
)
def test_a_stored_pattern_keeps_its_meaning(source):
    assert_matches_as_re(source)


PATTERNS = st.recursive(
    st.sampled_from([*"abA1.^$é", r"\w", r"\W", r"\d", r"\b", r"\B", "[^a]", "[a-z]", "(?<!a)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            "{}{} {}|{} ({})*{} ({})+?{} ({}){{1,2}}{} (?i:{}){} (?={}){} (?!{}){} (?>{}){}".split()  # noqa: SIM905
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@given(PATTERNS)
def test_any_stored_pattern_keeps_its_meaning(source):
    assert_matches_as_re(source)


def test_a_stored_pattern_holds_newer_characters_only_by_their_numbers():
    def kept(source):
        return Tokeniser(pattern=source, respelled=respelled(source)).tokens("é é\ua7cb")

    assert (kept(r"\w+"), kept(r"\w[\ua700-\ua7ff]")) == (["é"], ["é\ua7cb"])


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        (r"\p{Han}", ["领"]),
        (r"(?x) a \d  # a comment", ["a1"]),
        (r"\w{5}", ["किताब"]),
        (r"\d{4}-\d{4}-\d{4}-\d{4}|\U0001fae8", ["\U0001fae8"]),
    ],
)
def test_a_new_pattern_has_the_syntax_of_regex(source, kept):
    check_pattern(source)
    assert Tokeniser(pattern=source).tokens(f"{TEXT} \U0001fae8") == kept


@pytest.mark.parametrize(
    "source",
    ["(", "a)(b", "(?V1)a", "a{99999999999}", "(a{9999}){9999}", "(" * 999 + ")" * 999],
)
def test_an_invalid_pattern_is_refused(source):
    with pytest.raises(InvalidInput, match="token pattern"):
        check_pattern(source)


def test_backtracking_is_refused_and_the_next_text_is_read(short_limit):
    tokeniser = Tokeniser(pattern=f"{BACKTRACKS}|ok")
    with pytest.raises(InvalidInput, match=r"\|ok.* 0\.2 s"):
        tokeniser.tokens(HARD)
    assert tokeniser.tokens("ok no") == ["ok"]


def test_the_limit_is_for_the_whole_text(short_limit):
    tokens = [f"{number:016}x" for number in range(20_000)]
    assert Tokeniser(pattern=BACKTRACKS).tokens(tokens[0]) == []
    with pytest.raises(InvalidInput, match="limit"):
        Tokeniser(pattern=BACKTRACKS).tokens(" ".join(tokens))


def test_a_long_text_is_not_refused_and_its_verdicts_are_bounded(short_limit):
    tokens = [f"w{number}" for number in range(120_000)]
    matcher = pattern.TokenPattern(r"\w+", "")
    assert matcher.matching(tokens) == tokens
    assert len(matcher._verdicts) <= pattern._MOST_VERDICTS


def test_another_thread_runs_and_a_signal_is_seen_during_a_match():
    class Signalled(Exception):
        pass

    def stop(*_):
        raise Signalled

    def signal_later():
        for _ in range(10):  # Each turn needs the interpreter.
            time.sleep(0.005)
        signal.raise_signal(signal.SIGTERM)

    tokeniser, thread = Tokeniser(pattern=BACKTRACKS), threading.Thread(target=signal_later)
    before = signal.signal(signal.SIGTERM, stop)
    try:
        thread.start()
        with pytest.raises(Signalled) as caught:
            tokeniser.tokens(HARD)
        assert caught.value.__context__ is None, "the signal waited for the timeout"
    finally:
        thread.join()
        signal.signal(signal.SIGTERM, before)
