"""What the methods of `Model` return. The reports are plain dicts, ready to print as JSON."""

from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Self, TypedDict

__all__ = [
    "SERVER_FILES",
    "BurstReport",
    "Comparison",
    "Content",
    "CorrectReport",
    "DeadLetter",
    "EraseReport",
    "Estimate",
    "ExampleInfo",
    "ExamplePage",
    "Forgotten",
    "FrequentWord",
    "GroupReport",
    "Headline",
    "HeldOut",
    "HistoryEntry",
    "ImportReport",
    "Label",
    "LabelInfo",
    "LabellingReport",
    "LearnedIds",
    "ListedModel",
    "ListedQueue",
    "MachineReport",
    "Merged",
    "MessageInfo",
    "NewTopic",
    "Offered",
    "PassedOver",
    "Prediction",
    "PredictionJson",
    "Problem",
    "QualityReport",
    "RebuildReport",
    "ReplayReport",
    "Reservation",
    "ReviewItem",
    "Role",
    "SeedReport",
    "Sent",
    "Source",
    "Status",
    "Summary",
    "Suspect",
    "SuspectPair",
    "SuspectSender",
    "Suspects",
    "Taught",
    "TeacherReport",
    "TeacherStatus",
    "TellingWord",
    "TextPart",
    "ThresholdReport",
    "TimelinePoint",
    "TokenInfo",
    "TopWords",
    "Topic",
    "Trial",
    "TuneReport",
    "UndoChange",
    "UndoReport",
]

Label = str | list[str]  # a list in a multi-label model
Interval = tuple[float, float]  # 95%


class Problem(TypedDict):
    """A warning or an error. Its values, which depend on the code, are further keys."""

    code: str
    message: str
    page_message: str  # with the remedy as the page says it
    place: NotRequired[str]  # a file, a line, a row or an id
    question: NotRequired["Problem"]  # that was put to the user, and has no answer yet
    controls: NotRequired[list[str]]  # the options of an upload that could mend it
    letter: NotRequired[str]  # of a replay: the id of the dead letter that it left


class PredictionJson(TypedDict):
    """A prediction as the object of docs/reference/messages.md."""

    id: str | None
    label: str | None
    confidence: float | None
    probabilities: dict[str, float]
    labels: NotRequired[list[str]]
    reason: NotRequired[str]
    error: NotRequired[str]
    meta: NotRequired[Any]
    entry: NotRequired[str]


@dataclass(frozen=True)
class Prediction:
    """An answer. If the model declined, `label` is None and `reason` says why."""

    id: str | None
    label: str | None
    confidence: float | None
    probabilities: dict[str, float]
    reason: str | None = None
    meta: Any = None
    error: str | None = None  # why the message was refused
    labels: list[str] | None = None  # of a multi-label model: all that apply, the best first

    @classmethod
    def from_dict(cls, answer: PredictionJson) -> Self:
        """Keys that a newer worker has added are passed over."""
        return cls(
            id=answer["id"],
            label=answer["label"],
            confidence=answer["confidence"],
            probabilities=answer["probabilities"],
            reason=answer.get("reason"),
            meta=answer.get("meta"),
            error=answer.get("error"),
            labels=answer.get("labels"),
        )

    def as_dict(self) -> dict[str, Any]:
        """The JSON object of the `out` stream."""
        optional = ("reason", "meta", "error", "labels")
        given = vars(self).items()
        return {name: value for name, value in given if value is not None or name not in optional}


@dataclass(frozen=True)
class Sent:
    """A message on its way: its id, its entry on `in`, and where its answer will go."""

    id: str
    entry: str
    reply_to: str | None = None


class Forgotten(list[str]):
    """The ids of the examples that were taken out."""

    restored: list[str]  # the ids of those that got an earlier label back


class Merged(int):
    """How many examples the labels had."""

    threshold: float | None  # the merged label's own; None if the model's applies
    problems: "list[Problem]"  # what became of thresholds that differed


class PassedOver(TypedDict):
    """A label or a forget that did not take effect, because something else stands."""

    id: str
    reason: str  # erased, decided, machine, later or not_kept
    message: str


class LearnedIds(list[str]):
    """The ids of the examples, in order."""

    passed_over: list[PassedOver]


