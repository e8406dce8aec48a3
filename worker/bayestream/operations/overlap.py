"""Which rows of a test file the model has learned. Scoring those would flatter it."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, compress

import numpy as np

from bayestream.files.held_rows import read_ahead
from bayestream.files.options import Row
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.records import row_digest
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.text.documents import Document
from bayestream.text.subjects import without_subject

# Of a file's distinct texts. Real messages repeat, so a true test file has a few learned ones too.
_MOST_BY_CHANCE = 0.2
# A few texts that the model has met this often are expected again.
_COMMON = 3
_FEW = 10


def _number(digest: str) -> int:
    return int(digest[:16], 16)


class Overlap:
    """Reads the rows to their end, into a temporary file."""

    def __init__(self, store: RedisStore, rows: Iterable[Row]) -> None:
        texts = array("Q")
        head = store.current()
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
        self.file_rows = len(numbers)
        self.learned_rows = int(self._is_learned.sum())
        distinct = np.unique(numbers)
        repeats = times[np.isin(learned, distinct)]
        share = (len(repeats) - min((repeats >= _COMMON).sum(), _FEW)) / len(distinct)
        state = store.known().state
        self._not_kept = state.totals.documents - state.examples
        self._leaves_out = share > _MOST_BY_CHANCE and self.learned_rows < self.file_rows

    def rows_to_score(self) -> Iterator[Row]:
        return compress(self._rows, ~self._is_learned) if self._leaves_out else self._rows

    def problems(self) -> list[Problem]:
        rows, learned = self.file_rows, self.learned_rows
        if self._leaves_out:
            others = rows - learned
            return [problem("rows_already_learned.some", learned=learned, rows=rows, others=others)]
        if learned == rows:
            return [problem("rows_already_learned.all", rows=rows)]
        if self._not_kept > 0:
            return [problem("rows_already_learned.perhaps", count=self._not_kept)]
        return []
