"""A rough test of whether a text is in another language than English."""

import re

from bayestream.text.stop_words import ENGLISH

_LONGEST_LOOK = 500
_WORD = re.compile(r"[^\W\d_]+")
_OF_OTHER_LANGUAGES = frozenset(
    "der das und ich nicht ist ein eine einen mein meine mir mich bitte wie "  # noqa: SIM905
    "wird es den zu im auf le la les je une est pas pour mon de du des et el los las que por "
    "para mi una y en il che di non per sono um uma meu minha het een ik niet mijn och att jag "
    "jeg ikke nie jest bir ve yang saya".split()
)


def is_foreign(text: str) -> bool:
    """It has more signs of other languages than of English. A list of nouns has neither."""
    words = _WORD.findall(text[:_LONGEST_LOOK].lower())
    foreign = sum(word in _OF_OTHER_LANGUAGES or not word.isascii() for word in words)
    return foreign > sum(word in ENGLISH and word not in _OF_OTHER_LANGUAGES for word in words)