class ImportReport(TypedDict):
    examples: int
    later_labels: int  # that the replaced model had, and the export lacked
    later_forgets: int
    keep_later: bool  # those were played over it
    not_played: int
    erased: int  # messages of the export that have been erased since
    not_erased: int  # erased messages whose words may be in its counts
    losses: list[str]  # in words; empty if nothing is lost
    problems: list[Problem]  # the same losses
    dry_run: bool


class Summary(TypedDict):
    model: str
    kind: str
    labels: int
    documents: int
    vocabulary: int
    kept_examples: int


class ListedQueue(TypedDict):
    backlog: int
    pending: int
    oldest_waiting_seconds: float
    dead_letters: int
    workers: int


class ListedModel(Summary):
    """One whose head cannot be read has an empty `kind`, sizes of 0, and the cause as a problem."""

    queue: ListedQueue | None  # None if it cannot be read
    estimate: "Estimate | None"  # as it was last stored
    warnings: list[str]
    problems: list[Problem]  # those of `status` for which no text must be scored


class LabelInfo(TypedDict):
    label: str
    documents: int
    words: int
    aliases: list[str]


class Content(TypedDict):
    id: str
    text: str
    fields: dict[str, str]
    attributes: dict[str, list[str]]


class TextPart(TypedDict):
    kind: str  # own, quoted, greeting, signature or notice
    text: str
    may_be_request: bool


Source = Literal["person", "file", "machine"]  # from the highest rank down


class ExampleInfo(Content):
    label: Label
    by: str | None
    time: str  # ISO 8601
    source: Source


class ListedExample(ExampleInfo):
    text_parts: list[TextPart]


class ExamplePage(TypedDict):
    examples: list[ListedExample]
    next: str | None  # pass it as `after`; None at the end
    scanned: int
    found: int  # among those; with a limit of 0, they are only counted


class HistoryEntry(TypedDict):
    label: Label | None  # None where an undo took the example out, or the label was removed
    time: str
    by: str | None
    state: Literal["current", "replaced", "undone", "undo", "passed over"]
    text: str | None  # if the label was given to another text than the present one


class ReviewItem(Content):
    label: Label | None
    confidence: float | None
    time: float
    audit: bool
    version: str  # for `label`, which then refuses if the message has changed


class MessageInfo(ReviewItem):
    """What an id stands for now. If it was never predicted, `label` and `confidence` are None."""

    given: Label | None  # the label that this text has
    by: str | None
    is_machine: bool  # whether that sender is one
    is_waiting: bool  # for a label
    text_parts: list[TextPart]  # none, if the text is just the sender's plain words


class Offered(MessageInfo):
    """Its `label` and `confidence` are those of the model as it is now."""

    probabilities: dict[str, float]


class Reservation(TypedDict):
    messages: list[Offered]  # those that still exist, and then the new ones
    taken: list[str]  # the ids among them that other reviewers hold
    with_others: int  # waiting messages that were passed over for that reason


class NewTopic(TypedDict):
    size: int
    words: list[str]
    label: Label | None  # the model's commonest answer


class Topic(NewTopic):
    ids: list[str]  # the most typical first
    texts: list[str]  # of the first few
    confidence: float | None  # in that label, over the whole group
    is_new: bool  # large, doubtful, and unlike the examples


class GroupReport(TypedDict):
    group: str  # for `undo`
    labelled: int
    skipped: list[str]  # the ids that no longer waited, or were refused


class CorrectReport(TypedDict):
    ids: list[str]  # of the examples that were given the label
    is_relabel: bool  # they had another one


class Suspect(Content):
    label: Label
    by: str | None
    suggested: Label
    confidence: float  # in the suggestion, of a model that has not learned the example
    is_probably_wrong: bool  # so it counts in the totals
    version: str
    text_parts: list[TextPart]


class SuspectSender(TypedDict):
    by: str | None
    suspects: int
    examples: int


class SuspectPair(TypedDict):
    """Of sets, only the labels that differ."""

    label: Label
    suggested: Label
    suspects: int


class Suspects(list[Suspect]):
    """The likeliest wrong first. The totals count only those that are probably wrong."""

    judged: int  # examples
    probably_wrong: int
    senders: list[SuspectSender]
    pairs: list[SuspectPair]


