"""Which columns hold the text, the label, the id, the fields and the attributes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from unicode_segmentation_rs import unicode_words

from bayestream.files.column_names import (
    ID_NAMES,
    LABEL_NAMES,
    NOT_LABEL_NAMES,
    SET_NAMES,
    TEXT_NAMES,
    WEAK_LABEL_NAMES,
    Tiers,
    best_named,
    named,
    plain_name,
    stem,
)
from bayestream.files.exports import ATTRIBUTE, EXPORT_COLUMNS, FIELD, OF_SETS
from bayestream.files.layout import COLUMNS_SHOWN, NOT_ACCEPTED, Layout, column_title, flag_value
from bayestream.files.options import NO_LABELS, Labels, ReadOptions, Unclear
from bayestream.text.limits import ONLY_ONE_LABEL

_TOO_FEW_TO_REPEAT = 6  # rows
_MOST_LABEL_WORDS = 2.5  # on average
_DATE_OR_TIME = re.compile(r"\d[-/.]\w{1,3}[-/.]\d\d|\d:\d\d|\b(?:19|20)\d\d\b")


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without trailing empty ones."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


class Chooser:
    """Chooses by flag, then by name, then by contents, and asks where a doubt is left.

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
        self._sample, self._rows = rows, len(rows)
        self._repeated: dict[int, list[int]] = {}
        self._usual = [n for n in range(width) if self._is_usual(n)]
        self._width = max([filled_width(header or []), *(column + 1 for column in self._usual)])
        self._is_export = tuple(self._names[: len(EXPORT_COLUMNS)]) in (EXPORT_COLUMNS, OF_SETS)
        self._taken: set[int] = set()
        self._notes: list[str] = []
        self._several = ""  # a sign that rows have several labels
        self.has_asked = False

        self._id = self._given(options.id_column)
        self._label = self._given(options.label_column, options.multi_label)
        self.text = self._given(options.text_column)
        self._fields = self._parts(options.fields, FIELD)
        self._attributes = self._parts(options.attributes, ATTRIBUTE)
        if self._is_export and self._id is None and 0 not in self._taken:
            self._id = self._find(EXPORT_COLUMNS[0])
        if self.text is None:
            self.text = self._choose_text()

    def _is_usual(self, column: int) -> bool:
        return 2 * len(self._values[column]) > self._rows

    def _shown(self, column: int) -> str:
        if self._header:
            return f"{column + 1} {column_title(self._header, column)!r}"
        return f"{column + 1} (such as {''.join(self._values[column][:1])[:30]!r})"

    def _refusal(self, problem: str, flags: str = "") -> str:
        columns = ", ".join(map(self._shown, range(min(self._width, COLUMNS_SHOWN))))
        label = " and --label-column" if self._options.reads_labels else ""
        lines = ", or --label L if each line is a text" if self._options.needs_labels else ""
        advice = flags or f"Pass --text-column{label}, by name or number{lines}"
        advice += f". If it has no labels, {NO_LABELS}" * (self._options.needs_labels and not flags)
        return f"{problem}. The columns are {columns}. {advice}."

    def _find(self, given: str, may_repeat: bool = False) -> int:
        found = [n for n, name in enumerate(self._header or []) if name.strip() == given.strip()]
        found = found or [
            n for n, name in enumerate(self._header or []) if plain_name(name) == plain_name(given)
        ]
        if not found and given.isdecimal() and 0 < int(given) <= len(self._values):
            found = [int(given) - 1]
        is_part = given in self._options.fields + self._options.attributes
        flags = "Each --field and --attribute needs a column of its own" if is_part else ""
        # pandas numbers the repeats: Comment.1
        if (is_part or may_repeat) and found and not given.isdecimal():
            again = re.compile(re.escape(plain_name(given)) + r"(\.\d+)?")
            others = [n for n, name in enumerate(self._names) if again.fullmatch(plain_name(name))]
            others = [n for n in others if n != found[0] and n not in self._taken]
            found = found[:1]
            self._repeated |= {found[0]: others} if others else {}
            self._taken.update(others)
        if len(found) != 1:
            problem = f"there is {'more than one' if found else 'no'} column {given!r}"
            raise Unclear(self._refusal(problem, flags))
        if found[0] in self._taken:
            raise Unclear(self._refusal(f"column {given!r} is given for two purposes", flags))
        self._taken.add(found[0])
        return found[0]

    def _parts(self, declared: Sequence[str], mark: str) -> dict[str, int]:
        """An export marks the columns of parts that its model did not declare."""
        marked = [name for name in self._names if self._is_export and name.startswith(mark)]
        columns = {name.removeprefix(mark): self._names.index(name) for name in marked}
        self._taken.update(columns.values())
        return columns | {name: self._find(name) for name in declared if name not in columns}

    def _given(self, given: str | None, may_repeat: bool = False) -> int | None:
        return None if given is None else self._find(given, may_repeat)

    def _one(self, role: str, candidates: Iterable[int], otherwise: Sequence[int] = ()) -> int:
        """`otherwise` is offered if there is no candidate, but never taken unasked."""
        columns = sorted(set(candidates))
        if len(columns) != 1:
            likely = " or ".join(map(self._shown, columns[:COLUMNS_SHOWN]))
            problem = f"cannot tell which column holds the {role}{': ' * bool(likely)}{likely}"
            doubt = f"No column looks like the {role}. " * (not columns)
            if role == "label" and (self._numbered_alike(columns) or self._have_lists(columns)):
                self._several = "rows have several labels"
            if self._several:
                hint = f"{self._several}, and {ONLY_ONE_LABEL}"
                problem, doubt = f"{problem}; {hint}", f"{doubt}It seems that {hint}. "
            if not (columns := columns or list(otherwise)):
                raise Unclear(self._refusal(problem))
            titles = [column_title(self._header, n) for n in columns]
            if not self._header or len(set(titles)) < len(titles):
                titles = list(map(self._shown, columns))
            question = f"{doubt}Which column holds the {role}?"
            columns = [columns[self._options.choose(question, titles, self._refusal(problem))]]
            self.has_asked = True
        self._taken.add(columns[0])
        return columns[0]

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

    def _repeats(self, column: int) -> bool:
        values = self._values[column]
        return 3 * len(set(values)) <= 2 * len(values) and max(map(len, values)) <= 256

    def _looks_like_labels(self, column: int) -> bool:
        """Dates, a status and stock subjects repeat as well."""
        values = set(self._values[column])
        is_varied = len(values) > 1 or self._rows < _TOO_FEW_TO_REPEAT
        if column in named(self._names, WEAK_LABEL_NAMES):
            return True
        return (
            is_varied
            and column not in named(self._names, NOT_LABEL_NAMES)
            and not all(map(_DATE_OR_TIME.search, values))
            and fmean(len(value.split()) for value in values) <= _MOST_LABEL_WORDS
        )

    def _others_named(self, tiers: Tiers, found: Sequence[int], whole: bool = False) -> list[int]:
        names = set().union(*tiers)
        columns = named(self._names, names, whole) + named(self._nested_names, names, whole)
        return [n for n in columns if n not in (*found, *self._taken) and self._is_usual(n)]

    def _choose_text(self) -> int | None:
        # Beside declared fields, only a plain name such as `text` or `body` is one more text.
        found = best_named(self._names, TEXT_NAMES, self._taken, only_whole=bool(self._fields))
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

    def _label_by_name(self, found: list[int]) -> int:
        """The best name wins, unless its column is nearly empty or it is only a plural."""
        if not any(map(self._is_usual, found)):
            found = found + self._others_named((*LABEL_NAMES, WEAK_LABEL_NAMES), found)
        elif plain_name(self._names[found[0]]) == "labels":
            found = found + self._others_named(LABEL_NAMES, found, whole=True)
        label = self._one("label", found)
        rivals = self._others_named(LABEL_NAMES, found)
        if rivals and len(found) == 1:
            others = " or ".join(
                repr(column_title(self._header, n)) for n in rivals[:COLUMNS_SHOWN]
            )
            self._notes.append(
                f"the labels are from {column_title(self._header, label)!r}, not {others}: "
                "--label-column chooses"
            )
        return label

    def _label_of_a_backlog(self) -> int | None:
        """A product or an agent repeats as labels do. Only labels are still being filled in."""
        weak = [n for n in named(self._names, WEAK_LABEL_NAMES) if n not in self._taken]
        begun = [n for n in weak if n < len(self._values) and 0 < len(self._values[n]) < self._rows]
        if found := best_named(self._nested_names, LABEL_NAMES, self._taken) or begun:
            return self._one("label", found)
        if likely := [n for n in self._free() if self._repeats(n) and self._looks_like_labels(n)]:
            names = " or ".join(repr(column_title(self._header, n)) for n in likely[:COLUMNS_SHOWN])
            self._notes.append(f"took no labels from {names}: --label-column chooses")
        return None

    def _choose_label(self) -> int | None:
        if found := best_named(self._names, LABEL_NAMES, self._taken):
            return self._label_by_name(found)
        if self._options.labels is Labels.IF_NAMED:
            return self._label_of_a_backlog()
        free, nested = self._free(), self._free(nested=True)
        likely = list(filter(self._repeats, free))
        is_weakly_named = any(n in free for n in named(self._names, WEAK_LABEL_NAMES))
        is_alone = len(free) == 1 and not nested and not self._is_prose(free[0])
        if is_alone and (is_weakly_named or self._rows < _TOO_FEW_TO_REPEAT):
            likely = free
        if found := best_named(self._nested_names, LABEL_NAMES, self._taken):
            return self._one("label", found + [n for n in likely if len(set(self._values[n])) > 1])
        if len(likely) == 1 and not self._looks_like_labels(likely[0]):
            if not self._options.needs_labels:
                return None
            return self._one("label", [], free + nested)
        if not likely and not self._options.needs_labels:
            return None
        varied = (n for n in nested if self._repeats(n) and len(set(self._values[n])) > 1)
        return self._one("label", likely or varied, free + nested)

    def _flag_groups(self) -> list[tuple[str, dict[int, str]]]:
        """The 0/1 columns, each with its name, by the object that holds them."""
        groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for column, name in enumerate((self._header or [])[: len(self._values)]):
            # Most are enough, or one bad cell would cost a whole label.
            flags = sum(flag_value(each) in (0, 1) for each in self._values[column])
            # In a sheet of crosses, a rare label's column may be blank so far.
            least = 0 if self._options.multi_label and name.strip() else 1
            if column not in self._taken and 4 * flags >= 3 * max(len(self._values[column]), least):
                parent, _, leaf = name.partition(".") if column in self._nested else ("", "", name)
                groups[parent][column] = leaf.strip()
        # A column that was given may be the object that holds them.
        given = None if self._label is None else column_title(self._header, self._label)
        return [
            (parent, group)
            for parent, group in groups.items()
            if sum(bool(self._values[n]) for n in group) > 1 and given in (None, parent)
        ]

    def _flags_set(self, group: Iterable[int]) -> list[int]:
        """By row."""
        return [sum(flag_value(row[n]) == 1 for n in group if n < len(row)) for row in self._sample]

    def _one_hot(self) -> dict[int, str]:
        """A group of 0/1 columns, of which each row has one set, or in a few rows none."""
        for _, group in self._flag_groups():
            if max(counts := self._flags_set(group)) == 1 and 2 * sum(counts) > len(counts):
                return group
            if max(counts) > 1:
                self._several = f"rows have several of {', '.join([*group.values()][:5])} set"
        return {}

    def _numbered_alike(self, columns: Sequence[int]) -> bool:
        stems = [plain_name(stem(name)) for n, name in enumerate(self._names) if n in columns]
        return len(stems) == len(columns) > 1 and len(set(stems)) == 1 and all(stems)

    def _have_lists(self, columns: Sequence[int]) -> bool:
        tags = {*columns} & {*named(self._names[: len(self._values)], *SET_NAMES)}
        return any({*",;"} & {*cell} for column in tags for cell in self._values[column])

    def _choose_only_label(self) -> int | None:
        """Of numbered columns that share their labels, the first would lose the others'."""
        if (label := self._choose_label()) is None or label >= len(self._values) or self.has_asked:
            return label
        alike = [
            n
            for n, values in enumerate(self._values)
            if n not in self._taken and self._numbered_alike([label, n])
            if {*values} & {*self._values[label]}
        ]
        return self._one("label", [label, *alike])

    def _choose_labels(self) -> tuple[int | None, dict[int, str]]:
        """For sets: a column, which others may repeat, or else 0/1 columns."""
        if self._label is not None:
            return self._label, {}
        stems, groups = list(map(stem, self._names)), self._flag_groups()
        found = best_named(stems, SET_NAMES, self._taken, only_whole=bool(groups))
        if self._numbered_alike(found):
            self._repeated[found[0]] = found[1:]
            return found[0], {}
        if found:
            return self._one("label", found), {}
        if not groups or best_named(self._names, LABEL_NAMES, self._taken, only_whole=True):
            return self._choose_label(), {}
        parent, group = max(groups, key=lambda each: len(each[1]))
        # An object is read whole, since later rows may bring other names.
        return ((self._header or []).index(parent), {}) if parent else (None, group)

    def _verdict(self) -> int | None:
        for column in named(self._names[: len(self._values)], {"answer"}, whole=True):
            values = set(map(plain_name, self._values[column]))
            if column not in self._taken and values <= {"accept", *NOT_ACCEPTED}:
                self._taken.add(column)
                return column
        return None

    def layout(self, start: int) -> Layout:
        label, one_hot = None, dict[int, str]()
        verdict = self._verdict() if self._options.reads_labels else None
        if self._options.reads_labels and self._options.multi_label:
            label, one_hot = self._choose_labels()
        elif self._options.reads_labels:
            is_named = best_named(self._names, LABEL_NAMES, self._taken, only_whole=True)
            one_hot = {} if is_named and self._label is None else self._one_hot()
            if not one_hot:
                label = self._choose_only_label() if self._label is None else self._label
        return Layout(
            self._header,
            start,
            self._width,
            self.text,
            label,
            self._id,
            self._fields,
            self._attributes,
            self._is_export,
            self._notes,
            one_hot,
            self._repeated,
            verdict,
        )

    def would_be_data(self) -> bool | None:
        """Whether the header looks like one more row, or like names. None if it is unclear."""
        cells, text = self._header or [], self.text
        others = [n for n in self._usual if n != text and n < len(cells)]
        if any(cells[column].strip() in self._values[column] for column in others):
            return True
        is_one_word = text is not None and len(unicode_words("".join(cells[text:][:1]))) == 1
        return False if text is not None and is_one_word and self._is_prose(text) else None
