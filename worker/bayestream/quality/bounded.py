"""How often the model is right at each confidence, when people label mostly its mistakes."""

import numpy as np

from bayestream.arrays import Floats
from bayestream.quality.reliability import EDGES, Reliability
from bayestream.quality.traffic import ByConfidence

_FEW_MESSAGES, _FEW_LABELS = 50, 30
_MIDDLES = (EDGES + np.append(EDGES[1:], 1)) / 2


def _above(by_bin: Floats) -> Floats:
    sums: Floats = by_bin[::-1].cumsum()[::-1]
    return sums


def _shares(parts: Floats, wholes: Floats) -> Floats:
    shares: Floats = np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0)
    return shares


class BoundedReliability(Reliability, kw_only=True):
    """Nothing shows the true precision, so this is the lowest of three. It is never stored.

    The fair labels may be old. The model's confidence is its own word. The share of the answers
    that nobody corrected is exact only if every mistake is caught.
    """

    labels_above: Floats
    precisions: Floats
    shares_answered: Floats

    @classmethod
    def of(cls, fair: Reliability, traffic: ByConfidence) -> Reliability:
        # The fair labels no longer fade by themselves, so newer ones take their place.
        scored, right = fair.by_bin() * np.exp(-traffic.declined / _FEW_LABELS)
        scored, right = scored + traffic.declined, right + traffic.declined_right
        # The labels stand in for the traffic while there is little of that.
        messages = traffic.messages + _FEW_MESSAGES * scored / max(scored.sum(), 1)
        known = messages * (scored > 0)
        by_labels = _shares(_above(known * _shares(right, scored)), _above(known))
        by_confidence = _shares(_above(messages * _MIDDLES), _above(messages))
        uncorrected = 1 - _shares(_above(traffic.mistakes), _above(messages))
        return cls(
            labels_above=_above(scored),
            precisions=np.min([by_labels, by_confidence, uncorrected.clip(0)], axis=0),
            shares_answered=_above(messages) / max(messages.sum(), 1),
        )

    def above(self) -> tuple[Floats, Floats]:
        return self.labels_above, self.labels_above * self.precisions

    def answered_above(self) -> Floats:
        return self.shares_answered
