"""The producer's side of the streams."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bayestream.client.base import Connected
from bayestream.operations.inputs import Interpreter, Message, as_entries, listed, with_fields
from bayestream.results import DeadLetter, Prediction, ReplayReport, Sent
from bayestream.stream import dead, producer


class Streaming(Connected):
    def send(
        self,
        text: str | None = None,
        *,
        label: str | None = None,
        id: str | None = None,
        meta: Any = None,
        by: str | None = None,
        fields: Mapping[str, Any] | None = None,
    ) -> Sent:
        """Put a message on `in`: a text to predict, a labelled text, or an id with a label."""
        return self.send_many([with_fields(text, fields, label=label, id=id)], meta=meta, by=by)[0]

    def send_many(
        self, messages: Iterable[Message], *, meta: Any = None, by: str | None = None
    ) -> list[Sent]:
        """Texts, dicts or a DataFrame, in order. `meta` and `by` go with those that have none."""
        if hasattr(messages, "columns"):
            messages = Interpreter(self._store).known_columns(listed(messages))
        return producer.send(self._store, as_entries(messages, meta, by))

    def send_forget(self, id: str) -> Sent:
        """Like `forget`, but in order with the other messages on `in`."""
        return self.send_many([{"id": id, "op": "forget"}])[0]

    def wait(self, sent: Sent, timeout: float = 10.0) -> Prediction:
        """A worker's prediction for an unlabelled message. Raises PredictionTimeout."""
        return Prediction.from_dict(producer.wait(self._store, sent, timeout))

    def follow(
        self, *, from_start: bool = False, timeout: float | None = None
    ) -> Iterator[Prediction]:
        """Predictions on `out` from this call on, for `timeout` seconds or for ever."""
        after = producer.START
        if not from_start:
            after = producer.newest_in(
                self._store.server.call(*producer.newest_command(self._store))
            )
        return (Prediction.from_dict(each) for each in producer.follow(self._store, after, timeout))

    def dead_letters(self) -> Iterator[DeadLetter]:
        """The refused messages, oldest first."""
        return (letter.as_dict() for letter in dead.letters(self._store))

    def replay(self, ids: Iterable[str] = ()) -> ReplayReport:
        """Send these dead letters, or all, to the streams that they came from."""
        return dead.replay(self._store, set(listed(ids, "ids")))
