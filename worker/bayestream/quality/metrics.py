"""Statistics of a confusion matrix, whose rows are true labels. An undefined one is None."""

from typing import Any

import numpy as np
from scipy import stats

from bayestream.arrays import Bools, Floats, Ints
from bayestream.quality.live import ratio


def auc(positives: Floats, negatives: Floats) -> float:
    wins = stats.mannwhitneyu(positives, negatives, method="asymptotic").statistic
    return float(wins) / (len(positives) * len(negatives))


def caught(positives: Floats, negatives: Floats, rate: float) -> float:
    """The share of the positives above the score that at most `rate` of the negatives pass."""
    return float((positives > np.sort(negatives)[-1 - int(rate * len(negatives))]).mean())


def paired_gain(before: Bools, after: Bools) -> tuple[float, tuple[float, float]]:
    """In accuracy on the same rows, with Agresti and Min's 95% interval."""
    won, lost, rows = int((after & ~before).sum()), int((before & ~after).sum()), len(before)
    middle = (won - lost) / (rows + 2)
    spread = 1.96 * ((won + lost + 1) / (rows + 2) - middle**2) ** 0.5 / (rows + 2) ** 0.5
    return (won - lost) / rows, (max(middle - spread, -1), min(middle + spread, 1))


def _symmetry_p(matrix: Ints) -> float | None:
    """McNemar-Bowker, over the pairs that were confused at all."""
    above = np.triu_indices(len(matrix), 1)
    sums, gaps = (matrix + matrix.T)[above], np.abs(matrix - matrix.T)[above]
    sums, gaps = sums[sums > 0], gaps[sums > 0]
    if not len(sums):
        return None
    if len(matrix) == 2:  # McNemar's own test has a continuity correction.
        gaps = np.maximum(gaps - 1, 0)
    return float(stats.chi2.sf((gaps**2 / sums).sum(), len(sums)))


def overall(matrix: Ints) -> dict[str, Any]:
    total, right = int(matrix.sum()), int(matrix.trace())
    true_shares, guessed_shares = matrix.sum(axis=1) / total, matrix.sum(axis=0) / total
    by_chance = float(true_shares @ guessed_shares)
    test = stats.binomtest(right, total, float(true_shares.max()), alternative="greater")
    interval = stats.binomtest(right, total).proportion_ci(0.95, method="exact")
    return {
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "no_information_rate": float(true_shares.max()),
        "no_information_p": float(test.pvalue),
        "kappa": ratio(right / total - by_chance, 1 - by_chance),
        "mcnemar_p": _symmetry_p(matrix),
        "macro_f1": float(np.mean([label["f1"] for label in by_label(matrix)])),
    }


def by_label(matrix: Ints) -> list[dict[str, Any]]:
    total = int(matrix.sum())
    columns = (matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0))
    reports = []
    for both, true, guessed in np.array(columns).T.tolist():
        neither = total - true - guessed + both
        recall, specificity = ratio(both, true), ratio(neither, total - true)
        balanced = None if recall is None or specificity is None else (recall + specificity) / 2
        reports.append(
            {
                "rows": true,
                "recall": recall,
                "specificity": specificity,
                "precision": ratio(both, guessed),
                "negative_predictive_value": ratio(neither, total - guessed),
                "f1": ratio(2 * both, true + guessed),
                "prevalence": true / total,
                "detection_rate": both / total,
                "detection_prevalence": guessed / total,
                "balanced_accuracy": balanced,
            }
        )
    return reports
