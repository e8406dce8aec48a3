"""The producer's side of the streams."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bayestream.client.base import Connected
from bayestream.operations.inputs import (
    Interpreter,
    Message,
    as_entries,
    checked_ids,
    either,
    listed,
    with_fields,
)
from bayestream.results import DeadLetter, Prediction, ReplayReport, Sent
from bayestream.stream import dead, producer
from bayestream.stream.messages import Schema
from bayestream.stream.producer import Time


class StreamMethods(Connected):
    def send(
        self,
        text: str | None = None,
        *,
        label: str | None = None,
        labels: Iterable[str] | None = None,
        id: str | None = None,
        meta: Any = None,
        by: str | None = None,
        fields: Mapping[str, Any] | None = None,
        reply_to: str | None = None,
        at: Time = None,
    ) -> Sent:
        """Put a message on `in`: a text to predict, a labelled text, or an id with a label."""
        message = with_fields(text, fields, label=either(label, labels), id=id)
        return self.send_many([message], meta=meta, by=by, reply_to=reply_to, at=at)[0]

    def send_many(
        self,
        messages: Iterable[Message],
        *,
        meta: Any = None,
        by: str | None = None,
        reply_to: str | None = None,
        at: Time = None,
    ) -> list[Sent]:
        """Texts, dicts or a DataFrame, in order. `meta` and `by` go with those that have none."""
        if hasattr(messages, "columns"):
            messages = Interpreter(self._store).known_columns(listed(messages))
        return producer.send(self._store, as_entries(messages, meta, by, reply_to, at))

    def subject_names(self) -> list[str]:
        """What a message may call a subject that `seed` found, in lower case."""
        return list(Schema.of(self._store.current()).spellings)

    def send_forget(self, id: str, *, by: str | None = None, at: Time = None) -> Sent:
        """Like `forget`, but in order with the other messages on `in`."""
        return self.send_many([{"id": id, "op": "forget"}], by=by, at=at)[0]

    def ask(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        meta: Any = None,
        fields: Mapping[str, Any] | None = None,
        timeout: float = 10.0,
    ) -> Prediction:
        """Send a message, and wait for a worker's prediction on a stream of this thread's own."""
        sent = self.send(text, id=id, meta=meta, fields=fields, reply_to=producer.own_address())
        return self.wait(sent, timeout)

    def wait(self, sent: Sent, timeout: float = 10.0) -> Prediction:
        """A worker's prediction for an unlabelled message. Raises PredictionTimeout."""
        return Prediction.from_dict(producer.wait(self._store, sent, timeout))

    def follow(
        self, *, from_start: bool = False, timeout: float | None = None, reply_to: str | None = None
    ) -> Iterator[Prediction]:
        """Predictions on `out` from this call on, for `timeout` seconds or for ever."""
        stream = producer.answer_stream(self._store, reply_to)
        found = producer.follow_from(self._store, stream, from_start, timeout)
        return (Prediction.from_dict(each) for each in found)

    def dead_letters(
        self, *, newest_first: bool = False, after: str | None = None
    ) -> Iterator[DeadLetter]:
        """The refused messages, or those that follow the letter `after`."""
        return (each.as_dict(key) for key, each in dead.letters(self._store, after, newest_first))

    def replay(
        self, ids: Iterable[str] = (), *, changes: Mapping[str, str] | None = None
    ) -> ReplayReport:
        """Send these dead letters, or all, to `in` again, with any of their fields changed."""
        return dead.replay(self._store, set(checked_ids(ids)), changes or {})

    def discard(
        self, ids: Iterable[str] = (), *, until: str | None = None, dry_run: bool = False
    ) -> int:
        """Delete these dead letters, or all. Returns how many.

        With `until`, the id of the newest letter that was seen, any later ones stay.
        """
        return dead.discard(self._store, set(checked_ids(ids)), until, dry_run)
