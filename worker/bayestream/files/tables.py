"""From a table's records to rows."""

from collections.abc import Iterable, Iterator, Sequence

from bayestream.files.columns import Layout, Record
from bayestream.files.options import Findings, RawRow


def table_rows(
    sample: Sequence[Record], records: Iterable[Record], layout: Layout, findings: Findings
) -> Iterator[RawRow]:
    findings.columns = layout.describe()
    for line, _ in sample:
        if line < layout.start:
            findings.skipped.add("above the table", line)
    header = layout.header
    columns = (layout.text, layout.label, layout.id)
    for line, cells in records:
        if line < layout.start + (header is not None) or not any(map(str.strip, cells)):
            continue
        if header and cells == header and len(header) > 1:
            findings.skipped.add("repeating the header", line)
            continue
        text, label, row_id = (
            cells[column] if column is not None and column < len(cells) else None
            for column in columns
        )
        yield line, text, label, row_id
