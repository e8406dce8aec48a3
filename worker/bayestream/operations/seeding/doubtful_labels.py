"""Signs that a file's column of labels is not filled in yet, or is the wrong column."""

from collections.abc import Iterator, Mapping, Sequence

from bayestream.files.column_names import LABEL_NAMES, best_named, plain_name
from bayestream.files.findings import Findings
from bayestream.files.questions import Ask, Unclear, choose, confirm
from bayestream.operations.seeding.planning import RunFile
from bayestream.operations.seeding.spool import LabelledRows
from bayestream.problems import problem
from bayestream.store import seeded
from bayestream.store.head import Head
from bayestream.store.seeded import Names
from bayestream.store.store import Store
from bayestream.text.tags import Named, names_in

_MANY_ROWS = 10  # Fewer may well be a quiet day's export, or a few corrections.
_FEWEST_UNIQUE = 20
_NEARLY_ALL = 0.9
_NO_LABELS = ()


class LabelDoubts:
    def __init__(
        self, store: Store, head: Head, rows: LabelledRows, spelled: Mapping[str, str], ask: Ask
    ) -> None:
        """`spelled` has each label of the run's files, with the one that it stands for."""
        self._store, self._head, self._rows, self._ask = store, head, rows, ask
        held = head.spellings().held
        self._new_labels = {label for label, name in spelled.items() if name not in held}
        self._has_any_label = bool(spelled or head.state.labels())

    def confirm(self, files: Sequence[RunFile], findings: Sequence[Findings]) -> None:
        for file in files:
            found = findings[file.number]
            if file.contents.has_examples or not found.has_label_cells:
                continue
            if not found.labels:
                self._confirm_blank(file, found)
            elif column := found.columns.get("label"):
                self._confirm_unique(found, column)
                self._confirm_other_column(file, found, column)

    def _with_earlier(self, file: RunFile) -> Iterator[tuple[Named, Names | None]]:
        """Each row's label, beside the one that files last gave it."""
        for rows in self._rows.by_key([file.number]):
            for key, examples in seeded.rows(self._store, rows).items():
                said = (each[-1].label for each in examples.values() if not each[-1].is_undone)
                earlier = next(said, None)
                yield from ((row.label, earlier) for row in rows[key])

    def _confirm_blank(self, file: RunFile, found: Findings) -> None:
        """A blank cell says that no label applies. A blank column says that nobody has looked."""
        new = losing = 0
        for _, earlier in self._with_earlier(file):
            if earlier is None:
                new += 1
            elif earlier != _NO_LABELS:
                losing += 1
        if new + losing < (_MANY_ROWS if self._has_any_label else 1):
            return
        key = "blank_labels.cause_with_loss" if losing else "blank_labels.cause"
        cause = problem(key, file=found.name, count=losing)
        question = problem("blank_labels.question", cause=cause)
        refusal = problem("blank_labels", cause=cause)
        if choose(self._ask, question, ("learn that no label applies", "stop"), refusal) != 0:
            raise Unclear(refusal)

    def _confirm_unique(self, found: Findings, column: str) -> None:
        """As ids and subjects are."""
        if best_named([column], LABEL_NAMES):
            return  # It has one example of each of many labels.
        if self._head.settings.multi_label and found.labels.total() > found.labelled:
            return  # Free tags have a long tail.
        once = sum(found.labels[label] == 1 for label in self._new_labels)
        if once >= max(_FEWEST_UNIQUE, _NEARLY_ALL * found.labelled):
            example = next(iter(found.labels))[:40]
            cause = problem("unique_labels.cause", file=found.name, column=column, example=example)
            question = problem("unique_labels.question", cause=cause)
            confirm(self._ask, question, problem("unique_labels", cause=cause))

    def _confirm_other_column(self, file: RunFile, found: Findings, column: str) -> None:
        """Corrections may come in another column too, but they use the model's labels."""
        state = self._head.state
        before = [each.label for each in state.seeded_by if each.label]
        if not before or plain_name(column) in map(plain_name, before) or not self._new_labels:
            return
        known = replaced = 0
        for label, earlier in self._with_earlier(file):
            if earlier:
                known += 1
                replaced += self._new_labels.issuperset(names_in(label))
        is_much = replaced >= _MANY_ROWS or 2 * replaced > state.totals.documents
        if is_much and 2 * replaced > known:
            cause = problem(
                "labels_from_other_column.cause",
                file=found.name,
                column=column,
                before=before[0],
                count=replaced,
            )
            question = problem("labels_from_other_column.question", cause=cause)
            confirm(self._ask, question, problem("labels_from_other_column", cause=cause))
