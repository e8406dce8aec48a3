"""Which row is the header, and which columns hold the text, the label and the id."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from unicode_segmentation_rs import unicode_words

from bayestream.errors import InvalidInput
from bayestream.files.options import ReadOptions

Record = tuple[int, list[str]]  # its first line, and its cells

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 1000, 2 * 2**20
_MOST_TITLE_ROWS = 30

# Best first. A name counts by its last word, so `review_text` is a text and `text_id` is not.
_TEXT_NAMES = (
    {"text"},
    {"message", "body", "content", "sentence", "review", "comment", "document", "description"}
    | {"tweet", "utterance", "question", "query", "sms", "msg"},
)
_LABEL_NAMES = ({"label"}, {"class", "category", "target", "intent", "sentiment"})
# These tell a header from data, but could name any column, so the contents must agree.
_WEAK_LABEL_NAMES = {"type", "tag", "topic", "author", "queue", "team", "department", "spam"}
_ID_NAMES = {"id", "index", "uuid", "key", "no", "number"}


class UnclearColumns(InvalidInput):
    pass


def sample_of(records: Iterable[Record]) -> list[Record]:
    sample, size = [], 0
    for record in records:
        if any(map(str.strip, record[1])):
            sample.append(record)
            size += sum(map(len, record[1]))
        if len(sample) == _SAMPLE_RECORDS or (size > _SAMPLE_CHARACTERS and len(sample) > 3):
            break
    return sample


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without trailing empty ones."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def plain_name(name: str) -> str:
    return name.strip().casefold()


def _name_words(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).casefold())
    return words if len(words) <= 2 else []


def _named(header: Sequence[str], names: set[str], whole: bool = False) -> list[int]:
    words = [_name_words(name) for name in header]
    return [
        column
        for column, parts in enumerate(words)
        if parts and not (whole and len(parts) > 1) and {parts[-1], parts[-1][:-1]} & names
        if parts[-1] in names or parts[-1].endswith("s")
    ]


def _best_named(header: Sequence[str], tiers: Sequence[set[str]], taken: set[int]) -> list[int]:
    for whole in (True, False):
        for names in tiers:
            if found := [column for column in _named(header, names, whole) if column not in taken]:
                return found
    return []


def header_score(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the text and label columns these cells would name."""
    plain = set(map(plain_name, cells))

    def names(given: str | None, usual: Sequence[set[str]]) -> bool:
        if given and not given.isdecimal():
            return plain_name(given) in plain
        return bool(_best_named(cells, usual, set()))

    if options.no_header:
        return 0
    has_label = names(options.label_column, (*_LABEL_NAMES, _WEAK_LABEL_NAMES))
    return names(options.text_column, _TEXT_NAMES) + has_label


def best_header_score(sample: Sequence[Record], options: ReadOptions) -> int:
    return max((header_score(cells, options) for _, cells in sample[:_MOST_TITLE_ROWS]), default=0)


@dataclass
class Layout:
    header: list[str] | None
    start: int  # the line of the header, or of the first row
    width: int
    text: int
    label: int | None
    id: int | None

    def describe(self) -> dict[str, str]:
        roles = {"text": self.text, "label": self.label, "id": self.id}
        return {
            role: _title(self.header, column)
            for role, column in roles.items()
            if column is not None
        }


def _title(header: Sequence[str] | None, column: int) -> str:
    name = header[column].strip() if header and column < len(header) else ""
    return name or f"column {column + 1}"


