"""The models that the server has open."""

from typing import Annotated, Any

from fastapi import Depends, Path, Request

from bayestream import Model, Prediction, Workers, open_model
from bayestream_web.gathering import Gatherer
from bayestream_web.lanes import in_lane

_MOST_OPEN = 10_000  # Each takes about 5 KB. What they cache is within the process's one bound.


class Opened:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.gatherer = Gatherer(self.predict)

    def predict(self, messages: list[Any], **options: Any) -> list[Prediction]:
        self.model.summary()  # It may have been dropped since.
        return self.model.predict_many(messages, counted=True, **options)


class Models:
    """Only those that exist are kept, so mistyped names cost nothing."""

    def __init__(self, url: str | None, default: str, with_workers: bool) -> None:
        self.url = url
        self.default = open_model(default, url=url)
        self.workers = Workers(url)
        self._with_workers = with_workers
        self._opened: dict[str, Opened] = {}

    def start(self) -> None:
        if self._with_workers:
            self.workers.add(self.default.name)
            self.workers.add("*")

    def get(self, name: str) -> Model:
        """It need not exist."""
        opened = self._opened.get(name)
        return opened.model if opened else open_model(name, url=self.url)

    async def existing(self, name: str) -> Opened:
        """Raises UnknownModel, unless the model was dropped while it was open."""
        if opened := self._opened.get(name):
            return opened
        model = self.get(name)
        await in_lane(name, model.summary)
        if len(self._opened) >= _MOST_OPEN:
            del self._opened[next(iter(self._opened))]
        return self._opened.setdefault(name, Opened(model))

    def drop(self, model: Model) -> bool:
        """A worker that has it by name stops first, or it would make the streams again."""
        if model.exists():
            self.workers.remove(model.name)
        self._opened.pop(model.name, None)
        return model.drop()

    def close(self) -> None:
        self.workers.close()
        for model in (self.default, *(each.model for each in self._opened.values())):
            model.close()


async def _models_of(request: Request) -> Models:
    models: Models = request.app.state.models
    return models


Served = Annotated[Models, Depends(_models_of)]
Name = Annotated[str, Path(description="1 to 64 letters, digits, `_`, `.` or `-`.")]


async def _existing(request: Request, model: Name) -> Model:
    return (await (await _models_of(request)).existing(model)).model


Existing = Annotated[Model, Depends(_existing)]
