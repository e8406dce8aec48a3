"""Textbook multinomial Naive Bayes with Laplace smoothing, in log space."""

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.model.counts.batch import Counts
from bayestream.model.counts.tables import COUNTS
from bayestream.model.kinds.base import Evidence, Kind, Memory, Scores
from bayestream.text.texts import Texts

_LEAST_ALPHA = 1e-300  # Stands in for 0, so that scores stay finite.


class Classic(Kind):
    words_only = True

    def __init__(self, counts: Counts, memory: Memory) -> None:
        super().__init__(counts, memory)
        self._alpha = max(memory.alpha, _LEAST_ALPHA)

    def _prior(self) -> Floats:
        documents = self.counts.documents
        prior = np.full(len(documents), -np.inf)
        np.log(documents / documents.sum(), out=prior, where=documents > 0)
        return prior

    def _log_likelihoods(self, features: Ints) -> Floats:
        """Of words that the model has seen: a row for each label, and then a row of ones."""
        counts = self.counts
        smoothed_totals = counts.view_totals.sum(axis=0) + self._alpha * max(counts.vocabulary, 1)
        measured = np.ones((len(counts.labels) + 1, len(features)), order=counts.order)
        logs = measured[:-1]
        logs[:] = counts.table.take(features)[COUNTS]
        logs += self._alpha
        np.log(logs, out=logs)
        logs -= np.log(smoothed_totals)[:, None]
        return measured

    def score(self, texts: Texts) -> Scores:
        rows = len(self.counts.labels) + 1
        sums = self.counts.sum_by_view(texts, self._log_likelihoods, rows).sum(axis=2)
        return Scores(
            log=sums[:-1] + self._prior()[:, None],
            has_known_word=sums[-1] > 0,
            is_corrected=np.zeros(len(texts), bool),
        )

    def explain(self, text: Texts, features: Ints, views: Ints, weights: Floats) -> Evidence:
        logs = self._log_likelihoods(features)[:-1]
        return Evidence(self._prior(), logs, {"likelihood": np.exp(logs), "log_likelihood": logs})
