"""Files whose labels are missing, several or unclear."""

from bayestream.problems.templates import Wording

# The remedy for a file that has no labels. Each wording with it has "backlog" among its controls.
BACKLOG_IN_CLI = "pass --backlog to keep its rows for review"
BACKLOG_ON_PAGE = "keep its rows for review"

_LABEL_ALL_IN_CLI = f"pass --label L, or {BACKLOG_IN_CLI}"
_LABEL_ALL_ON_PAGE = f"fill in “One label for all rows”, or {BACKLOG_ON_PAGE}"

_TAKES_ONE = ", and an example takes one, unless its model is made "
_SETS_IN_CLI = "or rebuilt with --multi-label"
_SETS_ON_PAGE = "with “A text can have several labels, or none” ticked"
_MIXED_CELLS = "some cells hold several labels, such as {label!r}" + _TAKES_ONE
_LEARN_MIXES = ". Learn each mix as its own label?"
_MIXES_KEPT = ": each mix is taken as a label of its own"
_SPACED_CELLS = "cells such as {cell!r} seem to hold several labels"
_ONE_OR_SEVERAL = "{cell!r} may be one label or several"

WORDINGS = {
    "file_without_labels.plain_text": Wording(
        "{file} is plain text, which has no labels: ",
        cli=_LABEL_ALL_IN_CLI,
        page=_LABEL_ALL_ON_PAGE,
        controls=("label", "backlog"),
    ),
    "file_without_labels.mail": Wording(
        "a mail has no label of its own: ",
        cli=_LABEL_ALL_IN_CLI,
        page=_LABEL_ALL_ON_PAGE,
        controls=("label", "backlog"),
    ),
    "file_without_labels.remedy": Wording(
        "", cli=BACKLOG_IN_CLI, page=BACKLOG_ON_PAGE, controls=("backlog",)
    ),
    "file_without_labels.other_remedy": Wording(
        "Or ", cli=BACKLOG_IN_CLI + ".", page=BACKLOG_ON_PAGE + ".", controls=("backlog",)
    ),
    # Several labels, for a model that takes one.
    "one_label_only.row": Wording(
        "it has several labels ({labels:listed})" + _TAKES_ONE,
        cli=_SETS_IN_CLI,
        page=_SETS_ON_PAGE,
        controls=("multi_label",),
    ),
    "one_label_only.separator": Wording(
        "",
        cli="--label-separator gives a row several labels" + _TAKES_ONE + _SETS_IN_CLI,
        page="“Between labels” gives a row several labels" + _TAKES_ONE + _SETS_ON_PAGE,
        controls=("label_separator", "multi_label"),
    ),
    "one_label_only.columns": Wording(
        "{sign}" + _TAKES_ONE, cli=_SETS_IN_CLI, page=_SETS_ON_PAGE, controls=("multi_label",)
    ),
    "one_label_only.columns_question": Wording(
        "It seems that {sign}" + _TAKES_ONE,
        cli=_SETS_IN_CLI + ".",
        page=_SETS_ON_PAGE + ".",
        controls=("multi_label",),
    ),
    "sign_of_sets": Wording("rows have several labels"),
    "sign_of_sets.flags": Wording("rows have several of {columns:listed} set"),
    "one_label_only.cells": Wording(
        _MIXED_CELLS,
        cli=_SETS_IN_CLI
        + ". Or mend them, or pass --label-column to learn each mix as its own label.",
        page=_SETS_ON_PAGE
        + ". Or mend them, or fill in “Label column” to learn each mix as its own label.",
        controls=("label_column", "multi_label"),
    ),
    "one_label_only.cells_kept": Wording(
        _MIXED_CELLS,
        cli=_SETS_IN_CLI + _MIXES_KEPT,
        page=_SETS_ON_PAGE + _MIXES_KEPT,
        controls=("multi_label",),
    ),
    "one_label_only.cells_question": Wording(
        _MIXED_CELLS,
        cli=_SETS_IN_CLI + _LEARN_MIXES,
        page=_SETS_ON_PAGE + _LEARN_MIXES,
        controls=("multi_label",),
    ),
    # Sets of labels.
    "unclear_label_separator": Wording(
        _ONE_OR_SEVERAL + ": ",
        cli="pass --label-separator '{separator}', or '' to keep it whole",
        page="if it is several, fill in “Between labels” with {separator}",
        controls=("label_separator",),
    ),
    "unclear_label_separator.question": Wording(_ONE_OR_SEVERAL + ". Which is it?"),
    "unclear_label_separator.spaces": Wording(
        _SPACED_CELLS + ": ",
        cli="pass --label-separator ' ', or '' to keep them whole",
        page="if they do, type a space in “Between labels”",
        controls=("label_separator",),
    ),
    "unclear_label_separator.spaces_question": Wording(_SPACED_CELLS + ". Keep them whole?"),
    "bad_label_flag": Wording("{column!r} is {cell!r}, and must be 0, 1 or empty"),
    # Labels that are the names of folders or mailboxes.
    "unclear_folder_labels": Wording(
        "{cause}. ",
        cli="The labels could be {levels}; or pass --label L. "
        f"If it has no labels, {BACKLOG_IN_CLI}.",
        page=f"Fill in “One label for all rows”. If it has no labels, {BACKLOG_ON_PAGE}.",
        controls=("label", "backlog"),
    ),
    "unclear_folder_labels.question": Wording("{cause}. Which are the labels?"),
    "unclear_folder_labels.level": Wording("{names}", cli=" (--label-level {level})"),
    "unclear_folder_labels.only_own_name": Wording("nothing but its own name gives a label"),
    "unclear_folder_labels.own_name": Wording("its own name looks like the label"),
    "unclear_folder_labels.structure": Wording("the names {names} do not look like labels"),
    "odd_folder_label": Wording("took the folder {names} as a label"),
    "labels_inside_folder": Wording(
        "its rows have labels of their own: name such files themselves"
    ),
    # Spellings.
    "lookalike_label.in_file": Wording(
        "the labels {nearest!r} and {label!r} may or may not be the same: spell them alike in the "
        "file",
        cli=" or, to keep them apart, give the model a list of --labels with both",
        page=", or name them apart",
    ),
    "lookalike_label.question": Wording("Is the label {label!r} the same as {nearest!r}?"),
}