class _Chooser:
    """Chooses by flag, then by name, then by contents, and only where no doubt is left."""

    def __init__(
        self, header: list[str] | None, rows: Sequence[list[str]], options: ReadOptions
    ) -> None:
        self._header, self._options = header, options
        width = max(map(filled_width, [header or [], *rows]))
        self._values = [
            [row[column].strip() for row in rows if column < len(row) and row[column].strip()]
            for column in range(width)
        ]
        self._rows = len(rows)
        self._usual = [n for n, values in enumerate(self._values) if 2 * len(values) > len(rows)]
        self.width = filled_width(header) if header else 0
        self.width = max([self.width, *(column + 1 for column in self._usual)])
        self._taken: set[int] = set()

    def _error(self, problem: str) -> UnclearColumns:
        columns = ", ".join(
            f"{column + 1} {_title(self._header, column)!r}"
            if self._header
            else f"{column + 1} (such as {''.join(self._values[column][:1])[:30]!r})"
            for column in range(min(self.width, 40))
        )
        label = " and --label-column" if self._options.reads_labels else ""
        lines = ", or --label L if each line is a text" if self._options.needs_labels else ""
        return UnclearColumns(
            f"{problem}. The columns are {columns}. "
            f"Pass --text-column{label}, by name or number{lines}."
        )

    def _given(self, given: str | None) -> int | None:
        if given is None:
            return None
        found = [n for n, name in enumerate(self._header or []) if name.strip() == given.strip()]
        found = found or [
            n for n, name in enumerate(self._header or []) if plain_name(name) == plain_name(given)
        ]
        if not found and given.isdecimal() and 0 < int(given) <= len(self._values):
            found = [int(given) - 1]
        if len(found) != 1:
            raise self._error(f"there is {'more than one' if found else 'no'} column {given!r}")
        if found[0] in self._taken:
            raise self._error(f"column {given!r} is given for two purposes")
        self._taken.add(found[0])
        return found[0]

    def _one(self, role: str, candidates: list[int]) -> int:
        if len(candidates) != 1:
            raise self._error(f"cannot tell which column holds the {role}")
        self._taken.add(candidates[0])
        return candidates[0]

    def _by_name(self, role: str, tiers: Sequence[set[str]]) -> int | None:
        found = _best_named(self._header or [], tiers, self._taken)
        return self._one(role, found) if found else None

    def _free(self) -> Iterator[int]:
        ids = _named(self._header or [], _ID_NAMES)
        return (column for column in self._usual if column not in self._taken and column not in ids)

    def _is_prose(self, column: int) -> bool:
        values = self._values[column]
        words = (sum(map(str.isalpha, unicode_words(value[:200]))) for value in values)
        return fmean(words) >= 2 and 2 * len(set(values)) > len(values)

    def _repeats(self, column: int) -> bool:
        values = self._values[column]
        return 3 * len(set(values)) <= 2 * len(values) and max(map(len, values)) <= 256

    def _label_by_contents(self, required: bool) -> int | None:
        free = list(self._free())
        repeating = list(filter(self._repeats, free))
        weakly_named = [n for n in _named(self._header or [], _WEAK_LABEL_NAMES) if n in free]
        if len(free) == 1 and not self._is_prose(free[0]) and (weakly_named or self._rows < 6):
            repeating = free
        return self._one("label", repeating) if repeating or required else None

    def choose(self) -> tuple[int, int | None, int | None]:
        options = self._options
        text, row_id = self._given(options.text_column), self._given(options.id_column)
        label = self._given(options.label_column)
        if text is None:
            text = self._by_name("text", _TEXT_NAMES)
        if label is None and options.reads_labels:
            label = self._by_name("label", _LABEL_NAMES)
        if text is None:
            free = list(self._free())
            text = self._one("text", free if len(free) == 1 else list(filter(self._is_prose, free)))
        if label is None and options.reads_labels:
            label = self._label_by_contents(options.needs_labels)
        return text, label if options.reads_labels else None, row_id

    def would_be_data(self, cells: list[str], text: int) -> bool | None:
        """Whether these cells look like one more row, or like names. None if it is unclear."""
        others = [n for n in self._usual if n != text and n < len(cells)]
        if any(cells[column].strip() in self._values[column] for column in others):
            return True
        if text < len(cells) and len(unicode_words(cells[text])) == 1 and self._is_prose(text):
            return False
        return None


def layout_with_header(
    start: int, header: list[str] | None, rows: Sequence[list[str]], options: ReadOptions
) -> Layout:
    chooser = _Chooser(header, rows, options)
    return Layout(header, start, chooser.width, *chooser.choose())


def find_layout(sample: Sequence[Record], options: ReadOptions) -> Layout:
    """Anything above the first row of the table's usual width is a title."""
    scores = [header_score(cells, options) for _, cells in sample[:_MOST_TITLE_ROWS]]
    filled = [sum(map(bool, map(str.strip, cells))) for _, cells in sample]
    fewest = min(Counter(filled).most_common(1)[0][0], 2)
    named = [n for n, score in enumerate(scores) if score == 2 and filled[n] > 1]
    first = named[0] if named else next(n for n, count in enumerate(filled) if count >= fewest)
    (start, cells), rows = sample[first], [cells for _, cells in sample[first + 1 :]]
    if options.no_header:
        return layout_with_header(sample[0][0], None, [cells for _, cells in sample], options)

    flags = (options.text_column, options.label_column, options.id_column)
    has_header = bool(named) or any(flag and not flag.isdecimal() for flag in flags)
    layout = layout_with_header(start, cells, rows, options)
    if has_header:
        return layout
    is_data = _Chooser(None, rows, options).would_be_data(cells, layout.text) if rows else None
    if is_data:
        return layout_with_header(start, None, [cells, *rows], options)
    # One usual name is thin evidence beside a sentence: `spam` is also a label.
    has_sentence = any(len(unicode_words(cell)) > 2 for cell in cells[layout.text :][:1])
    if is_data is None and (has_sentence or not header_score(cells, options)):
        shown = ", ".join(repr(cell[:30]) for cell in cells[:6])
        raise UnclearColumns(
            f"cannot tell whether line {start} ({shown}) is a header. "
            "Pass --no-header, or name its text column with --text-column."
        )
    return layout
