"""How much less often a right answer gets a label than a wrong one does.

Agents move a wrong ticket, and say nothing of a right one. If an answer had the probability p, then
among labels that nobody chose, the right ones' sum of 1 - p matches the wrong ones' sum of p. The
ratio of the two sums is therefore the ratio of the chances of a label (Mantel and Haenszel).
"""

import math

import msgspec

_FADING = math.exp(-1 / 200)  # for each late label
_AS_GOOD_AS_FAIR = 0.75  # A ratio above it may be chance.
LEAST_RATIO = 0.001


class Bias(msgspec.Struct, array_like=True):
    right: float = 0.5
    wrong: float = 0.5

    def see(self, probability: float, is_right: bool) -> None:
        """Of the answer that a late label is about."""
        self.right *= _FADING
        self.wrong *= _FADING
        if is_right:
            self.right += 1 - probability
        else:
            self.wrong += probability

    def ratio(self, least: float) -> float:
        """It is 1 for labels that are fair. The traffic shows that it is `least` or more."""
        if self.right >= _AS_GOOD_AS_FAIR * self.wrong or least >= _AS_GOOD_AS_FAIR:
            return 1.0
        return max(self.right / self.wrong, least, LEAST_RATIO)
