"""Letters that pass for others: look-alikes from another alphabet, small capitals, stray marks."""

import re
from functools import cache

from bayestream.text.words import tables
from bayestream.text.words.characters import normalise, set_of, spans, translation

# Generators of small capitals use these where Unicode had no such letter.
_STAND_INS = str.maketrans("ғǫ", "fq")
_SHORTEST_HIDDEN = 3
# Look-alikes that are more often a disguise than a spelling, in a text with no Latin letter too.
_RARE = re.compile("[ѕЅһԁԛԚԝԜӏӀ]")


class _Alphabets:
    def __init__(self) -> None:
        latin, foreign, accents, stray = (
            set_of(spans(table))
            for table in (tables.LATIN, tables.FOREIGN, tables.ACCENTS, tables.STRAY_MARKS)
        )
        self.styled = translation(tables.STYLED)
        self.to_latin = translation(tables.TO_LATIN)
        self.from_latin = [
            (re.compile("[Ѐ-ԯ0-9]+"), translation(tables.TO_CYRILLIC)),
            (re.compile("[Ά-Ͽ0-9]+"), translation(tables.TO_GREEK)),
        ]
        styled = "".join(map(chr, self.styled))
        # The first set is only quicker: `re` tries the ranges past U+FFFF one by one.
        self.suspect = re.compile(f"[^\0-\x7f](?<=[{foreign}{stray}{styled}İ\u0307])")
        self.has_styled = re.compile(f"[{styled}]")
        self.latin = re.compile(f"[{latin}]")
        self.foreign = re.compile(f"[{foreign}]")
        self.word = re.compile(f"[{latin}{foreign}0-9]+")
        # Other scripts need their marks, so a pile counts only on these letters or on ASCII.
        self.pile = re.compile(f"[{accents}{stray}](?<=[{latin}{foreign} -~].)[{accents}{stray}]*")
        self.stray = re.compile(f"[{stray}]")


_alphabets = cache(_Alphabets)


def _without_stray_marks(text: str) -> str:
    known = _alphabets()
    cleared = known.pile.sub(lambda pile: known.stray.sub("", pile[0]), text)
    return text if cleared == text else normalise(cleared, keep_case=True)


def _in_another_alphabet(word: str) -> str | None:
    for alphabet, twins in _alphabets().from_latin:
        if alphabet.fullmatch(respelled := word.translate(twins)):
            return respelled
    return None


def _in_one_alphabet(text: str) -> tuple[str, list[str]]:
    """A word of two alphabets is put into one. A word of one may be real, so its text decides."""
    known = _alphabets()
    as_latin = {
        word: word.translate(known.to_latin)
        for word in known.word.findall(text)
        if known.foreign.search(word)
    }
    surely_foreign = len(known.foreign.findall(text.translate(known.to_latin)))
    surely_latin = len(known.latin.findall(text.translate(known.from_latin[0][1])))
    respelled, unmixed, hidden = {}, {}, []
    for word, latin in as_latin.items():
        if not known.latin.search(word):
            unmixed[word] = latin
        elif known.foreign.search(latin):
            respelled[word] = _in_another_alphabet(word) or word
        elif surely_latin > surely_foreign:
            respelled[word] = latin
        else:
            respelled[word] = _in_another_alphabet(word) or latin
            if not surely_foreign:  # Nothing tells which.
                hidden.append(latin)
    if (surely_latin or _RARE.search(text)) and not surely_foreign:
        if respelled:
            respelled |= unmixed
        else:
            hidden = [latin for latin in unmixed.values() if len(latin) >= _SHORTEST_HIDDEN]
    if respelled:
        text = known.word.sub(lambda word: respelled.get(word[0], word[0]), text)
    return text, hidden


def plain_letters(text: str) -> tuple[str, list[str]]:
    """The text in the letters that it seems to have, and the words that it may also mean."""
    known = _alphabets()
    text = normalise(text, keep_case=True)
    if not known.suspect.search(text):
        return text, []
    # Folding the case of İ gives an i with a second dot.
    text = _without_stray_marks(text).replace("İ", "I").replace("i\u0307", "i")
    if known.has_styled.search(text):
        text = text.translate(known.styled | _STAND_INS)
    if known.foreign.search(text) and (known.latin.search(text) or _RARE.search(text)):
        return _in_one_alphabet(text)
    return text, []
