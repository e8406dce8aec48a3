"""The Python API for asyncio, whose manual is docs/reference/python.md."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from functools import partial
from typing import Any, Literal, Self

from bayestream import client
from bayestream.aio.threads import AsyncFileRows, in_thread, iterated_in_thread
from bayestream.aio.waiting import OnLoop
from bayestream.client.learning import Paths
from bayestream.operations.inputs import as_entries, either, with_fields
from bayestream.results import Prediction, Sent, Taught
from bayestream.stream import producer

__all__ = ["Model", "open_model"]


class Model:
    """`bayestream.Model` for asyncio; get one from `open_model`. Tasks of one loop may share it."""

    def __init__(self, blocking: client.Model) -> None:
        self._blocking = blocking
        self._store = blocking._store
        self._on_loop: OnLoop | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Whoever still waits for a prediction gets an error."""
        here, self._on_loop = self._here, None
        await here.close()
        await asyncio.to_thread(self._blocking.close)

    @property
    def name(self) -> str:
        return self._blocking.name

    @property
    def _here(self) -> OnLoop:
        """Connections belong to a loop, so a later `asyncio.run` needs its own."""
        if self._on_loop is None or self._on_loop.loop is not asyncio.get_running_loop():
            self._on_loop = OnLoop(self._store)
        return self._on_loop

    async def send(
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
        at: producer.Time = None,
    ) -> Sent:
        """Put a message on `in`: a text to predict, a labelled text, or an id with a label."""
        message = with_fields(text, fields, label=either(label, labels), id=id)
        check = partial(as_entries, [message], meta, by, reply_to, at)
        # Checking a mail means parsing it.
        (entry,) = await asyncio.to_thread(check) if "raw_mail" in message else check()
        return entry.sent(
            await self._here.link.queued(producer.add_command(self._store, entry.fields))
        )

    async def wait(self, sent: Sent, timeout: float = 10.0) -> Prediction:
        """A worker's prediction for an unlabelled message. Raises PredictionTimeout."""
        if timeout <= 0:  # One look, with nothing to wait for.
            return await asyncio.to_thread(self._blocking.wait, sent, timeout)
        return Prediction.from_dict(await self._here.answer_to(sent, timeout))

    async def ask(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        meta: Any = None,
        fields: Mapping[str, Any] | None = None,
        timeout: float = 10.0,
    ) -> Prediction:
        """Send a message, and wait for a worker's prediction on a stream of this model's own."""
        sent = await self.send(text, id=id, meta=meta, fields=fields, reply_to=self._here.address)
        return await self.wait(sent, timeout)

    async def follow(
        self, *, from_start: bool = False, timeout: float | None = None, reply_to: str | None = None
    ) -> AsyncIterator[Prediction]:
        """Predictions on `out` from the start of the loop on, for `timeout` seconds or for ever."""
        stream = producer.answer_stream(self._store, reply_to)
        async for answer in self._entries(stream, from_start, timeout):
            yield Prediction.from_dict(answer)

    def taught(
        self, *, from_start: bool = False, timeout: float | None = None
    ) -> AsyncIterator[Taught]:
        """The teacher's answers from the start of the loop on."""
        return self._entries(self._store.keys.taught, from_start, timeout)

    async def _entries(
        self, stream: str, from_start: bool, timeout: float | None
    ) -> AsyncIterator[Any]:
        link = self._here.link
        after = producer.START
        if not from_start:
            after = producer.newest_in(await link.call(producer.newest_command(stream)))
        follower = producer.Follower(self._store, stream, after, timeout)
        while not follower.is_done:
            for _, answer in follower.take(await link.call(follower.command())):
                yield answer

    def read(
        self,
        paths: Paths,
        *,
        labels: Literal["required", "optional", "unused"] = "optional",
        check_first: bool = False,
        **reading: Any,
    ) -> AsyncFileRows:
        """The rows of files, for `async for`."""
        return AsyncFileRows(
            partial(self._blocking.read, paths, labels=labels, check_first=check_first, **reading)
        )

    examples = iterated_in_thread(client.Model.examples)
    dead_letters = iterated_in_thread(client.Model.dead_letters)

    learn = in_thread(client.Model.learn)
    learn_many = in_thread(client.Model.learn_many)
    predict = in_thread(client.Model.predict)
    predict_many = in_thread(client.Model.predict_many)
    explain = in_thread(client.Model.explain)
    seed = in_thread(client.Model.seed)
    evaluate = in_thread(client.Model.evaluate)
    tune = in_thread(client.Model.tune)
    top = in_thread(client.Model.top)
    send_many = in_thread(client.Model.send_many)
    send_forget = in_thread(client.Model.send_forget)
    replay = in_thread(client.Model.replay)
    discard = in_thread(client.Model.discard)
    label = in_thread(client.Model.label)
    correct = in_thread(client.Model.correct)
    take_back = in_thread(client.Model.take_back)
    message = in_thread(client.Model.message)
    messages = in_thread(client.Model.messages)
    topics = in_thread(client.Model.topics)
    label_group = in_thread(client.Model.label_group)
    suspects = in_thread(client.Model.suspects)
    forget_backlog = in_thread(client.Model.forget_backlog)
    reserve = in_thread(client.Model.reserve)
    dismiss = in_thread(client.Model.dismiss)
    thresholds = in_thread(client.Model.thresholds)
    forget = in_thread(client.Model.forget)
    forget_since = in_thread(client.Model.forget_since)
    review = in_thread(client.Model.review)
    example_page = in_thread(client.Model.example_page)
    history = in_thread(client.Model.history)
    undo = in_thread(client.Model.undo)
    erase = in_thread(client.Model.erase)
    teacher = in_thread(client.Model.teacher)
    labels = in_thread(client.Model.labels)
    rename_label = in_thread(client.Model.rename_label)
    merge_labels = in_thread(client.Model.merge_labels)
    remove_label = in_thread(client.Model.remove_label)
    create = in_thread(client.Model.create)
    configure = in_thread(client.Model.configure)
    rebuild = in_thread(client.Model.rebuild)
    drop = in_thread(client.Model.drop)
    exists = in_thread(client.Model.exists)
    summary = in_thread(client.Model.summary)
    status = in_thread(client.Model.status)
    problems = in_thread(client.Model.problems)
    server = in_thread(client.Model.server)
    subject_names = in_thread(client.Model.subject_names)
    check = in_thread(client.Model.check)
    health = in_thread(client.Model.health)
    export_to = in_thread(client.Model.export_to)
    import_from = in_thread(client.Model.import_from)


def open_model(name: str | None = None, *, url: str | None = None) -> Model:
    """As `bayestream.open_model`. Nothing is started or connected until the first call."""
    return Model(client.open_model(name, url=url))
