"""Undoing labels, changing the list of labels, reviewing, and learning the examples afresh."""

from bayestream.problems.templates import Wording

WORDINGS = {
    # Undo.
    "undo_needs_scope": Wording(
        "say what to undo: ",
        cli="--since a time, --by a sender, a --burst or a --group",
        page="choose a time or a sender",
    ),
    "unknown_burst": Wording("the model knows of no burst {id}", cli=": see `status`"),
    "burst_outside_scope": Wording("that burst is of another sender or label"),
    "unknown_sender": Wording("no kept example has a label by {by!r}"),
    "unknown_sender.near": Wording(
        "no kept example has a label by {by!r}; the nearest sender is {nearest!r}"
    ),
    "unknown_id.undo": Wording("{id}: no kept example has this id"),
    "unknown_id.message": Wording("{id}: no kept example or prediction has this id"),
    "id_outside_undo": Wording("{id} cannot be left out: this undo would not reach it"),
    "undo_failed": Wording("{id} could not be undone: {cause}"),
    "labels_changed": Wording(
        "these labels have changed since the preview, so nothing was undone: look again"
    ),
    "version_missing": Wording("version takes the one that the label was given with"),
    # The list of labels.
    "unknown_label.of_model": Wording(
        "the model has no label {label!r}", cli="; see `labels` for those it has"
    ),
    "unknown_label.near": Wording("the model has no label {label!r}; the nearest is {nearest!r}"),
    "label_was_renamed": Wording(
        "{label!r} is now called {now!r}, so nothing was changed: use that name"
    ),
    "last_listed_labels": Wording(
        "that would leave one label in the list: ",
        cli="`configure --labels` first",
        page="an admin can first change the list with “bayestream configure --labels”",
    ),
    "label_exists": Wording(
        "the model has a label {label!r} already: ",
        cli="`labels merge` joins two",
        page="merge them under Labels",
    ),
    "label_is_alias": Wording(
        "{alias!r} is an old name of {label!r}, which senders may still use: choose another",
        cli=", or free it with `labels remove`",
    ),
    "lookalike_label.new_name": Wording(
        "{label!r} is easily taken for the model's {nearest!r}: choose a name that differs more, "
        "or ",
        cli="join the labels with `labels merge`",
        page="merge the labels",
    ),
    "lookalike_label.listed": Wording(
        "{label!r} is easily taken for the model's {nearest!r}, which the list leaves out: spell "
        "it as the model does, rename that label first, or list both to keep them apart"
    ),
    "label_seems_a_set.new_name": Wording(
        "{label!r} is easily taken for a set of labels: choose a name that reads as one"
    ),
    "merge_into_other_label": Wording(
        "{label!r} is another label, with {examples:counted example} of its own: name it among "
        "those to merge, or choose a new name"
    ),
    "merged_threshold": Wording(
        "all of {into!r} gets the threshold that {label!r} had, because that was the strictest",
        cli=": {threshold:g}. `configure --label-confidence` changes it",
        page=": {threshold:percent}. Open the label to change it",
    ),
    "merged_threshold.dropped": Wording(
        "{into!r} gets the model's threshold, because that is stricter than what {label!r} had",
        cli=": {threshold:g}. `configure --label-confidence` gives it its own",
        page=": {threshold:percent}. Open the label to give it its own",
    ),
    "nothing_to_merge": Wording("name the labels to merge"),
    "machine_would_be_person": Wording(
        "the labels of the machine {by!r} would become a person's, and could replace others: "
        "name it too, or first clear the list",
        cli=" with --machine ''",
    ),
    # Review.
    "reviewer_missing": Wording("name the reviewer"),
    "unknown_group": Wording(
        "{group!r} is no group", cli=": take the one that `topics label` printed"
    ),
    # Judging a model.
    "no_rows_to_score": Wording("there are no rows to score: use a larger file or holdout"),
    "model_not_ready": Wording("the model is not ready: it needs examples of at least two labels"),
    "model_not_ready.sets": Wording("the model is not ready: it needs two examples, and a label"),
    # Rebuild.
    "rebuild_needs_texts": Wording("rebuild first", cli=", then `configure --no-keep-text`"),
    "no_examples_to_rebuild": Wording(
        "the model keeps no examples",
        cli=" (--keep-examples), so cannot rebuild",
        page=", so cannot rebuild",
    ),
    "rebuild_reads_no_file": Wording("leave it out", cli=", or give the file with --test"),
    "cannot_relearn": Wording("cannot learn {id} afresh: {cause}"),
    "cannot_relearn.not_one_label": Wording(
        "cannot learn {id} afresh: it does not have exactly one label. Relabel or forget such "
        "examples first"
    ),
    "cannot_relearn.no_text": Wording(
        "cannot learn {id} afresh: it came while the model kept no texts",
        cli=" (--no-keep-text). `erase` such examples, or seed a new model",
        page=". Erase such examples, or make a new model",
    ),
    "rebuild_is_worse.log": Wording(
        "this rebuild takes the accuracy from {before:.1%} to {after:.1%}; its report's `back` "
        "undoes that"
    ),
}
