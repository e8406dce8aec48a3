"""Where a table starts, and whether its first row is a header."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from unicode_segmentation_rs import unicode_words

from bayestream.files.column_names import header_score
from bayestream.files.label_columns import LayoutChooser
from bayestream.files.layout import Layout
from bayestream.files.options import ReadOptions
from bayestream.files.questions import choose
from bayestream.problems import problem

Record = tuple[int, list[str]]  # its first line, and its cells

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 1000, 2 * 2**20
_MOST_TITLE_ROWS = 30


def sample_of(records: Iterable[Record]) -> list[Record]:
    sample = []
    size = 0
    for record in records:
        if any(map(str.strip, record[1])):
            sample.append(record)
            size += sum(map(len, record[1]))
        if len(sample) == _SAMPLE_RECORDS or (size > _SAMPLE_CHARACTERS and len(sample) > 3):
            break
    return sample


def best_header_score(sample: Sequence[Record], options: ReadOptions) -> int:
    return max((header_score(cells, options) for _, cells in sample[:_MOST_TITLE_ROWS]), default=0)


def _is_data(start: int, cells: list[str], chooser: LayoutChooser, options: ReadOptions) -> bool:
    if (is_data := chooser.would_be_data()) is not None:
        return is_data
    # One usual name is thin evidence beside a sentence: `spam` is also a label.
    has_sentence = any(len(unicode_words(cell)) > 2 for cell in cells[chooser.text :][:1])
    if header_score(cells, options) and not has_sentence:
        return False
    shown = [cell[:30] for cell in cells[:6]]
    key = "unclear_header.needs_labels" if options.needs_labels else "unclear_header"
    refusal = problem(key, line=start, cells=shown)
    question = problem("unclear_header.question", line=start, cells=shown)
    return choose(options.ask, question, ("a header", "a row of data"), refusal) == 1


def find_layout(sample: Sequence[Record], options: ReadOptions) -> Layout:
    """Anything above the first row of the table's usual width is a title."""
    if options.no_header:
        return LayoutChooser(None, [cells for _, cells in sample], options).layout(sample[0][0])
    scores = [header_score(cells, options) for _, cells in sample[:_MOST_TITLE_ROWS]]
    filled = [sum(map(bool, map(str.strip, cells))) for _, cells in sample]
    fewest = min(Counter(filled).most_common(1)[0][0], 2)
    named = [n for n, score in enumerate(scores) if score == 2 and filled[n] > 1]
    first = named[0] if named else next(n for n, count in enumerate(filled) if count >= fewest)
    start, cells = sample[first]
    rows = [row for _, row in sample[first + 1 :]]

    chooser = LayoutChooser(cells, rows, options)
    has_header = bool(named) or not all(map(str.isdecimal, options.named_columns))
    if has_header or not _is_data(start, cells, chooser, options):
        return chooser.layout(start)
    if chooser.has_asked and chooser.text is not None:
        options = replace(options, text_column=str(chooser.text + 1))
    return LayoutChooser(None, [cells, *rows], options).layout(start)
