"""A change to a model as values, and the writes that make it."""

import os
from dataclasses import dataclass, field, replace
from itertools import starmap

from bayestream.model.counts.batch import WordCounts
from bayestream.model.counts.cells import NO_CELLS, Cells
from bayestream.model.settings import Settings
from bayestream.store import codec
from bayestream.store.head import Backlog, Head, State
from bayestream.store.keys import Keys
from bayestream.store.records import (
    BacklogRow,
    Example,
    KeptPrediction,
    Records,
    backlog_member,
    marks_of_answers,
    order_members,
    removal_key,
)
from bayestream.store.runs.run import Run
from bayestream.store.writes import (
    AnswerChanges,
    Command,
    Write,
    add_members,
    set_fields,
    store_fields,
    unlink,
)

WORDS_PER_COMMIT = 50_000
OWED_WORDS = "words:"  # how the names of those blobs start


@dataclass
class Change:
    parent: Head
    settings: Settings
    state: State
    cells: Cells = NO_CELLS  # to add, in order
    words: WordCounts = field(default_factory=dict)
    before: Records = field(default_factory=Records)  # must have every id that existed and changes
    examples: dict[str, Example | None] = field(default_factory=dict)
    answers: dict[str, KeptPrediction | None] = field(default_factory=dict)
    answer_labels: dict[str, str] = field(default_factory=dict)
    backlog: dict[str, BacklogRow | None] = field(default_factory=dict)
    removed_for_good: list[str] = field(default_factory=list)  # No file brings these rows back.
    learned_ids: list[str] = field(default_factory=list)  # which labels in `dead` may await
    blobs: dict[str, bytes] = field(default_factory=dict)  # an empty one is deleted
    drops_examples: bool = False  # all of them, though their counts stay
    drops_answers: bool = False
    drops_backlog: bool = False
    writes: list[Write] = field(default_factory=list)  # these go first
    new_runs: dict[Run, Cells] = field(default_factory=dict)  # written by `writes`
    starts_epoch: bool = False
    frees_memory: bool = False  # so it runs even at maxmemory

    @classmethod
    def to(cls, parent: Head) -> "Change":
        return cls(parent, parent.settings, codec.copy_state(parent.state))

    @classmethod
    def beside(cls, parent: Head) -> "Change":
        """One that leaves the model as it is, and so needs no lock."""
        return cls(parent, parent.settings, parent.state)

    @property
    def changes_model(self) -> bool:
        return self.state is not self.parent.state

    def add_run(self, keys: Keys, cells: Cells, position: int | None = None) -> None:
        if len(cells):
            run = Run.of(cells)
            pages = run.pack(cells, run.pages)
            self.writes.append(set_fields(keys.cells, run.fields(run.pages), pages))
            self.new_runs[run] = run.unpack(pages)
            self.state.runs.insert(len(self.state.runs) if position is None else position, run)

    def answer_changes(self) -> AnswerChanges:
        kept = {key: codec.encode_unnumbered(each) for key, each in self.answers.items() if each}
        dropped = [key for key, answer in self.answers.items() if answer is None]
        asks = [key for key, answer in self.answers.items() if answer and answer.stands_for]
        return AnswerChanges(
            kept=kept,
            marks=marks_of_answers(self.answers.values()),
            labels=self.answer_labels,
            dropped=dropped,
            asks=asks,
        )

    def seal(self, keys: Keys) -> Head:
        """Add every write that the change needs, and return the head that they leave. Once only."""
        parent, stamp = self.parent, os.urandom(8).hex()
        self._write_drops(keys)
        self._end_figures(keys)
        self.add_run(keys, self.cells)
        self._write_words(keys, stamp)
        if self.examples:
            self._write_examples(keys)
        if self.backlog:
            self._write_backlog(keys)
        if self.blobs:
            self._write_blobs(keys, stamp)
        is_new = self.starts_epoch or self._changes_settings or not parent.epoch
        state = codec.encode_state(self.state)
        head = replace(
            parent,
            settings=self.settings,
            state=self.state,
            version=parent.version + 1,
            stamp=stamp,
            epoch=stamp if is_new else parent.epoch,
            size=len(state),
        )
        fields = codec.encode_head(head, state)
        self.writes.append(set_fields(keys.head, list(fields), list(fields.values())))
        return head

    @property
    def _changes_settings(self) -> bool:
        return self.settings is not self.parent.settings and self.settings != self.parent.settings

    def _end_figures(self, keys: Keys) -> None:
        """Where earlier answers no longer say how good the next ones will be."""
        old, new = self.parent.state, self.state
        is_other_model = new.numbering != old.numbering
        if not (is_other_model or old.totals.labels):
            return
        if is_other_model:
            new.figures.traffic.start_afresh()
        elif new.names.merged.items() - old.names.merged.items():
            new.figures.start_afresh(keeps_mistakes=False)
        elif self._changes_settings and self.settings.thresholds != self.parent.settings.thresholds:
            new.figures.start_afresh(keeps_mistakes=True)
        else:
            return
        self.writes.append(Write(Command.DELETE_FIELDS, keys.stats, ["answer_log"]))

    def _write_drops(self, keys: Keys) -> None:
        if self.drops_answers:
            self.writes += unlink([*keys.of_answers, keys.teacher_texts])
            self.writes.append(Write(Command.DELETE_FIELDS, keys.stats, ["answer_bytes"]))
        if self.drops_backlog:
            self.writes += unlink(keys.of_backlog)
            self.state.backlog = Backlog()
        if self.drops_examples:
            self.writes += unlink(keys.of_examples)
            self.state.examples = self.state.example_bytes = self.state.forgotten = 0
            self.state.figures.drop_examples()

    def _write_words(self, keys: Keys, stamp: str) -> None:
        """A huge text's words would hold Redis, so upkeep writes those that are too many."""
        room = WORDS_PER_COMMIT
        for label, (words, counts) in self.words.items():
            key = keys.words(self.state.names.names[label])
            self.writes += store_fields(key, words[:room], counts[:room])
            for start in range(room, len(words), WORDS_PER_COMMIT):
                piece = words[start : start + WORDS_PER_COMMIT]
                self.blobs[f"{OWED_WORDS}{label}:{stamp}:{start}"] = codec.encode(piece)
            room = max(room - len(words), 0)

    def _write_blobs(self, keys: Keys, stamp: str) -> None:
        """A blob's field changes with its content, so that copies need no checking."""
        stored = self.state.blobs
        outdated = [stored.pop(name) for name in self.blobs if name in stored]
        new = {name: data for name, data in self.blobs.items() if data}
        stored.update({name: f"{name}@{stamp}" for name in new})
        self.writes.append(Write(Command.DELETE_FIELDS, keys.blobs, outdated))
        self.writes.append(set_fields(keys.blobs, [stored[name] for name in new], [*new.values()]))

    def _write_backlog(self, keys: Keys) -> None:
        old = {key: row for key, row in self.before.backlog.items() if key in self.backlog}
        new = {key: row for key, row in self.backlog.items() if row}
        for rows, sign in ((old, -1), (new, 1)):
            for row in rows.values():
                self.state.backlog.add(row, sign)
        records = [codec.encode(row) if row else b"" for row in self.backlog.values()]
        removed = [removal_key(key, old[key].document) for key in self.removed_for_good]
        self.writes += (
            set_fields(keys.seeded_rows, removed, [b"{}"] * len(removed)),
            *store_fields(keys.backlog, list(self.backlog), records),
            Write(
                Command.REMOVE_MEMBERS, keys.backlog_order, [*starmap(backlog_member, old.items())]
            ),
            add_members(keys.backlog_order, [*starmap(backlog_member, new.items())]),
        )

    def _write_examples(self, keys: Keys) -> None:
        state, encode = self.state, codec.encode_example
        records = [encode(example) if example else b"" for example in self.examples.values()]
        self.writes += store_fields(keys.examples, list(self.examples), records)
        replaced = {key: old for key, old in self.before.examples.items() if key in self.examples}
        state.example_bytes += sum(map(len, records))
        state.example_bytes -= sum(map(self.before.sizes.__getitem__, replaced))

        def reorder(order: str, live: bool) -> int:
            old, new = order_members(replaced, live), order_members(self.examples, live)
            self.writes += (Write(Command.REMOVE_MEMBERS, order, old), add_members(order, new))
            return len(new) - len(old)

        state.examples += reorder(keys.example_order, True)
        state.forgotten += reorder(keys.forgotten_order, False)
