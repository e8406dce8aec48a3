"""From what a row has in the place of its label to one label, or to a set of them."""

import re

from bayestream.errors import InvalidInput
from bayestream.files.cells import list_in, set_in
from bayestream.files.findings import Findings
from bayestream.files.layout import BadFlag
from bayestream.files.options import Labels, RawRow, ReadOptions
from bayestream.files.questions import choose
from bayestream.problems import problem
from bayestream.text.limits import check_label, check_labels
from bayestream.text.tags import Named, Tags, names_in

_JOINED = re.compile(r"[^\s#;|,+]\s*([#;|,+])\s*[^\s#;|,+]")
_AS_HAVING_NONE = problem("row_without_label.as_none")


def _filled(label: object) -> list[object]:
    values = label if isinstance(label, list) else [label]
    return [each for each in values if not _is_blank(each)]


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


class RowLabels:
    def __init__(self, options: ReadOptions, findings: Findings) -> None:
        self._options, self._findings = options, findings
        self._separator = options.label_separator

    def of(self, raw: RawRow) -> Named:
        """Empty if it has none."""
        if self._options.multi_label or self._findings.has_sets:
            found = self._set(raw)
            # In an export that is to be a backlog, nobody has looked at the untagged rows.
            return "" if not len(found) and self._options.labels is Labels.IF_NAMED else found
        given = [*names_in(self._options.label)] if self._options.label else raw.label
        filled = [each for each in _filled(given) if not isinstance(each, BadFlag)]
        labels = dict.fromkeys(map(check_label, filled))
        if len(labels) > 1:
            shown = [label[:40] for label in list(labels)[:5]]
            raise InvalidInput(problem("one_label_only.row", labels=shown))
        return next(iter(labels), "")

    def _split(self, cell: object) -> list[object]:
        if not isinstance(cell, str):
            return [cell]
        if self._separator == "":
            values = list_in(cell)
            return [cell] if values is None else values
        if (members := set_in(cell)) is not None:
            return [*members]
        if self._separator is None and (found := _JOINED.search(cell)):
            self._separator = self._ask_for_separator(cell[:60], found[1])
        lines = cell.splitlines()
        return [each for line in lines for each in line.split(self._separator or "\n")]

    def _ask_for_separator(self, cell: str, separator: str) -> str:
        """Empty if the cell is one label."""
        question = problem("unclear_label_separator.question", cell=cell)
        refusal = problem("unclear_label_separator", cell=cell, separator=separator)
        choices = (f"several, with {separator} between them", "one")
        return separator if choose(self._options.ask, question, choices, refusal) == 0 else ""

    def _set(self, raw: RawRow) -> Named:
        options, findings = self._options, self._findings
        if options.label:
            return Tags(names_in(options.label))
        is_in_a_cell = findings.has_label_cells
        if filled := _filled(raw.label):
            if bad := next((each for each in filled if isinstance(each, BadFlag)), None):
                raise InvalidInput(problem("bad_label_flag", column=bad.column, cell=bad.cell[:40]))
            is_whole = isinstance(raw.label, list) or not is_in_a_cell
            return check_labels(filled if is_whole else self._split(filled[0]))
        if raw.label == []:
            return Tags()
        if options.needs_labels and is_in_a_cell:
            findings.mended.add(_AS_HAVING_NONE, raw.place)
            return Tags()
        return ""
