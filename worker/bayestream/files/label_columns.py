"""Which columns of a table hold its labels."""

import re
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from unicode_segmentation_rs import unicode_words

from bayestream.files.column_names import (
    LABEL_NAMES,
    NOT_LABEL_NAMES,
    SET_NAMES,
    WEAK_LABEL_NAMES,
    Tiers,
    best_named,
    named,
    plain_name,
    stem,
)
from bayestream.files.columns import Columns
from bayestream.files.found_parts import add_found_parts
from bayestream.files.layout import COLUMNS_SHOWN, NOT_ACCEPTED, Layout, column_title, flag_value
from bayestream.files.options import Labels
from bayestream.files.questions import either
from bayestream.files.time_column import find_time_column
from bayestream.model.seeded_columns import SeededColumns
from bayestream.problems import problem

_LONGEST_REMEMBERED = 100  # characters of a column's name
_TOO_FEW_TO_REPEAT = 6  # rows
_MOST_LABEL_WORDS = 2.5  # on average
_DATE_OR_TIME = re.compile(r"\d[-/.]\w{1,3}[-/.]\d\d|\d:\d\d|\b(?:19|20)\d\d\b")


class LayoutChooser(Columns):
    """Adds the labels, and so gives the whole layout."""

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

    def _either(self, columns: list[int]) -> str:
        return either(column_title(self._header, n) for n in columns[:COLUMNS_SHOWN])

    def _label_by_name(self, found: list[int]) -> int:
        """The best name wins, unless its column is nearly empty or it is only a plural."""
        if not any(map(self._is_usual, found)):
            found = found + self._others_named((*LABEL_NAMES, WEAK_LABEL_NAMES), found)
        elif plain_name(self._names[found[0]]) == "labels":
            found = found + self._others_named(LABEL_NAMES, found, whole=True)
        label = self._one("label", found)
        rivals = self._others_named(LABEL_NAMES, found)
        if rivals and len(found) == 1:
            column = column_title(self._header, label)
            others = self._either(rivals)
            self._notes.append(problem("other_label_column", column=column, others=others))
        return label

    def _nested_labels(self) -> list[int]:
        by_leaf = best_named(self._nested_names, LABEL_NAMES, self._taken)
        return self._label_objects(LABEL_NAMES) or by_leaf

    def _label_of_a_backlog(self) -> int | None:
        """A product or an agent repeats as labels do. Only labels are still being filled in."""
        weak = [n for n in named(self._names, WEAK_LABEL_NAMES) if n not in self._taken]
        begun = [n for n in weak if n < len(self._values) and 0 < len(self._values[n]) < self._rows]
        if found := self._nested_labels() or begun:
            return self._one("label", found)
        if likely := [n for n in self._free() if self._repeats(n) and self._looks_like_labels(n)]:
            self._notes.append(
                problem("other_label_column.none_taken", others=self._either(likely))
            )
        return None

    def _label_objects(self, tiers: Tiers) -> list[int]:
        """The names inside any objects that are themselves called labels, or the like."""
        parents = [
            name if n in self._nested and "." not in name else ""
            for n, name in enumerate(self._header or [])
        ]
        found = best_named(parents, tiers, self._taken, only_whole=True)
        return [name for n in found if (name := self._name_inside(n)) is not None]

    def _named_inside(self, tiers: Tiers) -> list[int]:
        """Nested columns that are named as labels. They outrank counters and flags beside them."""
        found = best_named(self._nested_names, tiers, self._taken, only_whole=True)
        in_groups = {n for _, group in self._flag_groups() for n in group}
        return self._label_objects(tiers) or [n for n in found if n not in in_groups]

    def _choose_label(self) -> int | None:
        if found := best_named(self._names, LABEL_NAMES, self._taken):
            return self._label_by_name(found)
        if self._options.labels is Labels.IF_NAMED:
            return self._label_of_a_backlog()
        free, nested = self._free(), self._free(nested=True)
        likely = list(filter(self._repeats, free))
        weakly_named = set(named(self._names, WEAK_LABEL_NAMES))
        is_alone = len(free) == 1 and not nested and not self._is_prose(free[0])
        if is_alone and (free[0] in weakly_named or self._rows < _TOO_FEW_TO_REPEAT):
            likely = free
        if found := self._nested_labels():
            return self._one("label", found + [n for n in likely if len(set(self._values[n])) > 1])
        is_beside_tags = self._have_lists(free) and weakly_named.isdisjoint(likely)
        if len(likely) == 1 and (is_beside_tags or not self._looks_like_labels(likely[0])):
            if not self._options.needs_labels:
                return None
            return self._one("label", [], free + nested)
        if not likely and not self._options.needs_labels:
            return None
        varied = (n for n in nested if self._repeats(n) and len(set(self._values[n])) > 1)
        plausible = (n for n in varied if not self._counts_things(self._parent_of(n)))
        return self._one("label", likely or plausible, free + nested)

    def _flag_groups(self) -> list[tuple[str, dict[int, str]]]:
        """The 0/1 columns, each with its name, by the object that holds them."""
        groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for column, name in enumerate((self._header or [])[: len(self._values)]):
            # Most are enough, or one bad cell would cost a whole label.
            flags = sum(flag_value(each) in (0, 1) for each in self._values[column])
            # In a sheet of crosses, a rare label's column may be blank so far.
            least = 0 if self._options.multi_label and name.strip() else 1
            if column not in self._taken and 4 * flags >= 3 * max(len(self._values[column]), least):
                if column in self._nested:
                    parent, _, leaf = name.partition(".")
                    groups[parent][column] = leaf.strip()
                else:
                    groups[""][column] = name.strip()
        # A column that was given may be the object that holds them.
        given = None if self._label is None else column_title(self._header, self._label)
        return [
            (parent, group)
            for parent, group in groups.items()
            if sum(bool(self._values[n]) for n in group) > 1
            if given == parent or (given is None and not self._counts_things(parent))
        ]

    def _parent_of(self, column: int) -> str:
        return column_title(self._header, column).partition(".")[0]

    def _counts_things(self, parent: str) -> bool:
        """Whether an object holds counters, of which the small ones only look like flags."""
        names = enumerate((self._header or [])[: len(self._values)])
        inside = [n for n, name in names if n in self._nested and name.startswith(parent + ".")]
        are_numbers = bool(inside) and all(map(self._holds_numbers, inside))
        return are_numbers and any(
            flag_value(v) not in (0, 1) for n in inside for v in self._values[n]
        )

    def _flags_set(self, group: Iterable[int]) -> list[int]:
        """By row."""
        return [sum(flag_value(row[n]) == 1 for n in group if n < len(row)) for row in self._sample]

    def _one_hot(self) -> dict[int, str]:
        """A group of 0/1 columns, of which each row has one set, or in a few rows none."""
        for _, group in self._flag_groups():
            counts = self._flags_set(group)
            if max(counts) == 1 and 2 * sum(counts) > len(counts):
                return group
            if max(counts) > 1:
                self._sign_of_sets = problem("sign_of_sets.flags", columns=list(group.values())[:5])
        return {}

    def _choose_only_label(self) -> int | None:
        """Of numbered columns that share their labels, the first would lose the others'."""
        label = self._choose_label()
        if label is None or label >= len(self._values) or self.has_asked:
            return label
        alike = [
            n
            for n, values in enumerate(self._values)
            if n not in self._taken and self._numbered_alike([label, n])
            if not set(values).isdisjoint(self._values[label])
        ]
        return self._one("label", [label, *alike])

    def _choose_labels(self) -> tuple[int | None, dict[int, str]]:
        """For sets: a column, which others may repeat, or else 0/1 columns."""
        if self._label is not None:
            return self._label, {}
        stems = list(map(stem, self._names))
        groups = self._flag_groups()
        found = best_named(stems, SET_NAMES, self._taken, only_whole=bool(groups))
        if self._numbered_alike(found):
            self._repeated[found[0]] = found[1:]
            return found[0], {}
        if found:
            return self._one("label", found), {}
        if best_named(self._names, LABEL_NAMES, self._taken, only_whole=True):
            return self._choose_label(), {}
        if found := self._named_inside(SET_NAMES):
            return self._one("label", found), {}
        if not groups or self._named_inside(LABEL_NAMES):
            return self._choose_label(), {}
        parent, group = max(groups, key=lambda each: len(each[1]))
        # An object is read whole, since later rows may bring other names.
        return ((self._header or []).index(parent), {}) if parent else (None, group)

    def _acceptance_column(self) -> int | None:
        for column in named(self._names[: len(self._values)], {"answer"}, whole=True):
            values = set(map(plain_name, self._values[column]))
            if column not in self._taken and values <= {"accept", *NOT_ACCEPTED}:
                self._taken.add(column)
                return column
        return None

    def _to_remember(self, label: int | None) -> SeededColumns:
        """An export needs no options, and a table with no header has no names."""
        if self._is_export or not self._header:
            return SeededColumns()
        if self._label is not None:
            label = self._label
        elif label in self._repeated:  # One name would not find `tag 1` and `tag 2` again.
            label = None
        names = {}
        for role, column in (("text", self.text), ("label", label), ("id", self._id)):
            if column is None or column >= len(self._header):
                continue
            name = self._header[column].strip()
            if role == "label" and name in map(str.strip, self._header[:column]):
                continue  # The name would find the earlier column.
            if name and name.isprintable() and len(name) <= _LONGEST_REMEMBERED:
                names[role] = name
        return SeededColumns(**names, chosen=tuple(sorted(self._chosen & names.keys())))

    def _label_columns(self) -> tuple[int | None, dict[int, str]]:
        """The column of the labels, or else the 0/1 columns that stand for them."""
        if not self._options.reads_labels:
            return None, {}
        if self._options.multi_label:
            return self._choose_labels()
        by_name = best_named(self._names, LABEL_NAMES, self._taken, only_whole=True)
        is_named = bool(by_name or self._named_inside(LABEL_NAMES))
        one_hot = {} if is_named and self._label is None else self._one_hot()
        if one_hot:
            return None, one_hot
        label = self._choose_only_label() if self._label is None else self._label
        return label, {}

    def layout(self, start: int) -> Layout:
        acceptance = self._acceptance_column() if self._options.reads_labels else None
        label, one_hot = self._label_columns()
        layout = Layout(
            header=self._header,
            start=start,
            width=self._width,
            text=self.text,
            label=label,
            id=self._id,
            fields=self._fields,
            attributes=self._attributes,
            is_export=self._is_export,
            notes=self._notes,
            one_hot=one_hot,
            repeats=self._repeated,
            further_labels=self._further_labels,
            acceptance=acceptance,
            seeded_by=self._to_remember(label),
            remembered=self._remembered,
            given=self._given_columns,
            time=self._time,
        )
        add_found_parts(layout, self._sample, self._options)
        if self._options.reads_times and layout.time is None:
            layout.time = find_time_column(layout, self._sample)
        return layout

    def would_be_data(self) -> bool | None:
        """Whether the header looks like one more row, or like names. None if it is unclear."""
        cells, text = self._header or [], self.text
        others = [n for n in self._usual if n != text and n < len(cells)]
        if any(cells[column].strip() in self._values[column] for column in others):
            return True
        if text is None or text >= len(cells):
            return None
        is_one_word = len(unicode_words(cells[text])) == 1
        return False if is_one_word and self._is_prose(text) else None
