"""A scikit-learn classifier on a model in memory. docs/reference/python.md is its manual."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayestream.arrays import Bools, Floats
from bayestream.encoders import with_full_path
from bayestream.engine.batches import run_all
from bayestream.engine.requests import LEARN, PREDICT, Request
from bayestream.engine.scorer import scorers
from bayestream.errors import InvalidInput
from bayestream.files.word_lists import read_stop_words
from bayestream.model.answers import passing_labels
from bayestream.model.settings import MOST_LABELS, Settings
from bayestream.operations.inputs import each_row, listed, require_text
from bayestream.operations.lifecycle import create_if_absent
from bayestream.operations.trials import in_seeding_order
from bayestream.problems import problem
from bayestream.store.in_memory import MemoryStore
from bayestream.text.documents import Document, Labelled
from bayestream.text.limits import check_document, check_labels
from bayestream.upgrade.stores import upgrade_in_memory

try:
    from scipy.sparse import issparse
    from scipy.special import log_expit, log_softmax
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, is_multilabel, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "bayestream.sklearn needs the extra `sklearn`: pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["BayestreamClassifier"]

_SETS = (list, tuple, set, frozenset, np.ndarray)


def _documents(rows: Any, settings: Settings) -> list[Document]:
    def document(row: Any) -> Document:
        if (
            isinstance(row, Mapping)
            and len(row) == 1
            and not (settings.fields or settings.attributes)
        ):
            row = next(iter(row.values()))  # A frame of one column, whatever its name.
        elif isinstance(row, list | tuple | np.ndarray) and len(row) == 1:
            (row,) = row
        message = row if isinstance(row, Mapping) else {"text": row}
        require_text(message, settings.fields)
        fields, attributes = (
            {name: message.get(name) for name in names}
            for names in (settings.fields, settings.attributes)
        )
        return check_document(message.get("text"), fields, attributes, may_be_blank=True)

    return each_row(listed(rows), document)


def _is_indicator(y: Any) -> bool:
    """Lists of numbers that are all 0 or 1, and equally long, are taken for one."""
    with suppress(ValueError):
        return bool(is_multilabel(y)) and (
            issparse(y) or np.isin(np.asarray(y), (0, 1)).all().item()
        )
    return False


def _holds_sets(y: Any) -> bool:
    """One column is a column of labels, as scikit-learn has it."""
    if _is_indicator(y):
        return True
    if hasattr(y, "columns"):
        return False
    return any(isinstance(row, _SETS) and len(row) != 1 for row in np.asarray(y, object).tolist())


def _sets_in(y: Any) -> tuple[list[Any], NDArray[Any]]:
    """Each row's labels, and all of them. Those of an indicator matrix are its columns' numbers."""
    if _is_indicator(y):
        matrix = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
        return [np.flatnonzero(row).tolist() for row in matrix], np.arange(matrix.shape[1])
    sets = [list(row) if isinstance(row, _SETS) else [row] for row in listed(y, "labels")]
    return sets, np.array([label for each in sets for label in each])


def _labels_in(y: Any) -> tuple[list[Any], NDArray[Any]]:
    if _holds_sets(y):
        raise InvalidInput(problem("invalid_targets.sets"))
    column = column_or_1d(np.asarray(y), warn=True)
    check_classification_targets(column)
    return column.tolist(), column


class BayestreamClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X holds texts, or dicts or a DataFrame with `text` and the declared fields and attributes.

    The parameters are a model's settings. `stop_words` may also be "english". If y is an
    indicator matrix or holds lists, the model is multi-label.
    """

    classes_: NDArray[Any]
    _store: MemoryStore
    _names: dict[Any, str]  # each label's name in the model
    _seen: int
    multi_label = _gives_lists = False  # A pickle may lack them.

    def __init__(
        self,
        kind: str = "boosted",
        *,
        alpha: float | None = None,
        stop_words: str | Sequence[str] | None = None,
        keep_case: bool = False,
        token_pattern: str | None = None,
        encoder: str | None = None,
        fields: Sequence[str] = (),
        attributes: Sequence[str] = (),
        window: int = 0,
        multi_label: bool = False,
    ) -> None:
        self.kind = kind
        self.alpha = alpha
        self.stop_words = stop_words
        self.keep_case = keep_case
        self.token_pattern = token_pattern
        self.encoder = encoder
        self.fields = fields
        self.attributes = attributes
        self.window = window
        self.multi_label = multi_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_store" in state:  # An earlier version may have pickled it.
            upgrade_in_memory(self._store)

    def _new_store(self, has_sets: bool) -> MemoryStore:
        chosen = {name: value for name, value in self.get_params().items() if value is not None}
        if isinstance(self.stop_words, str):
            chosen["stop_words"] = read_stop_words(self.stop_words)
        store = MemoryStore()
        create_if_absent(
            store,
            Settings.chosen(
                with_full_path(chosen) | {"max_labels": MOST_LABELS, "multi_label": has_sets}
            ),
        )
        return store

    def fit(self, X: Iterable[Any], y: Iterable[Any]) -> Self:
        """Learn afresh. The rows are mixed as `seed` mixes them, so sorted input is harmless."""
        return self._learn(X, y, None, afresh=True)

    def partial_fit(
        self, X: Iterable[Any], y: Iterable[Any], classes: Iterable[Any] | None = None
    ) -> Self:
        """Learn more. A new label may come at any time; `classes` gives it a column sooner."""
        return self._learn(X, y, classes, afresh=not hasattr(self, "classes_"))

    def _learn(self, X: Any, y: Any, classes: Any, afresh: bool) -> Self:
        if y is None:
            raise InvalidInput(problem("invalid_targets.none"))
        if afresh:
            has_sets = self.multi_label or _holds_sets(y)
            store = self._new_store(has_sets)
        else:
            has_sets = self._has_sets
            store = self._store
        settings = store.current().settings
        targets, found = _sets_in(y) if has_sets else _labels_in(y)
        documents = _documents(X, settings)
        if len(documents) != len(targets) or not documents:
            raise InvalidInput(
                problem("invalid_targets.count", texts=len(documents), labels=len(targets))
            )
        given = [found]
        if classes is not None:
            given.append(classes)
        if not afresh:
            given.append(self.classes_)
        given = [each for each in given if len(each)] or [found]
        unique_labels(*given)  # Refuses a mix of strings and numbers.
        known = np.unique(np.concatenate(given))
        if len(known) > MOST_LABELS:
            raise InvalidInput(
                problem("too_many_labels.to_fit", labels=len(known), limit=MOST_LABELS)
            )
        # The model gets numbers as labels, since it would trim a string, and refuse a float.
        names: dict[Any, str] = {} if afresh else self._names
        for label in known.tolist():
            names.setdefault(label, str(len(names)))
        if has_sets:  # Each of these rows says whether it has each of them.
            store.update(lambda change: change.state.names.add_all(names.values()))
        first = 0 if afresh else self._seen
        labels = (check_labels([names[n] for n in e]) if has_sets else names[e] for e in targets)
        ordered = enumerate(
            in_seeding_order(list(map(Labelled, documents, labels)), settings), first
        )
        results = run_all(store, [Request(LEARN, str(n), e.document, e.label) for n, e in ordered])
        self._store = store
        self._names = names
        self._seen = first + len(documents)
        self.classes_ = known
        if afresh:
            self._gives_lists = has_sets and not _is_indicator(y)
        if reason := next((result.problem for result in results if result.problem), None):
            raise InvalidInput(reason)
        return self

    @property
    def _has_sets(self) -> bool:
        return self._store.current().settings.multi_label

    def _scores(self, X: Iterable[Any]) -> tuple[Floats, Bools]:
        """With which labels pass their thresholds, if it gives sets."""
        check_is_fitted(self)
        documents = _documents(X, self._store.current().settings)
        columns = {self._names[label]: n for n, label in enumerate(self.classes_.tolist())}
        scores = np.full((len(documents), len(columns)), -np.inf)
        passes = np.zeros(scores.shape, np.bool_)
        for rows, (scorer,) in scorers(self._store, [Request(PREDICT, "", d) for d in documents]):
            found = scorer.scores()
            slots = np.flatnonzero(list(map(bool, scorer.names)))
            places = [columns[scorer.names[slot]] for slot in slots]
            scores[rows, places] = found.log[slots].T if scorer.kind.is_ready() else 0
            if self._has_sets:
                passes[rows, places] = passing_labels(found, scorer.thresholds())[slots].T
        return scores, passes

    def predict_log_proba(self, X: Iterable[Any]) -> Floats:
        scores, _ = self._scores(X)
        logs: Floats = log_expit(scores) if self._has_sets else log_softmax(scores, axis=1)
        return logs

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """A column for each of `classes_`. It never declines, even for a blank text."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        """Sets come in the form that `y` had."""
        scores, passes = self._scores(X)
        if self._gives_lists:
            return np.fromiter((self.classes_[row].tolist() for row in passes), object)
        labels: NDArray[Any] = (
            passes.astype(int) if self._has_sets else self.classes_[scores.argmax(axis=1)]
        )
        return labels

    def score(self, X: Iterable[Any], y: Any, sample_weight: Any = None) -> float:
        """The accuracy; for sets, the share of exact matches."""
        if not self._gives_lists:
            return float(super().score(X, y, sample_weight))
        pairs = zip(self.predict(X), _sets_in(y)[0], strict=True)
        return float(np.average([{*a} == {*b} for a, b in pairs], weights=sample_weight))
