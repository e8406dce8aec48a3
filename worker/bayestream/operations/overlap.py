"""Which rows of a test file the model has learned. Scoring those would flatter it."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, compress

import numpy as np

from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Row
from bayestream.store.records import row_digest
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.documents import Document
from bayestream.text.subjects import without_subject
from bayestream.wording import counted

# Of a file's distinct texts. Real messages repeat, so a true test file has a few learned ones too.
_MOST_BY_CHANCE = 0.2
_FEW, _COMMON = 10, 3  # So many texts that the model has met so often are expected again.


def _number(digest: str) -> int:
    return int(digest[:16], 16)


class Overlap:
    """Reads the rows to their end, into a temporary file."""

    def __init__(self, store: RedisStore, rows: Iterable[Row]) -> None:
        texts, head = array("Q"), store.current()
        # A digest that stands in for a text is of the whole row.
        subject = head.state.found_subject if head.settings.keep_text else ""

        def digest_of(document: Document) -> str:
            return row_digest(without_subject(document, subject))

        def noted() -> Iterator[Row]:
            for row in rows:
                texts.append(_number(digest_of(row.document)))
                yield row

        spooled = read_ahead(noted())
        self._rows = chain([next(spooled)], spooled)
        kept = (each.digest or digest_of(each.document) for _, each, _ in scan(store))
        numbers = np.frombuffer(texts, np.uint64)
        learned, times = np.unique(np.fromiter(map(_number, kept), np.uint64), return_counts=True)
        self._is_learned = np.isin(numbers, learned)
        self.file_rows, self.learned_rows = len(numbers), int(self._is_learned.sum())
        distinct = np.unique(numbers)
        repeats = times[np.isin(learned, distinct)]
        share = (len(repeats) - min((repeats >= _COMMON).sum(), _FEW)) / len(distinct)
        state = store.known().state
        self._not_kept = state.totals.documents - state.examples
        self._leaves_out = share > _MOST_BY_CHANCE and self.learned_rows < self.file_rows

    def rows_to_score(self) -> Iterator[Row]:
        return compress(self._rows, ~self._is_learned) if self._leaves_out else self._rows

    def warnings(self) -> list[str]:
        rows = counted(self.file_rows, "row")
        if self._leaves_out:
            return [
                f"the model has learned {self.learned_rows:,} of these {rows}, so the figures are "
                f"for the other {self.file_rows - self.learned_rows:,}"
            ]
        if self.learned_rows == self.file_rows:
            return [
                f"the model has learned all {rows}, so the figures say nothing about new messages: "
                "use --holdout 0.3, or a file that it has not learned"
            ]
        older = counted(self._not_kept, "older example")
        unknown = f"the figures are too high if the file holds any of the {older} that are not kept"
        return [unknown] * (self._not_kept > 0)
