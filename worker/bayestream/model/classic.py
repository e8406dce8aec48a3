"""Textbook multinomial Naive Bayes with Laplace smoothing, in log space."""

import numpy as np

from bayestream.model.arrays import Floats, Ints
from bayestream.model.cells import COUNTS
from bayestream.model.features import every_word
from bayestream.model.kind import Evidence, Kind, Scores
from bayestream.model.texts import TOKENS
from bayestream.model.workspace import Workspace

_LEAST_ALPHA = 1e-300  # Stands in for 0, so that scores stay finite.


class Classic(Kind):
    layers = 1
    read = staticmethod(every_word)

    def __init__(self, space: Workspace, alpha: float) -> None:
        super().__init__(space)
        self._alpha = max(alpha, _LEAST_ALPHA)

    def _prior(self) -> Floats:
        documents = self.space.documents
        prior = np.full(len(documents), -np.inf)
        np.log(documents / documents.sum(), out=prior, where=documents > 0)
        return prior

    def _log_likelihoods(self, features: Ints) -> Floats:
        """A row for each label, zero for unseen words, and then a row that marks the seen."""
        space = self.space
        smoothed_totals = space.view_totals[TOKENS] + self._alpha * max(space.vocabulary, 1)
        measured = np.empty((len(space.labels) + 1, len(features)))
        measured[-1] = space.seen[features] > 0
        logs = np.log(space.table.take(features)[COUNTS] + self._alpha, out=measured[:-1])
        logs -= np.log(smoothed_totals)[:, None]
        logs *= measured[-1]
        return measured

    def score(self, span: range) -> Scores:
        rows = len(self.space.labels) + 1
        sums = self.space.sum_by_view(span, self._log_likelihoods, rows)[:, :, TOKENS]
        return Scores(sums[:-1] + self._prior()[:, None], sums[-1] > 0)

    def explain(self, text: int, features: Ints) -> Evidence:
        logs = self._log_likelihoods(features)[:-1]
        return Evidence(self._prior(), logs, {"likelihood": np.exp(logs), "log_likelihood": logs})
