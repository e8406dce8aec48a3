"""Why a label, a forget or a text was refused."""

from bayestream.problems.templates import Wording

_NO_TEXT = ", so it cannot be taken out of the counts"
_UNKNOWN_ID = (
    "unknown, forgotten or expired id: the model keeps the latest {examples:,} learned examples"
)
_WITHOUT_TEXTS = _UNKNOWN_ID + ", without their texts, and no predicted messages"
_AND_PREDICTED = (
    _UNKNOWN_ID
    + ", and the latest {predictions:,} predicted messages whose producer gave them an id"
)
_MAY_WAIT = ". A message that still waits on the stream is not known yet"

WORDINGS = {
    "text_not_kept": Wording(
        "its text was not kept", cli=" (--no-keep-text)" + _NO_TEXT, page=_NO_TEXT
    ),
    "text_not_kept.relabel": Wording("{cause}; send the text with the new label"),
    "text_not_kept.replace": Wording("the id has another text, and {cause}"),
    "unknown_id.forget": Wording(_UNKNOWN_ID),
    "unknown_id.forget_directly": Wording(_UNKNOWN_ID + _MAY_WAIT),
    "unknown_id.label": Wording(
        _AND_PREDICTED + ". This label is learned if its message arrives later"
    ),
    "unknown_id.label_directly": Wording(_AND_PREDICTED + _MAY_WAIT),
    "unknown_id.no_texts": Wording(_WITHOUT_TEXTS, cli=" (--no-keep-text)"),
    "unknown_id.no_texts_directly": Wording(
        _WITHOUT_TEXTS, cli=" (--no-keep-text)" + _MAY_WAIT, page=_MAY_WAIT
    ),
    "message_changed": Wording("its text or its label has changed since you saw it"),
    "keeps_no_texts.backlog": Wording("the model keeps no texts", cli=" (--no-keep-text)"),
    "backlog_full": Wording(
        "the backlog is full; ",
        cli="`configure {setting:flag}` makes room",
        page="an admin can make room with “bayestream configure {setting:flag}”",
    ),
    "lookalike_label": Wording(
        "the label {label!r} may or may not be the model's {nearest!r}.",
        cli=" If it is, say so with `labels merge`; "
        "if not, put both in the list of `configure --labels`",
        page=" Choose that one, or a name that differs more",
    ),
    "label_seems_a_set": Wording(
        "{label!r} looks like a set of labels: give them ",
        cli="as a list, or as separate arguments. "
        "If it is one name, put it in the list of `configure --labels`",
        page="one by one. If it is one name, an admin can put it in the model's list of labels",
    ),
    "one_label_only": Wording(
        "the label is {what}, and an example takes one, unless its model is made ",
        cli="or rebuilt with --multi-label",
        page="with “A text can have several labels, or none” ticked",
    ),
    "label_not_listed": Wording(
        "{label!r} is not one of the model's labels; the nearest is {nearest!r}. ",
        cli="`configure --labels` changes the list",
        page="An admin can change the list with “bayestream configure --labels”",
    ),
    "too_many_labels": Wording(
        "the model is at its limit of {limit:,} labels; ",
        cli="raise it with `configure --max-labels`",
        page="an admin can raise it with “bayestream configure --max-labels”",
    ),
}
