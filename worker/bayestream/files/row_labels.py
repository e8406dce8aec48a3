"""From what a row has in the place of its label to one label, or to a set of them."""

import re

from bayestream.errors import InvalidInput
from bayestream.files.cells import list_in, set_in
from bayestream.files.layout import BadFlag
from bayestream.files.options import Findings, Labels, RawRow, ReadOptions
from bayestream.text.limits import ONLY_ONE_LABEL, check_label, check_labels
from bayestream.text.tags import Named, Tags, names_in

_JOINED = re.compile(r"[^\s#;|,+]\s*([#;|,+])\s*[^\s#;|,+]")


def _filled(label: object) -> list[object]:
    values = label if isinstance(label, list) else [label]
    return [
        each for each in values if (each.strip() if isinstance(each, str) else each is not None)
    ]


class RowLabels:
    def __init__(self, options: ReadOptions, findings: Findings) -> None:
        if options.label_separator and not options.multi_label:
            raise InvalidInput(
                f"--label-separator gives a row several labels, and {ONLY_ONE_LABEL}"
            )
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
        if len(labels := dict.fromkeys(map(check_label, filled))) > 1:
            shown = ", ".join(label[:40] for label in list(labels)[:5])
            raise InvalidInput(f"it has several labels ({shown}), and {ONLY_ONE_LABEL}")
        return next(iter(labels), "")

    def _split(self, cell: object) -> list[object]:
        if not isinstance(cell, str):
            return [cell]
        if self._separator == "":
            return [cell] if (values := list_in(cell)) is None else values
        if (members := set_in(cell)) is not None:
            return [*members]
        if self._separator is None and (joined := _JOINED.search(cell)):
            problem = f"{cell[:60]!r} may be one label or several"
            choices = (f"several, with {joined[1]} between them", "one")
            refusal = f"{problem}: pass --label-separator '{joined[1]}', or '' to keep it whole"
            is_whole = self._options.choose(f"{problem}. Which is it?", choices, refusal)
            self._separator = "" if is_whole else joined[1]
        lines = cell.splitlines()
        return [each for line in lines for each in line.split(self._separator or "\n")]

    def _set(self, raw: RawRow) -> Named:
        options, findings = self._options, self._findings
        if options.label:
            return Tags(names_in(options.label))
        is_in_a_cell = findings.has_label_cells
        if filled := _filled(raw.label):
            if bad := next((each for each in filled if isinstance(each, BadFlag)), None):
                raise InvalidInput(
                    f"{bad.column!r} is {bad.cell[:40]!r}, and must be 0, 1 or empty"
                )
            is_whole = isinstance(raw.label, list) or not is_in_a_cell
            return check_labels(filled if is_whole else self._split(filled[0]))
        if raw.label == []:
            return Tags()
        if options.needs_labels and is_in_a_cell:
            findings.mended.add("without a label, as having none", raw.place)
            return Tags()
        return ""