class LabellingReport(TypedDict):
    labels: int  # the latest ones, which the rest is about
    new_labels: int  # names that only those have
    changed: float  # the share of the answers to waiting messages
    stage: Literal["exploring", "improving", "settled"]
    advice: str


class UndoChange(TypedDict):
    id: str
    label: Label
    restored: Label | None  # None if the example is taken out
    text: str  # its start
    by: str | None
    time: str


class UndoReport(TypedDict):
    labels: int  # that were taken back, those already corrected included
    restored: int
    removed: int
    changes: list[UndoChange]  # oldest first
    # With these two, an undo takes what its dry run showed, or else nothing.
    until: str
    version: str
    dry_run: bool


# What an erase or a drop leaves to do on any server but the embedded one.
SERVER_FILES = (
    "the server's files: on it and on each replica, run BGREWRITEAOF, "
    "run BGSAVE if it keeps snapshots, and run SLOWLOG RESET"
)


class EraseReport(TypedDict):
    ids: list[str]
    texts: dict[str, str]  # of a dry run, by id: the words around what was found
    examples: int
    predictions: int
    backlog: int
    entries: dict[str, int]  # by stream
    out_of_reach: list[str]
    problems: list[Problem]  # the same as `out_of_reach`
    version: str  # of a dry run: with it, an erase takes what that showed, or else nothing
    dry_run: bool


class Headline(TypedDict):
    accuracy: float
    log_loss: float
    calibration_error: float


class Comparison(TypedDict):
    train_rows: int
    test_rows: int
    held_out: Literal["latest", "random", "file"]  # which rows those are
    corrections: int  # examples that were not scored, since only wrong answers get a label
    machine_rows: int  # of the scored rows; on them, "accuracy" is only agreement with a machine
    old: Headline
    new: Headline
    gain: float  # in accuracy
    interval: Interval  # of the gain
    is_worse: bool  # clearly


class RebuildReport(TypedDict):
    kind: str
    examples: int
    not_kept: int  # older examples, which the new model will not have
    comparison: Comparison | None  # of a dry run, or of new settings
    back: str | None  # the command that brings the earlier settings back
    dry_run: bool


class SeedReport(TypedDict):
    learned: int
    new: int  # of those; the others replaced an example
    replaced: int
    already_seeded: int
    passed_over: dict[str, int]  # by reason
    skipped: int
    refused: int
    backlog: int  # rows that were put there
    labels: dict[str, int]
    time_column: str | None  # by which the rows were learned oldest first
    files: list[dict[str, Any]]
    read: list[str]  # a line about each file
    warnings: list[str]
    problems: list[Problem]
    hint: str | None


class Trial(Headline):
    kind: str
    alpha: float | None
    stop_words: str | None


class HeldOut(TypedDict):
    """Which rows of a file were scored."""

    rows: Literal["latest", "random"]
    time_column: str | None
    since: str | None  # the time of the first of the latest, as the file has it


class TuneReport(TypedDict):
    train_rows: int
    test_rows: int
    held_out: HeldOut | None  # None with a file to test on
    results: list[Trial]
    best: Trial
    command: str
    read: list[str]
    warnings: list[str]
    problems: list[Problem]


class FrequentWord(TypedDict):
    word: str
    count: int
    likelihood: float


class TellingWord(TypedDict):
    word: str
    field: str | None  # set if it tells most there
    count: int
    other_count: int
    log_ratio: float


class TopWords(TypedDict):
    frequent: list[FrequentWord]
    telling: list[TellingWord]


class DeadLetter(TypedDict):
    id: str
    reason: str
    page_reason: str  # with the remedy as the page says it
    entry: str
    truncated: bool
    fields: dict[str, str]
    foreign: dict[str, Any] | None


class ReplayReport(TypedDict):
    replayed: int
    left: int
    reasons: dict[str, str]  # by the id of each letter that was left
    problems: list[Problem]  # the same reasons, each with its `letter`


Measure = Literal["accuracy", "precision", "exact_match"]  # precision, if the model declines many
Basis = Literal["audit", "stream", "corrections", "chosen", "none"]


