"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bayestream.errors import InvalidInput
from bayestream.files.columns import filled_width
from bayestream.files.findings import Findings
from bayestream.files.headers import Record, best_header_score, find_layout, sample_of
from bayestream.files.layout import Layout
from bayestream.files.options import RawRow, ReadOptions
from bayestream.files.tables import table_rows
from bayestream.files.text_file import TextFile
from bayestream.problems import problem

_NAMES = {"\t": "tab-separated text", ",": "CSV", ";": "CSV with semicolons"}
_LONGEST_FIELD = 8 * 2**20
_MOST_SUSPECTS = 1000
_RAN_ON = problem("row_ran_on")
_SEEMS_SEVERAL = problem("row_seems_several")


class _BadQuotes(InvalidInput):
    pass


def _records(
    file: TextFile, delimiter: str, quotes: bool, start: int = 1, strict: bool = True
) -> Iterator[Record]:
    csv.field_size_limit(_LONGEST_FIELD)
    reader = csv.reader(
        islice(file.lines(), start - 1, None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=strict,
    )
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise _BadQuotes(
            problem("unclosed_quote", file=file.name, line=line, cause=error)
        ) from None


def _evenness(sample: list[Record]) -> float:
    """The share of rows that have the commonest number of columns, if that is two or more."""
    widths = Counter(filled_width(cells) for _, cells in sample)
    return max((n for width, n in widths.items() if width > 1), default=0) / max(len(sample), 1)


class Delimited:
    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self._file, self._options = file, options
        declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\n?', next(file.lines(), ""), re.IGNORECASE)
        self._first_line = 2 if declared else 1
        given = options.delimiter or (declared and declared[1])
        samples = {delimiter: self._sample(delimiter) for delimiter in given or _NAMES}

        def merit(delimiter: str) -> tuple[bool, float]:
            sample = samples[delimiter]
            wide = [record for record in sample if filled_width(record[1]) > 1]
            return best_header_score(wide, options) == 2, _evenness(sample)

        self._delimiter = max(samples, key=merit)
        self._sampled = samples[self._delimiter]
        self._is_declared = bool(given)
        if not given and self._is_one_column():
            self._delimiter = ","
            self._sampled = samples[","]

    def _sample(self, delimiter: str) -> list[Record]:
        if self._options.quotes is not False:
            with suppress(_BadQuotes):
                strict = delimiter == "\t"
                return sample_of(_records(self._file, delimiter, True, self._first_line, strict))
        return sample_of(_records(self._file, delimiter, False, self._first_line))

    def _is_one_column(self) -> bool:
        """A header with one name, over texts that may hold any delimiter."""
        first = self._sampled[:1]
        return (
            not self._options.needs_labels
            and bool(first)
            and len(first[0][1]) == 1
            and best_header_score(first, self._options) > 0
            and _evenness(self._sampled) < 0.5
        )

    def looks_like_a_table(self) -> bool:
        """For a file that might as well be one text on each line."""
        wide = [record for record in self._sampled if filled_width(record[1]) > 1]
        score = best_header_score(wide[:1], self._options)
        if self._is_declared or score == 2 or (score and self._options.fields):
            return True
        even = _evenness(self._sampled) >= 0.9
        if self._delimiter == "\t" and self._options.label is None:
            return even
        return even and best_header_score(self._sampled[:1], self._options) > 0

    def _has_quoting(self, start: int) -> bool:
        """Tab-separated files often have none; then a quotation mark must not swallow rows."""
        if self._options.quotes is not None or self._delimiter != "\t":
            return self._options.quotes is not False
        try:
            for _ in _records(self._file, "\t", True, start):
                pass
        except _BadQuotes:
            return False
        return True

    def rows(self, findings: Findings) -> Iterator[RawRow]:
        findings.format = _NAMES.get(self._delimiter, "delimited text")
        if not self._sampled:
            return
        layout = find_layout(self._sampled, self._options)
        quotes = self._has_quoting(layout.start)
        if not quotes:
            findings.format += " without quoting"
        records = _records(self._file, self._delimiter, quotes, layout.start)
        suspects: dict[int, set[str]] = {}
        checked = self._checked(records, layout, findings, suspects)
        yield from table_rows(self._sampled, checked, layout, findings)
        for line, labels in suspects.items():
            if not labels <= findings.labels.keys():
                continue
            if self._delimiter == "\t":  # In CSV, quotes are the standard; in TSV, a toss-up.
                raise InvalidInput(problem("unclear_quotes", file=self._file.name, line=line))
            findings.mended.add(_SEEMS_SEVERAL, line)

    def _checked(
        self,
        records: Iterator[Record],
        layout: Layout,
        findings: Findings,
        suspects: dict[int, set[str]],
    ) -> Iterator[Record]:
        last = layout.width - 1
        texts = layout.texts
        for line, cells in records:
            if len(cells) > layout.width and filled_width(cells) > layout.width:
                if texts != [last]:
                    raise InvalidInput(
                        problem(
                            "too_many_cells",
                            file=self._file.name,
                            line=line,
                            count=filled_width(cells),
                            expected=layout.width,
                            delimiter=self._delimiter,
                        )
                    )
                findings.mended.add(_RAN_ON, line)
                cells[last:] = [self._delimiter.join(cells[last : filled_width(cells)])]
            if self._options.quotes is None and len(suspects) < _MOST_SUSPECTS:
                for text in texts:
                    if text < len(cells) and "\n" in cells[text]:
                        self._note_if_merged(line, cells, text, layout, suspects)
            yield line, cells

    def _note_if_merged(
        self, line: int, cells: list[str], text: int, layout: Layout, suspects: dict[int, set[str]]
    ) -> None:
        if layout.label is None:
            return
        lines = [each.split(self._delimiter) for each in self._delimiter.join(cells).split("\n")]
        if all(len(parts) >= layout.width for parts in lines):
            after_text = layout.label > text
            column = layout.label - len(cells) if after_text else layout.label
            suspects[line] = {parts[column].strip() for parts in lines if len(parts) >= len(cells)}
