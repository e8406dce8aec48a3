"""One label, however it is typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cached_property, lru_cache

from bayestream.errors import InvalidInput
from bayestream.model.labels import LabelNames
from bayestream.problems import problem
from bayestream.text.words import normalise

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_NUMBER = re.compile(r"([+-]?)(\d+)(?:[.,](\d+))?")
_PRINTED_SET = re.compile(r"""[\[{(]\s*(["']|[\]})]$)""")


@lru_cache(maxsize=16384)
def folded(label: str) -> str:
    """Labels with the same one are certainly one label."""
    plain = " ".join(normalise(label).split()) or label
    whole = _WHOLE_NUMBER.fullmatch(plain)
    return whole[1] if whole else plain


@lru_cache(maxsize=16384)
def _outline(label: str) -> object:
    """Without accents, spacing, quotes and closing marks. Labels with the same one may be one."""
    bare = folded(label).strip("\"'“”‘’ ").rstrip(".,;:!。")
    if number := _NUMBER.fullmatch(bare):  # As versions, 1.10 and 1.1 are not alike.
        sign, whole, fraction = number.groups("0")
        return sign == "-", int(whole), fraction if int(fraction) else ""
    unaccented = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", bare))
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", unaccented) or label


def commonest_first(counts: Mapping[str, int]) -> list[str]:
    """The commonest label leads, with its commonest spelling. Lower case wins a tie."""
    together: defaultdict[str, int] = defaultdict(int)
    for label, count in counts.items():
        together[folded(label)] += count
    return sorted(
        counts, key=lambda label: (-together[folded(label)], -counts[label], label.swapcase())
    )


class Spellings:
    """The labels that a model holds: those that have examples, are listed, or have an alias."""

    def __init__(self, names: LabelNames, in_use: Container[int], listed: Iterable[str]) -> None:
        self._earlier = names
        self.held = {old: names.names[number] for old, number in names.aliases.items()}
        self.held |= {name: name for name in (*self.held.values(), *listed)}
        self.held |= {name: name for number, name in names.names.items() if number in in_use}

    @cached_property
    def _by_folded(self) -> defaultdict[str, set[str]]:
        index = defaultdict(set)
        for spelling, name in self.held.items():
            index[folded(spelling)].add(name)
        return index

    @cached_property
    def _by_outline(self) -> dict[object, str]:
        return {_outline(spelling): name for spelling, name in self.held.items()}

    def add(self, spelling: str, name: str) -> None:
        self.held[spelling] = name
        self._by_folded[folded(spelling)].add(name)
        self._by_outline.setdefault(_outline(spelling), name)

    def name_for(self, label: str) -> str | None:
        """The held label that this certainly is."""
        if label in self.held:
            return self.held[label]
        names = sorted(self._by_folded.get(folded(label), ()))
        if len(names) > 1:
            choices = " or ".join(map(repr, names))
            raise InvalidInput(problem("ambiguous_label", label=label, choices=choices))
        return names[0] if names else None

    def lookalike(self, label: str, is_from_file: bool = True) -> str | None:
        """The held label that this new one may or may not be."""
        name = self._by_outline.get(_outline(label))
        # A spreadsheet drops a code's leading zeros. A program that sends 007 and 7 means both.
        if name and not is_from_file and (label + name).isdecimal():
            return None
        return None if name and label in self._earlier.names.values() else name

    def resembles(self, label: str, name: str) -> bool:
        """Whether it looks like that held label, or like one of its aliases."""
        spellings = (spelling for spelling, held in self.held.items() if held == name)
        return _outline(label) in map(_outline, spellings)

    def check_new(self, label: str, takes_sets: bool, replaced: Collection[str] = ()) -> None:
        """Refuses a name that is easily mistaken, unless for the labels whose place it takes."""
        nearest = self.lookalike(label, is_from_file=False)
        if nearest and not any(self.resembles(label, name) for name in replaced):
            key = "lookalike_label.new_name" if replaced else "lookalike_label"
            raise InvalidInput(problem(key, label=label, nearest=nearest))
        if takes_sets and self._seems_several(label, replaced):
            key = "label_seems_a_set.new_name" if replaced else "label_seems_a_set"
            raise InvalidInput(problem(key, label=label))

    def _seems_several(self, label: str, replaced: Container[str]) -> bool:
        names = (self.name_for(part.strip()) for part in re.split("[;,|\n]", label))
        return bool(_PRINTED_SET.match(label)) or any(e and e not in replaced for e in names)
