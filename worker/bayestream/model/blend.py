"""Boosted's state outside the counts: the blend weights, and a watch on runs of one label."""

from dataclasses import dataclass, field

import numpy as np

from bayestream.model.arrays import Floats, Ints

# Signals: token evidence, pair evidence, correction, coverage, prior.
_FIRST_WEIGHTS = (1.0, 0.5, 1.0, 0.0, 1.0)
_LEAST_WEIGHTS = (0.05, 0.0, 0.0, -np.inf, 0.0)
SIGNALS = len(_FIRST_WEIGHTS)
_MEMORY = 2000  # examples
_RIDGE = 10.0
_LONGEST_STEP = 0.25

_SHORTEST_RUN = 3
_UNLIKELY = 1e-4
_REHEARSALS_PER_GUARDED_EXAMPLE = 2


@dataclass
class Blend:
    weights: list[float] = field(default_factory=lambda: list(_FIRST_WEIGHTS))
    curvature: list[list[float]] = field(
        default_factory=lambda: [[0.0] * SIGNALS for _ in range(SIGNALS)]
    )
    run_label: str = ""
    run_length: int = 0
    run_share: float = 1.0
    rehearsals_owed: int = 0

    def step(self, signals: Floats, probabilities: Floats, slots: Ints) -> None:
        """One Newton step on the log loss. `signals` is signal by slot by example."""
        spread = signals - (signals * probabilities).sum(axis=1, keepdims=True)
        gradient = -spread[:, slots, np.arange(len(slots))].sum(axis=1)
        curvature = np.array(self.curvature) * np.exp(-len(slots) / _MEMORY)
        curvature += np.einsum("ikn,jkn->ij", spread * probabilities, spread)
        step = np.linalg.solve(curvature + _RIDGE * np.eye(SIGNALS), gradient)
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        self.weights = np.maximum(self.weights - step, _LEAST_WEIGHTS).tolist()
        self.curvature = curvature.tolist()

    def continues_run(self, label: str, share: float) -> bool:
        """Note the next label, and tell whether its run is too long to be chance.

        Correcting on such a run would teach "everything is this label". Kept examples of all
        labels are rehearsed in its place.
        """
        if label != self.run_label:
            self.run_label, self.run_length, self.run_share = label, 0, share
        self.run_length += 1
        if self.run_length < _SHORTEST_RUN or self.run_share ** (self.run_length - 1) >= _UNLIKELY:
            return False
        self.rehearsals_owed += _REHEARSALS_PER_GUARDED_EXAMPLE
        return True
