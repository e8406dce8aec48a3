"""Learning, predicting and judging, with no worker."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from bayestream.client.base import Connected
from bayestream.model.answers import DEFAULT_TOP
from bayestream.operations import direct
from bayestream.operations.inputs import Fields, Interpreter, Message, as_mapping, either
from bayestream.operations.thresholds import thresholds
from bayestream.operations.words import top_words
from bayestream.problems import log_problem, problem
from bayestream.results import (
    LearnedIds,
    Prediction,
    SeedReport,
    ThresholdReport,
    TopWords,
    TuneReport,
)
from bayestream.store.redis.streams import count_direct
from bayestream.text.limits import check_id

if TYPE_CHECKING:
    from bayestream.operations.reading import FileRows

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class LearningMethods(Connected):
    def learn(
        self,
        *,
        text: str | None = None,
        label: str | Collection[str] | None = None,
        labels: Iterable[str] | None = None,
        id: str | None = None,
        by: str | None = None,
        fields: Fields = None,
    ) -> str:
        """Learn an example, in place of any with the same id. Returns the id.

        If something else stands, it logs a warning that says why.
        """
        message = Interpreter(self._store).single(text, fields)
        ids = None if id is None else [check_id(id)]
        label = either(label, labels)
        example: Any = (message, label)
        if not isinstance(message, str):
            example = {**as_mapping(message), "label": label}
        learned = direct.learn_many(self._store, [example], None, ids, by)
        for each in learned.passed_over:
            log_problem(problem("passed_over.log", id=each["id"], cause=each["message"]))
        return learned[0]

    def learn_many(
        self,
        examples: Iterable[Any],
        labels: Iterable[Any] | None = None,
        *,
        ids: Iterable[Any] | None = None,
        by: str | None = None,
    ) -> LearnedIds:
        """Learn (text, label) pairs, messages with labels, or texts beside `labels`, in order."""
        return direct.learn_many(self._store, examples, labels, ids, by)

    def predict(
        self,
        text: str | None = None,
        *,
        top: int = DEFAULT_TOP,
        min_confidence: float | None = None,
        id: str | None = None,
        fields: Fields = None,
    ) -> Prediction:
        """Classify a text here and now. With an `id` it is kept, to be labelled later."""
        message = Interpreter(self._store).single(text, fields)
        (answer,) = direct.predict_many(self._store, [message], top, min_confidence, id=id)
        return Prediction.from_dict(answer)

    def predict_many(
        self,
        texts: Iterable[Message],
        *,
        top: int = DEFAULT_TOP,
        min_confidence: float | None = None,
        counted: bool = False,
    ) -> list[Prediction]:
        """Takes texts, messages as dicts, or a DataFrame. A message with an `id` is kept.

        If they are `counted`, they are part of the traffic that `status` reports.
        """
        answers = direct.predict_many(self._store, texts, top, min_confidence)
        if counted and answers:
            declined = sum("reason" in each for each in answers)
            count_direct(self._store, len(answers) - declined, declined)
        return list(map(Prediction.from_dict, answers))

    def explain(
        self,
        text: Message | None = None,
        *,
        top: int = DEFAULT_TOP,
        min_confidence: float | None = None,
        id: str | None = None,
        fields: Fields = None,
    ) -> dict[str, Any]:
        """The prediction's JSON object, with `scores`, `prior` and `evidence`."""
        if not isinstance(text, Mapping | tuple):
            text = Interpreter(self._store).single(text, fields)
        (answer,) = direct.predict_many(
            self._store, [text], top, min_confidence, explain=True, id=id
        )
        return dict(answer)

    def read(
        self,
        paths: Paths,
        *,
        labels: Literal["required", "optional", "unused"] = "optional",
        check_first: bool = False,
        **reading: Any,
    ) -> "FileRows":
        """The rows of files, by the model's fields, for `predict_many` and its like.

        With `check_first`, the files give nothing unless they can be read to their end.
        """
        from bayestream.operations.reading import rows_of

        return rows_of(self._store, paths, labels, check_first, reading)

    def seed(
        self,
        paths: Paths,
        *,
        by: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        only_new: bool = False,
        retry_key: str | None = None,
        backlog: bool = False,
        unlabelled: bool = False,
        yes: bool = False,
        **options: Any,
    ) -> SeedReport:
        """Learn from files. `options` say how to read them, and give a new model its settings.

        With `only_new`, it refuses a model that exists, unless a call with this `retry_key` made
        it. With `backlog`, the rows that have no label are kept for review, and with `unlabelled`
        all are. With `yes`, rows replace other tickets that have their ids, and doubtful labels
        are learned.
        """
        from bayestream.operations.seed import SeedOptions, seed

        how = SeedOptions(
            by=by,
            progress=progress,
            only_new=only_new,
            retry_key=retry_key,
            backlog=backlog,
            unlabelled=unlabelled,
            yes=yes,
        )
        return seed(self._store, paths, how, options)

    def evaluate(
        self,
        paths: Paths,
        *,
        holdout: float | None = None,
        seed: int = 0,
        time_column: str | None = None,
        shuffle: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """Score the model on labelled files; with `holdout`, one that is trained on the rest.

        If the rows have times, the latest are held out. `time_column` names their column. With
        `shuffle`, or without times, the rows are drawn at random, as `seed` chooses.
        """
        from bayestream.operations.assess import evaluate
        from bayestream.operations.holdout import Splitting

        how = Splitting(seed=seed, time_column=time_column, shuffle=shuffle)
        return evaluate(self._store, paths, holdout, how, options)

    def tune(
        self,
        paths: Paths,
        *,
        test: Paths | None = None,
        holdout: float = 0.3,
        seed: int = 0,
        time_column: str | None = None,
        shuffle: bool = False,
        alphas: Iterable[float] = (0, 0.1, 0.3, 1, 5, 10, 50, 100, 1000),
        stop_words: str = "english",
        semantic: bool | None = None,
        **options: Any,
    ) -> TuneReport:
        """Compare kinds and settings on held-out rows; semantic too, if its encoder is here."""
        from bayestream.operations.assess import Tuning, tune
        from bayestream.operations.holdout import Splitting

        tuning = Tuning(
            test=test,
            holdout=holdout,
            splitting=Splitting(seed=seed, time_column=time_column, shuffle=shuffle),
            alphas=alphas,
            stop_words=stop_words,
            semantic=semantic,
        )
        return tune(self.name, paths, tuning, options)

    def thresholds(self) -> ThresholdReport:
        """What each threshold would answer and get right, with the model as it is now."""
        return thresholds(self._store)

    def top(self, label: str | None = None, *, count: int = 10) -> dict[str, TopWords]:
        """Each label's most frequent and most telling words."""
        return top_words(self._store, label, count)
