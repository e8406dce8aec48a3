"""How much less often a right answer gets a label than a wrong one does.

Agents move a wrong ticket, and say nothing of a right one. If an answer had the probability p, then
among labels that nobody chose, the right ones' sum of 1 - p matches the wrong ones' sum of p. The
ratio of the two sums is therefore the ratio of the chances of a label (Mantel and Haenszel).
"""

import msgspec

_MEMORY = 200  # labels
_EXTREME, _ENOUGH_WRONG = 0.25, 10.0
_AS_GOOD_AS_FAIR = 0.75  # A ratio above it may be chance.
LEAST_RATIO = 0.001


class Bias(msgspec.Struct, array_like=True):
    right: float = 0.5
    wrong: float = 0.5

    def see(self, probability: float, is_right: bool, memory: int = _MEMORY) -> None:
        """Of the answer that a label is about."""
        fading = 1 - 1 / memory
        self.right *= fading
        self.wrong *= fading
        if is_right:
            self.right += 1 - probability
        else:
            self.wrong += probability

    @property
    def is_extreme(self) -> bool:
        """More than a model's being too sure of itself would explain."""
        return self.wrong >= _ENOUGH_WRONG and self.right <= _EXTREME * self.wrong

    def ratio(self, least: float) -> float:
        """It is 1 for labels that are fair. The traffic shows that it is `least` or more."""
        if self.right >= _AS_GOOD_AS_FAIR * self.wrong or least >= _AS_GOOD_AS_FAIR:
            return 1.0
        return max(self.right / self.wrong, least, LEAST_RATIO)
