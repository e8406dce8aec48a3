"""Which columns of a table hold what."""

from bayestream.problems.catalogue.files.labels import BACKLOG_IN_CLI, BACKLOG_ON_PAGE
from bayestream.problems.templates import Wording

_COLUMNS_ARE = "The columns are {columns:listed}. "
_PARTS_IN_CLI = "Each --field and --attribute needs a column of its own."
_PARTS_ON_PAGE = "Each of “More text columns” and “Category columns” needs a column of its own."
_MAY_BE_HEADER = "cannot tell whether line {line} ({cells:quoted}) is a header. "
_HEADER_IN_CLI = "Pass --no-header, or name its text column with --text-column."
_HEADER_ON_PAGE = "Set “First row” to “Is data”, or name its text column in “Text column”."

WORDINGS = {
    # Each of these is followed by one `column_advice`.
    "missing_column": Wording("there is no column {column!r}"),
    "repeated_column": Wording("there is more than one column {column!r}"),
    "column_used_twice": Wording("column {column!r} is given for two purposes"),
    "unclear_column": Wording("cannot tell which column holds the {role}: {likely}"),
    "unclear_column.none_likely": Wording("cannot tell which column holds the {role}"),
    "column_advice.text": Wording(
        _COLUMNS_ARE,
        cli="Pass --text-column, by name or number.",
        page="Fill in “Text column”, by name or number.",
        controls=("text_column",),
    ),
    "column_advice.label": Wording(
        _COLUMNS_ARE,
        cli="Pass --label-column, by name or number.",
        page="Fill in “Label column”, by name or number.",
        controls=("label_column",),
    ),
    "column_advice.id": Wording(
        _COLUMNS_ARE,
        cli="Pass --id-column, by name or number.",
        page="Fill in “Id column”, by name or number.",
        controls=("id_column",),
    ),
    "column_advice.text_and_label": Wording(
        _COLUMNS_ARE,
        cli="Pass --text-column and --label-column, by name or number.",
        page="Fill in “Text column” and “Label column”, by name or number.",
        controls=("text_column", "label_column"),
    ),
    "column_advice.needs_labels": Wording(
        _COLUMNS_ARE,
        cli="Pass --text-column and --label-column, by name or number, or --label L if each line "
        f"is a text. If it has no labels, {BACKLOG_IN_CLI}.",
        page="Fill in “Text column” and “Label column”, by name or number, or “One label for all "
        f"rows” if each line is a text. If it has no labels, {BACKLOG_ON_PAGE}.",
        controls=("text_column", "label_column", "label", "backlog"),
    ),
    "column_advice.parts": Wording(
        _COLUMNS_ARE, cli=_PARTS_IN_CLI, page=_PARTS_ON_PAGE, controls=("fields", "attributes")
    ),
    "unclear_column.question": Wording("Which column holds the {role}?"),
    "unclear_column.none_likely_question": Wording("No column looks like the {role}."),
    "missing_column.in_objects": Wording(
        "no row has {columns}. ",
        cli=_PARTS_IN_CLI,
        page=_PARTS_ON_PAGE,
        controls=("fields", "attributes"),
    ),
    "unclear_header": Wording(
        _MAY_BE_HEADER,
        cli=_HEADER_IN_CLI,
        page=_HEADER_ON_PAGE,
        controls=("no_header", "text_column"),
    ),
    "unclear_header.needs_labels": Wording(
        _MAY_BE_HEADER,
        cli=f"{_HEADER_IN_CLI} If it has no labels, {BACKLOG_IN_CLI}.",
        page=f"{_HEADER_ON_PAGE} If it has no labels, {BACKLOG_ON_PAGE}.",
        controls=("no_header", "text_column", "backlog"),
    ),
    "unclear_header.question": Wording("What is line {line} ({cells:quoted})?"),
    "object_as_label": Wording(
        "{unit} {number} has an object in {column!r}, which is no label. ",
        cli="Pass --label-column with another column, or with a path into it: {paths:quoted}.",
        page="Fill in “Label column” with another column, or with a path into it: {paths:quoted}.",
        controls=("label_column",),
    ),
    # Columns that were not read.
    "other_label_column": Wording(
        "the labels are from {column!r}, not {others}: ",
        cli="--label-column chooses",
        page="“Label column” can choose another",
        controls=("label_column",),
    ),
    "other_label_column.none_taken": Wording(
        "took no labels from {others}: ",
        cli="--label-column chooses",
        page="“Label column” can choose one",
        controls=("label_column",),
    ),
    "further_label_columns": Wording(
        "the column {column!r} repeats, so each row has only its first label. To learn them all, "
        "make a model with ",
        cli="--multi-label",
        page="“A text can have several labels, or none” ticked",
        controls=("multi_label",),
    ),
    "unread_columns": Wording(
        "left out {columns:quoted}, which ",
        cli="no --field or --attribute names",
        page="the model has neither as a text column nor as a category column",
    ),
    "doubtful_subject.repeats": Wording(
        "left out {column!r}, because its values repeat as those of a category do"
    ),
    "doubtful_subject.leaks": Wording(
        "left out {column!r}, because it seems to give away the label"
    ),
    "doubtful_subject.unrelated": Wording(
        "left out {column!r}, because it does not seem to say what the text is about"
    ),
    "doubtful_subject": Wording(
        "{cause}; a new model reads it if ",
        cli="--field names it",
        page="“More text columns” names it",
        controls=("fields",),
    ),
}
