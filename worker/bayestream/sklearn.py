"""A scikit-learn classifier on a model in memory. docs/python.md is its manual."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayestream.arrays import Floats
from bayestream.encoders import with_full_path
from bayestream.engine.batches import run_all
from bayestream.engine.requests import LEARN, PREDICT, Request
from bayestream.engine.scorer import scorers
from bayestream.errors import InvalidInput
from bayestream.files.word_lists import read_stop_words
from bayestream.model.settings import MOST_LABELS, Settings
from bayestream.operations.inputs import each_row, listed, require_text
from bayestream.operations.lifecycle import create_if_absent
from bayestream.operations.trials import in_seeding_order
from bayestream.store.in_memory import MemoryStore
from bayestream.text.documents import Document, Labelled
from bayestream.text.limits import check_document
from bayestream.upgrade.stores import upgrade_in_memory

try:
    from scipy.special import log_softmax
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "bayestream.sklearn needs the extra `sklearn`: pip install 'scikit-learn>=1.6'"
    ) from error

__all__ = ["BayestreamClassifier"]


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


class BayestreamClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X holds texts, or dicts or a DataFrame with `text` and the declared fields and attributes.

    The parameters are a model's settings. `stop_words` may also be "english".
    """

    classes_: NDArray[Any]
    _store: MemoryStore
    _names: dict[Any, str]  # each label's name in the model
    _seen: int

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_store" in state:  # An earlier version may have pickled it.
            upgrade_in_memory(self._store)

    def _new_store(self) -> MemoryStore:
        chosen = {name: value for name, value in self.get_params().items() if value is not None}
        if isinstance(self.stop_words, str):
            chosen["stop_words"] = read_stop_words(self.stop_words)
        store = MemoryStore()
        create_if_absent(
            store, Settings.chosen(with_full_path(chosen) | {"max_labels": MOST_LABELS})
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
            raise InvalidInput("fitting requires y to be passed, but the target y is None")
        store = self._new_store() if afresh else self._store
        settings, y = store.current().settings, column_or_1d(np.asarray(y), warn=True)
        documents = _documents(X, settings)
        if len(documents) != len(y) or not documents:
            raise InvalidInput(f"there are {len(documents):,} texts and {len(y):,} labels")
        check_classification_targets(y)
        given = [y, *([] if classes is None else [classes]), *([] if afresh else [self.classes_])]
        unique_labels(*given)  # Refuses a mix of strings and numbers.
        known = np.unique(np.concatenate(given))
        if len(known) > MOST_LABELS:
            raise InvalidInput(f"there are {len(known):,} labels; the limit is {MOST_LABELS:,}")

        # The model gets numbers as labels, since it would trim a string, and refuse a float.
        names: dict[Any, str] = {} if afresh else self._names
        for label in known.tolist():
            names.setdefault(label, str(len(names)))
        first = 0 if afresh else self._seen
        examples = list(map(Labelled, documents, map(names.__getitem__, y.tolist())))
        ordered = enumerate(in_seeding_order(examples, settings), first)
        results = run_all(store, [Request(LEARN, str(n), e.document, e.label) for n, e in ordered])
        self._store, self._names, self._seen = store, names, first + len(examples)
        self.classes_ = known
        if reason := next((result.reason for result in results if result.reason), None):
            raise InvalidInput(reason)
        return self

    def predict_log_proba(self, X: Iterable[Any]) -> Floats:
        check_is_fitted(self)
        documents = _documents(X, self._store.current().settings)
        columns = {self._names[label]: n for n, label in enumerate(self.classes_.tolist())}
        scores = np.full((len(documents), len(columns)), -np.inf)
        for rows, (scorer,) in scorers(self._store, [Request(PREDICT, "", d) for d in documents]):
            found = scorer.scores().log.T if scorer.kind.is_ready() else 0
            scores[rows, [columns[name] for name in scorer.names]] = found
        logs: Floats = log_softmax(scores, axis=1)
        return logs

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """A column for each of `classes_`. It never declines, even for a blank text."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        best = self.predict_log_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels
