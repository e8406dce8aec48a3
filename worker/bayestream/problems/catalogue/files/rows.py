"""Rows that were skipped, mended or refused while their file was read."""

from bayestream.problems.templates import Wording

WORDINGS = {
    "skipped_rows": Wording("skipped {count:,} rows {cause} ({unit}s {first:listed})"),
    "skipped_rows.one": Wording("skipped 1 row {cause} ({unit} {first:listed})"),
    "mended_rows": Wording("kept {count:,} rows {cause} ({unit}s {first:listed})"),
    "mended_rows.one": Wording("kept 1 row {cause} ({unit} {first:listed})"),
    # The causes of those. Their words are also the keys of a report's `skipped` and `mended`.
    "row_without_text": Wording("without text"),
    "row_without_label": Wording("without a label"),
    "row_without_label.as_none": Wording("without a label, as having none"),
    "row_rejected": Wording("rejected or ignored in labelling"),
    "row_above_table": Wording("above the table"),
    "row_repeats_header": Wording("repeating the header"),
    "row_ran_on": Wording("whose text ran on into further columns, joined up"),
    "row_seems_several": Wording("whose quoted text has lines that look like rows"),
    "not_a_mail": Wording("of something other than mail"),
    "deleted_mail": Wording("marked as deleted"),
    "unreadable_mail": Wording("where {cause}"),
    "broken_mail_part": Wording("with a broken part or an unknown charset"),
    # Other warnings and errors.
    "joined_rows": Wording(
        "joined the rows of {count:counted message} that came once for each label"
    ),
    "no_usable_rows": Wording("{file} has no usable rows"),
    "row_without_id": Wording(
        "the id is empty", page=": give the row one, or change “Id column”", controls=("id_column",)
    ),
    "bad_label_source": Wording("the source is {source!r}, and must be one of {sources:listed}"),
    # Each of these two is a question, or is followed by one remedy.
    "most_rows_skipped": Wording("{count:,} of its {total:,} rows have no {role}"),
    "most_rows_skipped.column": Wording(
        "{count:,} of its {total:,} rows have no {role} in {column!r}"
    ),
    "most_rows_skipped.question": Wording("{cause}. Go on without them?"),
    "most_rows_skipped.text_remedy": Wording(
        "",
        cli="Pass --text-column with that column to skip them{others}.",
        page="Fill in “Text column” with that column to skip them{others}.",
        controls=("text_column",),
    ),
    "most_rows_skipped.label_remedy": Wording(
        "",
        cli="Pass --label-column with that column to skip them{others}.",
        page="Fill in “Label column” with that column to skip them{others}.",
        controls=("label_column",),
    ),
    "most_rows_skipped.other_columns": Wording(", or with another: {columns:quoted}"),
    "most_rows_skipped.folder_remedy": Wording(
        "",
        cli="Pass --label-level 1 to skip them, or --label L to give every row one label.",
        page="Fill in “One label for all rows” to give every row one label.",
        controls=("label",),
    ),
    "most_rows_skipped.fasttext_remedy": Wording(
        "",
        cli="Pass --file-format fasttext to skip them, or --label L to give every row one label.",
        page="Set “Format” to “fasttext” to skip them, or fill in “One label for all rows”.",
        controls=("format", "label"),
    ),
}
