"""Seeding, and the backlog.

A key that ends in `question` is asked of the user in any front end, so it names no flag.
"""

from bayestream.problems.catalogue.encoders import INSTALL
from bayestream.problems.catalogue.files.labels import BACKLOG_IN_CLI, BACKLOG_ON_PAGE
from bayestream.problems.templates import Wording

_OTHER_TICKETS = (
    "{file}: {count:,} of the {compared:,} ids that were compared belong to wholly different "
    "texts, so these seem to be other tickets"
)
_REPLACE_THEM = "Replace the earlier ones, with their corrections?"
_TWICE_IN_CLI = (
    "these rows were seeded with another --id-column or --id-prefix, so they would count twice"
)
_TWICE_ON_PAGE = (
    "these rows were uploaded with another “Id column” or “Put before each id”, so they would "
    "count twice"
)
_AS_BEFORE_IN_CLI = ": seed them as before, or `undo` that seeding first"
_AS_BEFORE_ON_PAGE = ": upload them as before, or first undo that upload under Examples"
_ALL_BLANK = "{file}: no row has a label"
_IF_UNLABELLED = "{cause}. If nobody has labelled the file yet, "
_OTHER_COLUMN_IN_CLI = "pass --label-column with another column, or --yes to go on with this one"
_OTHER_COLUMN_ON_PAGE = "fill in “Label column” with another column"
_NO_IDS = "took no ids from {column!r}, because "
_NO_FIELD = "left out {column!r}, as the model has no such field"
_REBUILD_WITH_FIELD = "bayestream rebuild{model:-m} --field {column:shell}"
_FEW_EXAMPLES = (
    "with so few examples a label, the semantic kind, which knows what English words mean, is "
    "usually right far more often"
)
_REBUILD_AS_SEMANTIC = "bayestream rebuild{model:-m} --kind semantic"
_ADMIN_REBUILDS = ": an admin can rebuild the model as that kind"

