"""The Python API. docs/python.md is its manual."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import orjson

from bayestream.connection.server import Server
from bayestream.errors import InvalidInput, UnknownId
from bayestream.model.answers import DEFAULT_TOP, Answer
from bayestream.model.limits import check_id, check_label, check_text
from bayestream.model.settings import Settings, check_confidence
from bayestream.store import backup, browsing, lifecycle, requests
from bayestream.store.batches import Asking, apply
from bayestream.store.requests import Request
from bayestream.store.store import Store
from bayestream.stream import producer
from bayestream.stream.producer import Sent
from bayestream.stream.status import status


@dataclass(frozen=True)
class Prediction:
    """An answer. If the model declined, `label` is None and `reason` says why."""

    id: str | None
    label: str | None
    confidence: float | None
    probabilities: dict[str, float]
    reason: str | None = None
    meta: Any = None

    def as_dict(self) -> dict[str, Any]:
        """The JSON object of the `out` stream."""
        optional = ("reason", "meta")
        return {k: v for k, v in vars(self).items() if v is not None or k not in optional}


def _prediction(answer: Answer) -> Prediction:
    # By name, so that keys added by a newer worker are passed over.
    values: dict[str, Any] = {name: answer.get(name) for name in Prediction.__annotations__}
    return Prediction(**values)


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


class Model:
    """A named model on a Redis server; get one from `open_model`. Threads may share it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.server.close()

    def create(self, **settings: Any) -> Settings:
        """Make the model with these `Settings`. Optional: the first write uses the defaults."""
        with self._lock:
            return lifecycle.create(self._store, settings)

    def configure(self, **settings: Any) -> Settings:
        """Change these `Settings`; running workers follow."""
        with self._lock:
            return lifecycle.configure(self._store, settings)

    def drop(self) -> bool:
        """Delete the model and its streams. False if there was nothing to delete."""
        with self._lock:
            return lifecycle.drop(self._store)

    def _apply(self, batch: list[Request], asking: Asking | None = None) -> list[Request]:
        with self._lock:
            apply(self._store, batch, asking or Asking())
        return batch

    def _change(self, request: Request) -> None:
        self._apply([request])
        if request.reason:
            error = UnknownId if request.outcome == requests.UNKNOWN else InvalidInput
            raise error(f"{request.id}: {request.reason}")

    def learn(self, *, text: str, label: str, id: str | None = None) -> str:
        """Learn an example, in place of any with the same id. Returns the id."""
        example_id = producer.new_id() if id is None else check_id(id)
        self._change(Request(requests.LEARN, example_id, check_text(text), check_label(label)))
        return example_id

    def label(self, id: str, label: str) -> None:
        """Label a predicted message, or relabel a learned one."""
        self._change(Request(requests.LABEL, check_id(id), label=check_label(label)))

    def forget(self, id: str) -> None:
        """Take an example out of the model, with its stored text."""
        self._change(Request(requests.FORGET, check_id(id)))

    def forget_since(
        self,
        since: datetime,
        until: datetime | None = None,
        *,
        label: str | None = None,
        dry_run: bool = False,
    ) -> list[str]:
        """Forget the kept examples that were learned or relabelled then. Returns their ids."""
        start, end = _milliseconds(since), _milliseconds(until) if until else None
        if end is not None and end < start:
            raise InvalidInput("the end of the stretch is before its start")
        with self._lock:
            if not self._store.existing().settings.keep_text:
                raise InvalidInput("this model keeps no texts (--no-keep-text), so cannot forget")
        wanted = None if label is None else check_label(label)
        ids = [key for key, _ in browsing.examples_between(self._store, start, end, wanted)]
        if dry_run:
            return ids
        done = self._apply([Request(requests.FORGET, key) for key in ids])
        return [request.id for request in done if request.outcome == requests.FORGOTTEN]

    def _ask(
        self, texts: Iterable[str], top: int, min_confidence: float | None, explain: bool = False
    ) -> list[Answer]:
        if isinstance(texts, str):
            raise InvalidInput("pass a list of texts, or call predict for one")
        if top < 0:
            raise InvalidInput("top must be 0 (all labels) or more")
        check_confidence(min_confidence or 0)
        batch = [Request(requests.PREDICT, text=check_text(text)) for text in texts]
        self._apply(batch, Asking(top, min_confidence, explain))
        return [request.answer for request in batch if request.answer]

    def predict(
        self, text: str, *, top: int = DEFAULT_TOP, min_confidence: float | None = None
    ) -> Prediction:
        """Classify a text here and now; needs no worker."""
        return self.predict_many([text], top=top, min_confidence=min_confidence)[0]

    def predict_many(
        self, texts: Iterable[str], *, top: int = DEFAULT_TOP, min_confidence: float | None = None
    ) -> list[Prediction]:
        return list(map(_prediction, self._ask(texts, top, min_confidence)))

    def explain(
        self, text: str, *, top: int = DEFAULT_TOP, min_confidence: float | None = None
    ) -> dict[str, Any]:
        """The prediction's JSON object, with `scores`, `prior` and `evidence`."""
        return self._ask([text], top, min_confidence, explain=True)[0]

    def send(
        self,
        text: str | None = None,
        *,
        label: str | None = None,
        id: str | None = None,
        meta: Any = None,
    ) -> Sent:
        """Put a message on `in`: a text to predict, a labelled text, or an id with a label."""
        fields = {"text": text, "label": label, "id": id, "meta": meta}
        message = {name: value for name, value in fields.items() if value is not None}
        return producer.send(self._store, [message])[0]

    def send_forget(self, id: str) -> Sent:
        """Like `forget`, but in order with the other messages on `in`."""
        return producer.send(self._store, [{"id": id, "op": requests.FORGET}])[0]

    def wait(self, sent: Sent, timeout: float = 10.0) -> Prediction:
        """A worker's prediction for an unlabelled message. Raises PredictionTimeout."""
        return _prediction(producer.wait(self._store, sent, timeout))

    def follow(
        self, *, from_start: bool = False, timeout: float | None = None
    ) -> Iterator[Prediction]:
        """Predictions on `out` from this call on, for `timeout` seconds or for ever."""
        after = "0-0" if from_start else producer.newest_prediction(self._store)
        found = producer.follow(self._store, after, timeout)
        return (_prediction(orjson.loads(data)) for data in found)

    def status(self) -> dict[str, Any]:
        """What `bayestream status --json` prints."""
        with self._lock:
            return status(self._store)

    def review(self, limit: int = 20) -> list[dict[str, Any]]:
        """The recent, unlabelled predictions that the model was least sure of."""
        return browsing.least_sure(self._store, limit)

    def export_to(self, path: str | os.PathLike[str]) -> None:
        with self._lock:
            backup.export_model(self._store, Path(path))

    def import_from(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        with self._lock:
            backup.import_model(self._store, Path(path), replace)


def open_model(name: str | None = None, *, url: str | None = None) -> Model:
    """The defaults are BAYESTREAM_MODEL or `default`, and BAYESTREAM_URL or the embedded server.

    Nothing is started or connected until the first call on the model.
    """
    name = os.environ.get("BAYESTREAM_MODEL") or "default" if name is None else name
    return Model(Store(Server(url), name))
