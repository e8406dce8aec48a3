"""The `model` hash: settings, and all the state that is small enough for every commit."""

from dataclasses import dataclass, field

import msgspec

from bayestream.model.labels import LabelNames, LabelTotals, Totals
from bayestream.model.seeded_columns import SeededColumns
from bayestream.model.settings import Settings
from bayestream.model.spellings import Spellings
from bayestream.quality.figures import LiveFigures
from bayestream.store.records import BacklogRow
from bayestream.store.runs.run import Merge, Run
from bayestream.text.subjects import subject_among
from bayestream.text.words import NEWEST_RULES, PLAIN_RULES

FORMAT = 3


class Backlog(msgspec.Struct):
    """The rows that wait for a label."""

    rows: int = 0
    size: int = 0  # in characters, and bytes of vectors

    def add(self, row: BacklogRow | None, sign: int) -> None:
        if row and not row.is_labelled:
            self.rows += sign
            self.size += sign * (row.document.size + len(row.vector))

    def exceeds(self, settings: Settings) -> bool:
        return self.rows > settings.keep_backlog or self.size > settings.keep_bytes


class State(msgspec.Struct, forbid_unknown_fields=True):
    word_rules: int  # the version of the rules that split words
    kind: msgspec.Raw  # the kind's own state
    encoder: tuple[str, str] = ("", "")  # the revision and the digest of the one that made it
    token_pattern: str | None = None  # what is run in place of the setting, if anything
    names: LabelNames = msgspec.field(default_factory=LabelNames)
    numbering: int = 0  # changes when an import brings other numbers for the labels
    totals: Totals = msgspec.field(default_factory=Totals)
    runs: list[Run] = []  # oldest first
    merge: Merge | None = None
    blobs: dict[str, str] = {}  # the field of `blobs` that holds each

    lessons: int = 0  # by people
    machine_lessons: int = 0
    examples: int = 0
    example_bytes: int = 0
    forgotten: int = 0
    backlog: Backlog = msgspec.field(default_factory=Backlog)

    figures: LiveFigures = msgspec.field(default_factory=LiveFigures)
    rehearsals_owed: int = 0
    sharpening_owed: int = 0  # in biased labels
    unfinished_seeds: list[str] = []  # the names of files that are only partly learned
    merged_words: list[int] = []  # labels that were merged, and whose words have yet to follow

    subject: str = ""  # the field for which a text's opening stands in
    is_subject_found: bool = False  # in a file, and so not declared by a person
    seeded_by: list[SeededColumns] = []  # the latest first
    # Earlier releases kept no digests of an erase. Until an example leaves in another way, a seeded
    # row that has no example shows one.
    has_erases_to_infer: bool = True

    @classmethod
    def first(cls, settings: Settings) -> "State":
        kind_state = settings.kind_type.first_state()
        subject = subject_among(settings.fields)
        rules = newest_rules(settings)
        return cls(rules, msgspec.Raw(kind_state), subject=subject, has_erases_to_infer=False)

    @property
    def found_subject(self) -> str:
        """Nobody asked for this field, so nothing may fail for its sake."""
        return self.subject if self.is_subject_found else ""

    def labels(self) -> dict[str, LabelTotals]:
        """Those that have examples, by name."""
        return {self.names.names[label]: each for label, each in self.totals.labels.items()}

    @property
    def all_lessons(self) -> int:
        return self.lessons + self.machine_lessons


def newest_rules(settings: Settings) -> int:
    return PLAIN_RULES if settings.kind_type.words_only else NEWEST_RULES


@dataclass(frozen=True)
class Head:
    """One committed version of a model. Its state is shared, and never changed."""

    settings: Settings
    state: State
    format: int = FORMAT
    version: int = 0
    # Versions can repeat after a failover or a drop, so each commit also has a random stamp.
    stamp: str = ""
    # The stamp of the last commit that changed what a prediction may say or keep.
    epoch: str = ""
    size: int = field(default=0, compare=False)  # of its state, as that is stored

    @property
    def exists(self) -> bool:
        return bool(self.stamp)

    @property
    def lets_examples_go(self) -> bool:
        return bool(self.settings.window) or self.state.totals.documents > self.state.examples

    @property
    def may_have_unrecorded_erases(self) -> bool:
        return self.state.has_erases_to_infer and not self.lets_examples_go

    def spellings(self) -> Spellings:
        return Spellings(self.state.names, self.state.totals.labels, self.settings.labels)

    @property
    def awaits_upgrade(self) -> bool:
        """The next write will convert it, and the version that made it could then not open it."""
        return self.format < FORMAT
