"""A copy of a model as it was at one instant, made while its writers go on.

The hashes are scanned, and the journal of what was committed meanwhile is played over them.
"""

from collections.abc import Callable, Sequence

from bayestream.store.copies.local import LocalCopy
from bayestream.store.packing import unpack
from bayestream.store.redis.lease import Lease
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Conflict
from bayestream.store.writes import Command, Write

# A job that follows a model catches up until few examples are left to do while the writers wait.
FEW_BEHIND = 500
MOST_CATCH_UPS = 10

_PAGE_BYTES = 4 * 2**20
_JOURNAL_STEP = 100  # Even: each write is a title and its values.
_COMMAND_NAMED = {command.word: command for command in Command}


class FollowingCopy(LocalCopy):
    def __init__(self, source: RedisStore, has_counts: bool = True) -> None:
        """Of every hash that makes the model, or of only its head and its examples."""
        super().__init__(source.name)
        self._source = source
        self._only = () if has_counts else (self.keys.head, self.keys.examples)
        self.changed_ids: set[bytes] = set()  # by the journal

    def _keys_to_scan(self) -> Sequence[str]:
        if self._only:
            return self._only
        keys, source = self.keys, self._source
        # Predictions are not in the journal. They go first, so that none is newer than the head.
        kept = [keys.answers, keys.answer_labels, keys.head, *keys.of_seeds, keys.examples]
        return [*kept, keys.backlog, keys.erased, *source.count_hashes, *source.word_hashes()]

    def _scan(self, after_page: Callable[[], object]) -> None:
        state = self._source.known().state
        sizes = {
            self.keys.examples: state.examples * _PAGE_BYTES // (state.example_bytes + 1) + 1,
            self.keys.answers: 200,
            self.keys.backlog: 200,
            self.keys.blobs: 4,
        }
        for held in self.hashes.values():
            held.clear()
        for key in self._keys_to_scan():
            for page in self._source.pages(key, min(sizes.get(key, 1000), 1000)):
                self.hashes[key].update(page.items())
                after_page()

    def catch_up(self) -> None:
        """Play the journal up to its present end, which is the end of a commit."""
        call, journal = self._source.server.call, self.keys.journal
        length: int = call("LLEN", journal)
        for done in range(0, length, _JOURNAL_STEP):
            entries = call("LPOP", journal, min(length - done, _JOURNAL_STEP)) or []
            for title, values in zip(entries[::2], entries[1::2], strict=True):
                name, _, key = title.decode().partition(" ")
                if not self._only or key in self._only:
                    self._play(Write(_COMMAND_NAMED[name], key, unpack(values) if values else ()))

    def _play(self, write: Write) -> None:
        self.apply(write)
        if write.key == self.keys.head:
            self.cache.forget_head()
        elif write.key == self.keys.examples:
            has_values = write.command is Command.SET_FIELDS
            self.changed_ids.update(write.values[::2] if has_values else write.values)

    def follow(self, lease: Lease) -> None:
        self._scan(self.catch_up)
        self.catch_up()
        lease.confirm()

    def copy_unchanging(self, after_page: Callable[[], object]) -> None:
        after_page()
        before = self._source.current()
        self._scan(after_page)
        if self._source.current().stamp != before.stamp:
            raise Conflict