WORDINGS = {
    # Nothing was seeded.
    "too_many_labels.in_file": Wording(
        "{file} would give the model more than {limit:,} labels: check ",
        cli="the label column, or raise the limit with `configure --max-labels`",
        page="“Label column”, or have an admin raise the limit",
        controls=("label_column",),
    ),
    "backlog_full.by_file": Wording(
        "a backlog holds at most {limit:,} rows, so nothing was kept: ",
        cli="seed a part of the file, or raise the limit with --keep-backlog",
        page="upload a part of the file, or have an admin raise the limit",
    ),
    "ids_of_other_tickets": Wording(
        _OTHER_TICKETS + ". Nothing was seeded: ",
        cli="seed this file by itself with --id-prefix TEXT to keep them apart, or pass --yes to "
        "replace the earlier ones, with their corrections",
        page="fill in “Put before each id” to keep them apart",
        controls=("id_prefix",),
    ),
    "ids_of_other_tickets.question": Wording(
        _OTHER_TICKETS,
        cli=", which --id-prefix would keep apart. " + _REPLACE_THEM,
        page=", which “Put before each id” would keep apart. " + _REPLACE_THEM,
        controls=("id_prefix",),
    ),
    "rows_would_count_twice": Wording(
        "",
        cli=_TWICE_IN_CLI + _AS_BEFORE_IN_CLI,
        page=_TWICE_ON_PAGE + _AS_BEFORE_ON_PAGE,
        controls=("id_column", "id_prefix"),
    ),
    "rows_would_count_twice.ids_dropped": Wording(
        "",
        cli=_TWICE_IN_CLI + " ({cause})" + _AS_BEFORE_IN_CLI,
        page=_TWICE_ON_PAGE + " ({cause})" + _AS_BEFORE_ON_PAGE,
        controls=("id_column", "id_prefix"),
    ),
    "rows_would_count_twice.question": Wording(
        "",
        cli=_TWICE_IN_CLI + ". Go on?",
        page=_TWICE_ON_PAGE + ". Go on?",
        controls=("id_column", "id_prefix"),
    ),
    "rows_would_count_twice.ids_dropped_question": Wording(
        "",
        cli=_TWICE_IN_CLI + " ({cause}). Go on?",
        page=_TWICE_ON_PAGE + " ({cause}). Go on?",
        controls=("id_column", "id_prefix"),
    ),
    "blank_labels.cause": Wording(_ALL_BLANK),
    "blank_labels.cause_with_loss": Wording(
        _ALL_BLANK + ", so {count:counted example} would lose the labels that files gave earlier"
    ),
    "blank_labels": Wording(
        _IF_UNLABELLED,
        cli=f"{BACKLOG_IN_CLI}. If the labels are in another column, pass --label-column. To "
        "learn that no label applies to any row, pass --yes",
        page=f"{BACKLOG_ON_PAGE}. If the labels are in another column, fill in “Label column”",
        controls=("backlog", "label_column"),
    ),
    "blank_labels.question": Wording(
        _IF_UNLABELLED,
        cli=f"stop, and {BACKLOG_IN_CLI}.",
        page=f"{BACKLOG_ON_PAGE}.",
        controls=("backlog",),
    ),
    "unique_labels.cause": Wording(
        "{file}: nearly every row has a value of its own in {column!r}, such as {example!r}, so "
        "these do not look like labels"
    ),
    "unique_labels": Wording(
        "{cause}: ",
        cli=_OTHER_COLUMN_IN_CLI,
        page=_OTHER_COLUMN_ON_PAGE,
        controls=("label_column",),
    ),
    "unique_labels.question": Wording("{cause}. Learn them all the same?"),
    "labels_from_other_column.cause": Wording(
        "{file}: the model has its labels from {before!r}, and {column!r} would replace those of "
        "{count:counted example} with new ones"
    ),
    "labels_from_other_column": Wording(
        "{cause}: ",
        cli=_OTHER_COLUMN_IN_CLI,
        page=_OTHER_COLUMN_ON_PAGE,
        controls=("label_column",),
    ),
    "labels_from_other_column.question": Wording("{cause}. Replace them?"),
    # The seeding stopped.
    "model_gone_while_seeding": Wording(
        "model {model} was dropped or replaced while it was being seeded, and lacks the rows so "
        "far: ",
        cli="seed it again",
        page="upload the file again",
    ),
    # Warnings.
    "doubtful_ids.blank": Wording(_NO_IDS + "some rows have none"),
    "doubtful_ids.repeated": Wording(_NO_IDS + "different texts have the same one"),
    "doubtful_ids.taken": Wording(_NO_IDS + "other texts have those ids"),
    "doubtful_ids.seeded_without": Wording(_NO_IDS + "these rows were seeded without ids"),
    "doubtful_ids": Wording(
        "{cause}: ",
        cli="--id-column chooses",
        page="fill in “Id column” to use them all the same",
        controls=("id_column",),
    ),
    "unread_subject": Wording(_NO_FIELD),
    "unread_subject.can_rebuild": Wording(
        _NO_FIELD + ". To make it count, ",
        cli=f"run `{_REBUILD_WITH_FIELD}` and seed the file again",
        page=f"have an admin run “{_REBUILD_WITH_FIELD}”, and upload the file again",
    ),
    "rows_past_window": Wording(
        "the window keeps only the last {window:counted row}, in file order, with {kept:,} of the "
        "{labels:counted label}"
    ),
    "refused_rows": Wording("refused {count:counted row}: {cause}"),
    "passed_over_rows": Wording("passed over {count:counted row}: {cause}"),
    # Hints.
    "backlog_waits": Wording(
        "",
        cli="`bayestream topics{model:-m}` shows what the backlog holds, and "
        "`bayestream review{model:-m}` asks for its labels",
        page="Review asks for the labels of the backlog",
    ),
    "backlog_would_keep": Wording(
        "",
        cli="--backlog would keep the rows without a label for review",
        page="the rows without a label could be kept for review",
        controls=("backlog",),
    ),
    "semantic_would_help": Wording(
        _FEW_EXAMPLES, cli=": " + _REBUILD_AS_SEMANTIC, page=_ADMIN_REBUILDS
    ),
    "semantic_would_help.not_installed": Wording(
        _FEW_EXAMPLES,
        cli=f": {INSTALL} && {_REBUILD_AS_SEMANTIC}",
        page=_ADMIN_REBUILDS,
    ),
}