class Estimate(TypedDict):
    """The accuracy of the answers that the model gives, as well as it can be told."""

    accuracy: float | None  # under `corrections`, an upper bound: the share that nobody corrected
    interval: Interval | None  # None if it rests on corrections, or on other chosen labels
    basis: Basis
    measure: Measure
    labels: int
    answers: int | None  # under `corrections`: how many answers those labels are about
    is_seeded: bool  # it rests on a file's rows, since no traffic has been judged
    time: str | None  # of the latest label that it rests on, or of the audit's latest message


class TimelinePoint(TypedDict):
    time: str | None
    accuracy: float | None
    interval: Interval
    chosen: bool
    is_upper_bound: bool  # the share of at least 100 answers that nobody corrected


class QualityReport(TypedDict):
    scored: int
    accuracy: float | None
    recent_accuracy: float | None
    declined: float | None
    chosen: float  # the share of the recent labels that came after the answer
    estimate: Estimate
    answered: float | None  # the share of the recent messages, under today's thresholds
    micro_f1: float | None  # of a multi-label model, from the same counts as `labels`
    trend: list[float | None]
    timeline: list[TimelinePoint]
    labels: dict[str, dict[str, float | None]]
    confusions: list[dict[str, Any]]
    threshold: float | None  # in force; None while a target precision lacks the labels
    threshold_basis: Literal["people", "machines"]  # whose labels `thresholds` rests on
    unmet_target: str | None  # why a target precision answers little or nothing, with the remedy
    thresholds: list[dict[str, float]]  # what each would have done for the recent labels


class ThresholdReport(TypedDict):
    labels: int  # the latest examples, each judged by the model without it
    is_fair: bool  # False if they are mostly hard cases that people chose to label
    messages: int  # the recent ones that `answered` rests on; with none, it rests on the labels
    thresholds: list[dict[str, float | None]]


class BurstReport(TypedDict):
    id: int  # for `undo` and `dismiss`
    label: str | None  # None for many relabels to any labels, and for a mapping
    is_mapping: bool  # one sender puts one label in place of another
    by: str | None
    labels: int
    since: str
    until: str
    undo: str  # the commands
    dismiss: str
    warning: str


class MachineReport(TypedDict):
    by: str
    labels: int  # of kept examples, and in force
    agreement: float | None  # with the answers that the model gave
    compared: int
    accuracy: float | None  # wherever a person has labelled the same message
    checked: int
    audit_accuracy: float | None  # on those of them that were drawn at random
    audited: int


class TeacherPoint(TypedDict):
    time: str
    messages: int
    sent: int


class TeacherStatus(TypedDict):
    messages: int  # kept predictions that the teacher has dealt with, or had no need to
    sent: int
    saved: int  # calls, beside one for every message
    missed: int  # messages that were no longer kept when their turn came
    recent_share: float | None  # that is sent
    calls: int  # with those that failed, and those for a backlog
    unanswered: int
    waiting: int
    timeline: list[TeacherPoint]


class TeacherReport(TypedDict):
    """Of one run."""

    calls: int
    labelled: int
    unanswered: dict[str, int]  # by reason
    repeats: int  # messages whose text had its answer already


class Taught(TypedDict):
    """An entry of the stream `taught`."""

    id: str
    label: str | None
    by: str | None
    meta: Any
    labels: NotRequired[list[str]]
    reason: NotRequired[str]


Role = Literal["predict", "label", "admin"]  # Each may do all that those before it may.


class TokenInfo(TypedDict):
    name: str
    role: Role
    models: list[str]  # patterns
    created: str


class Unfinished(TypedDict):
    erasing: int  # ids
    seeding: list[str]  # the names of files


class Status(TypedDict):
    model: str
    exists: bool
    kind: str
    format: int
    documents: int
    vocabulary: int
    labels: dict[str, dict[str, int]]
    kept_examples: int
    backlog: int  # seeded rows that wait for a label
    labelling: LabellingReport | None
    new_topics: list[NewTopic]
    settings: dict[str, Any]
    subject_names: list[str]  # in lower case: what a message may call a subject that `seed` found
    memory: dict[str, int | None]
    queue: dict[str, Any]
    quality: QualityReport
    machines: list[MachineReport]
    teacher: TeacherStatus | None
    bursts: list[BurstReport]
    dismissed_bursts: list[BurstReport]  # called right, and still open to `undo`
    unfinished: Unfinished
    can_be_improved: bool  # by a rebuild
    server: dict[str, Any]
    warnings: list[str]
    problems: list[Problem]
