"""Fields and attributes that no option names: a subject beside the text, and an export's own."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from unicode_segmentation_rs import unicode_words

from bayestream.errors import InvalidInput
from bayestream.files.column_names import plain_name
from bayestream.files.exports import holds_attribute, is_usual_column
from bayestream.files.layout import Layout, column_title
from bayestream.files.options import ReadOptions
from bayestream.model.settings import Settings
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.text.subjects import SUBJECT_WORDS, subject_among, subject_word

_CHARACTERS_COMPARED = 1000
_WORDS_OF_A_HEADLINE = 3  # on average; a person's title or job has fewer
_SHORTEST_TELLING_WORD = 4  # letters
_LEAST_ECHOED = 0.25  # of short titles, the share that have a word of their text

Sample = Sequence[list[str]]


class _RowWords(NamedTuple):
    subject: list[str]
    text: set[str]
    labels: list[set[str]]

    def has_label_in(self, words: set[str]) -> bool:
        return any(label and label <= words for label in self.labels)

    @property
    def is_echoed(self) -> bool:
        telling = (w for w in self.subject if len(w) >= _SHORTEST_TELLING_WORD or not w.isascii())
        return not self.text.isdisjoint(telling)


def _cell(row: list[str], column: int | None) -> str:
    return row[column].strip() if column is not None and column < len(row) else ""


def _filled(sample: Sample, column: int | None) -> list[str]:
    return [cell for row in sample if (cell := _cell(row, column))]


def _words(cell: str) -> list[str]:
    return unicode_words(cell[:_CHARACTERS_COMPARED].casefold().replace("_", " "))


def _row_words(layout: Layout, row: list[str], column: int) -> _RowWords:
    if layout.one_hot:
        flagged = layout.label_among(lambda n: _cell(row, n)) or []
        labels = [each for each in flagged if isinstance(each, str)]
    else:
        labels = re.split("[,;|]", _cell(row, layout.label))
    text = set(_words(_cell(row, layout.text)))
    return _RowWords(_words(_cell(row, column)), text, [set(_words(each)) for each in labels])


def _doubt(layout: Layout, sample: Sample, column: int, name: str) -> Problem | None:
    """Why a column that is named as a subject, and is not empty, seems to be something else."""
    rows = [_row_words(layout, row, column) for row in sample if _cell(row, column)]
    if 2 * len({tuple(row.subject) for row in rows}) <= len(rows):
        return problem("doubtful_subject.repeats", column=name)
    labelled = [row for row in rows if any(row.labels)]
    # The label may be the very thing that the message is about, and then the text has it too.
    leaks = sum(r.has_label_in({*r.subject}) and not r.has_label_in(r.text) for r in labelled)
    if 2 * leaks > len(labelled):
        return problem("doubtful_subject.leaks", column=name)
    length = fmean(sum(map(str.isalpha, row.subject)) for row in rows)
    is_title = subject_word(column_title(layout.header, column)) == "title"
    is_echoed = fmean(row.is_echoed for row in rows) >= _LEAST_ECHOED
    if length < 1 or (is_title and length < _WORDS_OF_A_HEADLINE and not is_echoed):
        return problem("doubtful_subject.unrelated", column=name)
    return None


def _parent(layout: Layout, column: int) -> str:
    return column_title(layout.header, column).rpartition(".")[0]


def _named_as_subjects(layout: Layout, free: dict[int, str], text: int) -> list[int]:
    """The likeliest first. A nested one must be beside the text: `milestone.title` is not."""
    words = {n: subject_word(name) for n, name in free.items()}
    beside = [n for n in free if words[n] and _parent(layout, n) in ("", _parent(layout, text))]
    return sorted(beside, key=lambda n: SUBJECT_WORDS.index(words[n]))


def _find_subject(
    layout: Layout, sample: Sample, options: ReadOptions, free: dict[int, str]
) -> None:
    if layout.text is None:
        return
    for column, name in free.items():
        if options.subject and plain_name(name) == plain_name(options.subject):
            layout.take_subject(options.subject, column)
            return
    is_wanted = bool(options.subject) or "fields" in options.undecided
    notes = []
    for column in _named_as_subjects(layout, free, layout.text):
        if not _filled(sample, column):
            continue
        name = free[column]
        if doubt := _doubt(layout, sample, column, name):
            notes.append(doubt if options.subject else problem("doubtful_subject", cause=doubt))
        elif is_wanted:
            layout.take_subject(options.subject or name, column)
            return
        else:
            layout.unread_subject = name
            return
    if is_wanted:
        layout.notes += notes


def _can_name_a_part(name: str) -> bool:
    try:
        Settings(fields=(name,), multi_label=True)
    except InvalidInput:
        return False
    return True


def _find_exported_parts(layout: Layout, sample: Sample, free: dict[int, str]) -> None:
    """After its usual columns, an export has one for each part that its model declared."""
    labels = set(_filled(sample, layout.label))
    for column, name in free.items():
        cells = _filled(sample, column)
        # Someone who mends labels in a spreadsheet may keep the old ones beside them.
        copies_labels = bool(cells) and labels.issuperset(cells)
        is_repeated = list(free.values()).count(name) > 1
        if is_usual_column(name) or copies_labels or is_repeated:
            continue
        if not _can_name_a_part(name):
            continue
        # The attributes come after the fields, which tells what an empty column is.
        follows_attribute = not layout.found.isdisjoint(layout.attributes)
        is_attribute = all(map(holds_attribute, cells)) if cells else follows_attribute
        (layout.attributes if is_attribute else layout.fields)[name] = column
        layout.found.add(name)
        if not cells:
            layout.undecided.add(name)
    fields = [name for name in layout.fields if name in layout.found]
    if fields == [subject_among(fields)] and _filled(sample, layout.text):
        layout.subject = fields[0]


def add_found_parts(layout: Layout, sample: Sample, options: ReadOptions) -> None:
    """Only from the columns that are left over, so that a guess displaces no text or label."""
    header = layout.header or []
    used = layout.used | {layout.time}
    labels = {plain_name(each.label) for each in options.seeded_by}  # even if not read this time
    free = {n: name.strip() for n, name in enumerate(header) if n not in used}
    free = {n: name for n, name in free.items() if plain_name(name) not in labels}
    if layout.is_export and "multi_label" in options.undecided:
        layout.has_sets = layout.exports_sets
    if layout.is_export and {"fields", "attributes"} <= options.undecided and not options.subject:
        _find_exported_parts(layout, sample, free)
    else:
        _find_subject(layout, sample, options, free)
