"""From a table's records to rows."""

from collections.abc import Iterable, Iterator, Sequence

from bayestream.files.cells import label_in, values_in
from bayestream.files.exports import as_it_was
from bayestream.files.findings import Findings
from bayestream.files.headers import Record
from bayestream.files.layout import Layout
from bayestream.files.options import RawRow
from bayestream.problems import problem

_ABOVE_TABLE = problem("row_above_table")
_REPEATS_HEADER = problem("row_repeats_header")


def table_rows(
    sample: Sequence[Record], records: Iterable[Record], layout: Layout, findings: Findings
) -> Iterator[RawRow]:
    layout.report(findings)
    for line, _ in sample:
        if line < layout.start:
            findings.skipped.add(_ABOVE_TABLE, line)
    header = layout.header
    first_row = layout.start if header is None else layout.start + 1
    # A one-label model's export has each name as it is, even one that looks like a list.
    has_bare_names = layout.is_export and not layout.exports_sets

    def cell(column: int | None) -> str:
        return cells[column] if column is not None and column < len(cells) else ""

    def cells_of(column: int) -> list[str]:
        return list(filter(str.strip, map(cell, [column, *layout.repeats.get(column, ())])))

    for line, cells in records:
        if line < first_row or not any(map(str.strip, cells)):
            continue
        if header and cells == header and len(header) > 1:
            findings.skipped.add(_REPEATS_HEADER, line)
            continue
        if layout.is_export:
            cells = list(map(as_it_was, cells))
        if layout.undecided:
            layout.decide_parts(cell, findings)
        label: object
        if has_bare_names:
            label = [cell(layout.label)] if cell(layout.label) else None
        elif layout.one_hot:
            label = layout.label_among(cell)
        elif layout.label in layout.repeats:
            label = values_in(cells_of(layout.label)) or None
        elif layout.further_labels and not cell(layout.label).strip():
            label = label_in(next(filter(str.strip, map(cell, layout.further_labels)), ""))
        else:
            label = label_in(cell(layout.label))
        row = RawRow(
            line,
            cell(layout.text),
            label,
            cell(layout.id),
            is_rejected=layout.is_rejected(cell),
            time=cell(layout.time),
        )
        if layout.given:
            row = row._replace(given=layout.given_in(cell))
        if layout.fields or layout.attributes:
            row = row._replace(
                fields={name: "\n".join(cells_of(n)) for name, n in layout.fields.items()},
                attributes={name: values_in(cells_of(n)) for name, n in layout.attributes.items()},
            )
        yield row
