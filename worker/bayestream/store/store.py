"""One model on one server."""

from dataclasses import dataclass
from functools import lru_cache

from bayestream.connection.server import Server
from bayestream.errors import BayestreamError
from bayestream.model.schedule import KIND_NAMED
from bayestream.model.texts import Reading, Texts
from bayestream.model.words import Tokeniser
from bayestream.store.head import Head
from bayestream.store.keys import Keys
from bayestream.store.replica import Replica

_BATCH_BYTES = 512 * 1024
_BATCH_BYTES_TIMES_LABELS = 16 * 2**20  # Keeps a batch's table dense.
BATCH_SIZE = 5000


class Featuriser:
    def __init__(
        self, kind: str, stop_words: tuple[str, ...], keep_case: bool, pattern: str | None
    ) -> None:
        self._read = KIND_NAMED[kind].read
        self._tokeniser = Tokeniser(stop_words, keep_case, pattern)

    def read(self, readings: list[Reading]) -> Texts:
        return self._read(self._tokeniser, readings)


@dataclass(frozen=True)
class Prepared:
    """Features worked out ahead. They are used only if the batch turns out to need just these."""

    featuriser: Featuriser
    readings: list[Reading]
    texts: Texts


_shared_featuriser = lru_cache(maxsize=None)(Featuriser)


class Store:
    def __init__(self, server: Server, model: str) -> None:
        self.server = server
        self.keys = keys = Keys(model)
        self.replica = Replica(server, keys)
        self.commit_keys = {
            name: getattr(keys, name)
            for name in (
                "head",
                "turn",
                "log",
                "stats",
                "output",
                "dead",
                "answers",
                "answer_order",
            )
        }

    def current(self) -> Head:
        self.replica.look()
        return self.replica.head

    def existing(self) -> Head:
        head = self.current()
        if not head.exists:
            raise BayestreamError(
                f"there is no model named {self.keys.model}: make it with `create` or `seed`, "
                "or see `models`"
            )
        return head

    def damaged(self, how: str) -> BayestreamError:
        return BayestreamError(
            f"model {self.keys.model} is damaged: {how}. Run `status --check`, and restore it "
            "with `import --replace`."
        )

    @property
    def featuriser(self) -> Featuriser:
        """The same object for as long as the model reads texts the same way."""
        settings = (self.replica.head if self.replica.has_looked else self.current()).settings
        return _shared_featuriser(
            settings.kind, settings.stop_words, settings.keep_case, settings.token_pattern
        )

    @property
    def batch_bytes(self) -> int:
        labels = len(self.replica.head.state.totals.slots)
        return min(_BATCH_BYTES, _BATCH_BYTES_TIMES_LABELS // max(labels, 1))
