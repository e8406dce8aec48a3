"""Which columns hold the text, the id, the fields and the attributes, and how to ask."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from unicode_segmentation_rs import unicode_words

from bayestream.files.column_names import (
    ID_NAMES,
    JIRAS_ID,
    LABEL_NAMES,
    SET_NAMES,
    TEXT_NAMES,
    Tiers,
    best_named,
    named,
    plain_name,
    stem,
)
from bayestream.files.exports import (
    ATTRIBUTE,
    EXPORT_COLUMNS,
    FIELD,
    OF_SETS,
    SOURCE,
    SOURCE_OF_LABEL,
    SOURCES,
)
from bayestream.files.layout import COLUMNS_SHOWN, column_title
from bayestream.files.options import ReadOptions
from bayestream.files.questions import Unclear, choose
from bayestream.model.seeded_columns import SeededColumns
from bayestream.problems import joined, problem
from bayestream.results import Problem


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without trailing empty ones."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


class Columns:
    """Chooses by option, then as an earlier seeding did, by name or by contents, or else asks.

    `nested` has the columns that lie inside JSON objects, each with the name that it goes by.
    """

    def __init__(
        self,
        header: list[str] | None,
        rows: Sequence[list[str]],
        options: ReadOptions,
        nested: Mapping[int, str] = {},
    ) -> None:
        self._header, self._options, self._nested = header, options, nested
        self._names = ["" if n in nested else name for n, name in enumerate(header or [])]
        self._nested_names = [nested.get(n, "") for n in range(len(self._names))]
        width = max(map(filled_width, [header or [], *rows]))
        self._values = [
            [row[column].strip() for row in rows if column < len(row) and row[column].strip()]
            for column in range(width)
        ]
        self._sample = rows
        self._rows = len(rows)
        self._repeated: dict[int, list[int]] = {}
        self._further_labels: list[int] = []
        self._usual = [n for n in range(width) if self._is_usual(n)]
        self._width = max([filled_width(header or []), *(column + 1 for column in self._usual)])
        self._is_export = self._has_columns_of_export()
        self._taken: set[int] = set()
        self._notes: list[Problem] = []
        self._sign_of_sets: Problem | None = None
        self.has_asked = False

        given = {"text": options.text_column, "label": options.label_column}
        self._chosen = {role for role, name in given.items() if name is not None}  # by a person
        self._remembered: set[str] = set()

        # An empty name asks for no ids, unless it is that of a column, as pandas's index has.
        is_no_id = options.id_column == "" and "" not in map(plain_name, header or [])
        self._id = None if is_no_id else self._given(options.id_column)
        self._label = (
            None if options.label_column is None else self._find_label(options.label_column)
        )
        if self._label is not None and (inside := self._name_inside(self._label)) is not None:
            self._label = inside
            self._taken.add(inside)
        self.text = self._given(options.text_column)
        self._fields = self._parts(options.fields, FIELD)
        self._attributes = self._parts(options.attributes, ATTRIBUTE)
        self._time = self._given_time(options.time_column)
        self._given_columns = self._columns_of_given() if self._is_export else {}
        if self._is_export and self._id is None and self._taken.isdisjoint(self._called("id")):
            self._id = self._find(EXPORT_COLUMNS[0])
        if options.seeded_by and not self._is_export:
            self._follow(max(options.seeded_by, key=self._how_many_of))
        if options.finds_ids and options.id_column is None and not self._is_export:
            self._take_jiras_ids()
        if self.text is None:
            self.text = self._choose_text()

    def _may_hold_sources(self, column: int) -> bool:
        cells = self._values[column] if column < len(self._values) else []
        return 2 * sum(cell.lower() in SOURCES for cell in cells) >= len(cells)

    def _has_columns_of_export(self) -> bool:
        """With its `source`, it is known however a spreadsheet has spelled and ordered them."""
        if tuple(self._names[: len(EXPORT_COLUMNS)]) in (EXPORT_COLUMNS, OF_SETS):
            return True
        sources = [*self._called(SOURCE_OF_LABEL), *self._called(SOURCE)]
        return any(map(self._may_hold_sources, sources)) and any(
            all(len(self._called(name)) == 1 for name in names)
            for names in (EXPORT_COLUMNS, OF_SETS)
        )

    def _columns_of_given(self) -> dict[str, int]:
        """An earlier release's export has no source, but may have a field of that name."""
        columns = {name: self._called(name)[0] for name in ("by", "time")}
        for column in (*self._called(SOURCE_OF_LABEL), *self._called(SOURCE)):
            if column not in self._taken and self._may_hold_sources(column):
                self._taken.add(column)
                return columns | {SOURCE: column}
        return columns

    def _called(self, name: str) -> list[int]:
        names = enumerate(self._header or [])
        return [n for n, each in names if name and plain_name(each) == plain_name(name)]

    def _how_many_of(self, earlier: SeededColumns) -> int:
        return sum(bool(self._called(name)) for name in earlier.names)

    def _follow(self, earlier: SeededColumns) -> None:
        """Fill the roles that no option has filled as an earlier seeding did."""
        options = self._options
        if self.text is None:
            self.text = self._as_before("text", earlier)
        if self._label is None and options.reads_labels:
            self._label = self._as_before("label", earlier)
        if options.id_column is None:
            self._id = self._as_before("id", earlier)

    def _take_jiras_ids(self) -> None:
        """No person has vouched for them, so they are checked as remembered ones are."""
        found = self._called(JIRAS_ID)
        if len(found) == 1 and found[0] not in self._taken:
            self._id = self._find(JIRAS_ID)
            self._remembered.add("id")

    def _as_before(self, role: str, earlier: SeededColumns) -> int | None:
        name = getattr(earlier, role)
        found = self._called(name)
        is_jiras = self._overflow(found) and found[0] in self._usual
        may_repeat = role == "label" and (self._options.multi_label or is_jiras)
        if not found or self._taken.intersection(found) or (len(found) > 1 and not may_repeat):
            return None
        if role != "id" and not self._still_suits(role, found[0], earlier):
            return None
        self._remembered.add(role)
        if role in earlier.chosen:
            self._chosen.add(role)
        title = column_title(self._header, found[0])
        return self._find_label(title) if role == "label" else self._find(title)

    def _still_suits(self, role: str, column: int, earlier: SeededColumns) -> bool:
        """A person's choice holds against more doubts than the reader's own does."""
        is_chosen = role in earlier.chosen
        rivals = [n for n in self._called(role) if n != column and n not in self._taken]
        is_same_sort = all(self._called(name) for name in (earlier.text, earlier.label) if name)
        if rivals and not (is_chosen and is_same_sort):
            return False
        if column in self._usual:
            return True
        if role == "label" and not self._options.needs_labels:  # They may be yet to come.
            return is_chosen or not self._others_named(LABEL_NAMES, [column])
        # A column of objects has no cells of its own.
        is_filled = column < len(self._values) and bool(self._values[column])
        return is_chosen and (is_filled or column in self._nested)

    def _is_usual(self, column: int) -> bool:
        return 2 * len(self._values[column]) > self._rows

    def _shown(self, column: int) -> str:
        if self._header:
            return f"{column + 1} {column_title(self._header, column)!r}"
        values = self._values[column]
        example = values[0][:30] if values else ""
        return f"{column + 1} (such as {example!r})"

    def _refusal(self, cause: Problem, given: str | None = None) -> Problem:
        """If the cause is a name that was `given`, the advice is about its option."""
        options = self._options
        columns = [self._shown(n) for n in range(min(self._width, COLUMNS_SHOWN))]
        text, label, row_id = (
            given is not None and given == name
            for name in (options.text_column, options.label_column, options.id_column)
        )
        if given in options.fields + options.attributes:
            advice = problem("column_advice.parts", columns=columns)
        elif row_id:
            advice = problem("column_advice.id", columns=columns)
        elif label and not text:
            advice = problem("column_advice.label", columns=columns)
        elif (text and not label) or not options.reads_labels:
            advice = problem("column_advice.text", columns=columns)
        elif options.needs_labels:
            advice = problem("column_advice.needs_labels", columns=columns)
        else:
            advice = problem("column_advice.text_and_label", columns=columns)
        return joined(". ", [cause, advice])

    def _matching(self, given: str) -> list[int]:
        """By name as it is written, or else in any case, or else by number."""
        header = list(enumerate(self._header or []))
        if found := [n for n, name in header if name.strip() == given.strip()]:
            return found
        if found := [n for n, name in header if plain_name(name) == plain_name(given)]:
            return found
        return [int(given) - 1] if given.isdecimal() and 0 < int(given) <= len(self._values) else []

    def _take_repeats(self, given: str, first: int) -> None:
        again = re.compile(re.escape(plain_name(given)) + r"(\.\d+)?")  # pandas writes Comment.1
        alike = [n for n, name in enumerate(self._names) if again.fullmatch(plain_name(name))]
        if others := [n for n in alike if n != first and n not in self._taken]:
            self._repeated[first] = others
            self._taken.update(others)

    def _find(self, given: str, may_repeat: bool = False) -> int:
        found = self._matching(given)
        is_part = given in self._options.fields + self._options.attributes
        if (is_part or may_repeat) and found and not given.isdecimal():
            found = found[:1]
            self._take_repeats(given, found[0])
        if len(found) != 1:
            cause = problem("repeated_column" if found else "missing_column", column=given)
            raise Unclear(self._refusal(cause, given))
        if found[0] in self._taken:
            raise Unclear(self._refusal(problem("column_used_twice", column=given), given))
        self._taken.add(found[0])
        return found[0]

    def _parts(self, declared: Sequence[str], mark: str) -> dict[str, int]:
        """An export marks the columns of parts that its model did not declare."""
        marked = [name for name in self._names if self._is_export and name.startswith(mark)]
        columns = {name.removeprefix(mark): self._names.index(name) for name in marked}
        self._taken.update(columns.values())
        return columns | {name: self._find(name) for name in declared if name not in columns}

    def _given(self, given: str | None) -> int | None:
        return None if given is None else self._find(given)

    def _given_time(self, given: str | None) -> int | None:
        if given is not None and not self._matching(given):
            columns = [self._shown(n) for n in range(min(self._width, COLUMNS_SHOWN))]
            raise Unclear(problem("missing_column.of_times", column=given, columns=columns))
        return self._given(given)

    def _overflow(self, columns: Sequence[int]) -> bool:
        """Whether the later ones only hold some rows' further labels, as Jira writes them."""
        if len(columns) < 2 or len({column_title(self._header, n) for n in columns}) > 1:
            return False
        if any(n in self._usual for n in columns[1:]):
            return False
        for row in self._sample:
            first, *later = (n < len(row) and bool(row[n].strip()) for n in columns)
            if any(later) and not first:
                return False
        return True

    def _find_label(self, given: str) -> int:
        """Of a name that repeats, a model of sets reads every column, and another the first."""
        found = self._matching(given)
        if self._options.multi_label or not self._overflow(found) or found[0] in self._taken:
            return self._find(given, may_repeat=self._options.multi_label)
        self._taken.update(found)
        if self._options.reads_labels:
            self._further_labels = found[1:]
            self._notes.append(problem("further_label_columns", column=given))
        return found[0]

    def _name_inside(self, column: int) -> int | None:
        """A column of objects, such as GitHub's labels, stands for their `name`."""
        if column not in self._nested:
            return None
        paths = list(map(plain_name, self._header or []))
        inside = re.compile(re.escape(paths[column]) + r"(\..+)?\.name")
        found = [n for n in self._nested if inside.fullmatch(paths[n])]
        return min(found, key=lambda n: len(paths[n]), default=None)

    def _one(self, role: str, candidates: Iterable[int], otherwise: Sequence[int] = ()) -> int:
        """`otherwise` is offered if there is no candidate, but never taken unasked."""
        columns = sorted(set(candidates))
        column = columns[0] if len(columns) == 1 else self._ask(role, columns, otherwise)
        self._taken.add(column)
        return column

    def _ask(self, role: str, likely: Sequence[int], otherwise: Sequence[int]) -> int:
        offered = likely or otherwise
        if role == "label" and (self._numbered_alike(likely) or self._have_lists(offered)):
            self._sign_of_sets = problem("sign_of_sets")
        question = []
        if likely:
            shown = " or ".join(map(self._shown, likely[:COLUMNS_SHOWN]))
            cause = problem("unclear_column", role=role, likely=shown)
        else:
            cause = problem("unclear_column.none_likely", role=role)
            question.append(problem("unclear_column.none_likely_question", role=role))
        if sign := self._sign_of_sets:
            cause = joined("; ", [cause, problem("one_label_only.columns", sign=sign)])
            question.append(problem("one_label_only.columns_question", sign=sign))
        question.append(problem("unclear_column.question", role=role))
        if not offered:
            raise Unclear(self._refusal(cause))
        titles = [column_title(self._header, n) for n in offered]
        if not self._header or len(set(titles)) < len(titles):
            titles = list(map(self._shown, offered))
        choice = choose(self._options.ask, joined(" ", question), titles, self._refusal(cause))
        self.has_asked = True
        self._chosen.add(role)
        return offered[choice]

    def _free(self, nested: bool = False) -> list[int]:
        ids = {*named(self._names, ID_NAMES), *named(self._nested_names, ID_NAMES)}
        return [
            column
            for column in self._usual
            if column not in self._taken and column not in ids
            if (column in self._nested) == nested
        ]

    def _is_prose(self, column: int) -> bool:
        values = self._values[column]
        words = (sum(map(str.isalpha, unicode_words(value[:200]))) for value in values)
        return 2 * len(set(values)) > len(values) and fmean(words) >= 2

    def _others_named(self, tiers: Tiers, found: Sequence[int], whole: bool = False) -> list[int]:
        names = set().union(*tiers)
        columns = named(self._names, names, whole) + named(self._nested_names, names, whole)
        return [n for n in columns if n not in (*found, *self._taken) and self._is_usual(n)]

    def _holds_numbers(self, column: int) -> bool:
        values = self._values[column] if column < len(self._values) else []
        return bool(values) and all(map(str.isdecimal, values))

    def _choose_text(self) -> int | None:
        # Beside declared fields, only a plain name such as `text` or `body` is one more text.
        found = best_named(self._names, TEXT_NAMES, self._taken, only_whole=bool(self._fields))
        # Beside a `body`, `comments` may be only a count.
        found = [n for n in found if not self._holds_numbers(n)] or found
        if self._fields:
            return self._one("text", found) if found else None
        if found:
            is_sparse = not any(map(self._is_usual, found))
            rivals = self._others_named(TEXT_NAMES, found) if is_sparse else []
            return self._one("text", found + rivals)
        labels = best_named(self._names, LABEL_NAMES) if self._options.reads_labels else []
        free = [n for n in self._free() if n not in labels or self._label is not None]
        prose = list(filter(self._is_prose, free))
        if found := best_named(self._nested_names, TEXT_NAMES, self._taken):
            return self._one("text", found + prose)
        nested = self._free(nested=True)
        if len(free) == 1 and not nested:
            return self._one("text", free)
        return self._one("text", prose or filter(self._is_prose, nested), free + nested)

    def _numbered_alike(self, columns: Sequence[int]) -> bool:
        stems = [plain_name(stem(name)) for n, name in enumerate(self._names) if n in columns]
        return len(stems) == len(columns) > 1 and len(set(stems)) == 1 and all(stems)

    def _have_lists(self, columns: Sequence[int]) -> bool:
        tags = set(columns).intersection(named(self._names[: len(self._values)], SET_NAMES[0]))
        return any("," in cell or ";" in cell for column in tags for cell in self._values[column])
