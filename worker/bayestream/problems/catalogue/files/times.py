"""The times of rows, and why they cannot put the rows in order."""

from bayestream.problems.templates import Wording

WORDINGS = {
    "shuffled_rows": Wording(
        "the rows to score were drawn at random, so the figures are likely too high if your "
        "messages change over time. The latest could not be held out, because {cause}"
    ),
    "shuffled_rows.by_seed": Wording("the rows were not learned oldest first, because {cause}"),
    "undated_rows": Wording(
        "took {count:counted row} with no readable date in {column!r} to be the oldest"
    ),
    "labels_not_in_model.held_out": Wording(
        "the scored rows have {count:counted label} that no learned row has, such as {example!r}, "
        "and those rows count as mistakes"
    ),
    "missing_column.of_times": Wording(
        "there is no column {column!r}. The columns are {columns:listed}",
        cli=". Pass one of them to --time-column, or leave that flag out",
    ),
    # Each of these can go on from "because".
    "no_times": Wording("no column of times was found", cli=": name one with --time-column"),
    "no_times.in_one_file": Wording("{file} has no times"),
    "no_times.named": Wording(
        "{file} has no such column of times", cli=": leave out --time-column"
    ),
    "unreadable_times": Wording(
        "{column!r} has no readable date in {count:,} of {rows:,} rows, such as {cell!r}: "
        "write dates as 2024-06-03 or 2024-06-03 22:41"
    ),
    "unreadable_times.blank": Wording(
        "{column!r} does not say when {count:,} of {rows:,} rows were written"
    ),
    "too_few_labels_to_try.earlier": Wording("the earlier rows have fewer than two labels"),
    "equal_times": Wording("most rows have the same time in {column!r}"),
    "ambiguous_times": Wording(
        "the dates in {column!r} could have the day or the month first: write them as 2024-06-03"
    ),
    "times_follow_labels": Wording(
        "the times in {column!r} largely sort the rows by label, as if each label had been "
        "collected at another time"
    ),
}
