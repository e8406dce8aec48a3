"""A row without an id that was in the backlog keeps the id that it had there."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bayestream.operations.backlog import ID_LENGTH, id_by_text, id_of_copy
from bayestream.operations.seeding.spool import LabelledRows, RowSummary
from bayestream.store import past_decisions
from bayestream.store.redis.examples import has_backlog_rows, held_ids
from bayestream.store.seeded import SeededExamples
from bayestream.store.store import Store


class BacklogIds:
    def __init__(self, store: Store, rows: LabelledRows, subjects: Mapping[int, str]) -> None:
        """`subjects` has the found subject of each file."""
        self._store, self._rows, self._subjects = store, rows, subjects
        self._may_have_any = (
            store.known().state.forgotten > 0
            or has_backlog_rows(store)
            or past_decisions.has_any(store)
        )

    def _digest(self, key: str, row: RowSummary) -> str:
        if not row.parts:
            return key[:ID_LENGTH]
        return id_by_text(self._rows.at(row.place).document, self._subjects[row.file])

    def of(
        self, rows: Mapping[str, Sequence[RowSummary]], said: Mapping[str, SeededExamples]
    ) -> dict[int, str]:
        """By place in the spool, for the rows that need an example of their own."""
        if not self._may_have_any:
            return {}
        wanted: dict[int, str] = {}
        for key, alike in rows.items():
            if alike[0].text or len(alike) <= len(said[key]):
                continue
            copies: Counter[str] = Counter()
            for row in alike:
                digest = self._digest(key, row)
                copies[digest] += 1
                backlog_id = id_of_copy(digest, copies[digest])
                if backlog_id not in said[key]:
                    wanted[row.place] = backlog_id
        known = self._known(list(wanted.values())) if wanted else set()
        return {place: each for place, each in wanted.items() if each in known}

    def _known(self, ids: list[str]) -> set[str]:
        past = past_decisions.PastDecisions(self._store, ids)
        return held_ids(self._store, ids) | {each for each in ids if past.of(each) is not None}
