"""Giving examples from Python, and looking them up."""

from bayestream.problems.templates import Wording

WORDINGS = {
    "keeps_no_texts.operation": Wording(
        "this model keeps no texts",
        cli=" (--no-keep-text), so cannot {purpose}",
        page=", so cannot {purpose}",
    ),
    "unknown_id.history": Wording("no kept example has this id; it may have been forgotten"),
    "unknown_id.erased": Wording("unknown id: {reason}"),
    "partly_learned": Wording("{learned:,} of the {rows:,} rows were learned"),
    "not_learned": Wording("it was not learned, since {reason}"),
    "several_copies": Wording(
        "{examples:,} examples have this very text, and another label",
        cli="; pass `yes` to relabel them all",
    ),
    "reversed_times": Wording("the end of the stretch is before its start"),
    "invalid_argument.after": Wording("after takes the `next` of a page, not a {type}"),
    "invalid_argument.message_version": Wording(
        "version takes the `version` of a message, as `review` gives it"
    ),
    "invalid_argument.one_for_many": Wording("pass a list of {what}, or call the method for one"),
    "invalid_argument.not_a_list": Wording("pass a list of {what}, not {type}"),
    "invalid_argument.unequal_lists": Wording(
        "there are {examples:,} examples, but {count:,} {what}"
    ),
    "invalid_argument.label_and_labels": Wording("pass either label or labels, not both"),
    "invalid_argument.fields": Wording("fields must be a dict, not {type}"),
    "invalid_argument.among_fields": Wording(
        "{argument} is no field or attribute: pass it as an argument of its own"
    ),
    "invalid_argument.example": Wording(
        "an example is a (text, label) pair, or a dict with a label"
    ),
}
