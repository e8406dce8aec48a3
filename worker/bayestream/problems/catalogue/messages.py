"""Messages, streams and dead letters."""

from bayestream.problems.templates import Wording

_SEE_TEXT_FIELD = "; see --text-field"
_ADMIN_NAMES_TEXT = "; an admin can tell the worker which field has the text"
_DECLARE_IT = "declare it with --field or --attribute, on `create`, `seed` or `rebuild`"
_ADMIN_DECLARES_IT = "an admin can add it to the model"

WORDINGS = {
    # A message that is malformed.
    "missing_text.message": Wording("a message needs a text, or an id with a label or an op"),
    "missing_text.other_names": Wording("a message needs {wanted}, and this has {found:quoted}"),
    "missing_text.empty_message": Wording("a message needs {wanted}, and this has nothing"),
    "missing_text.shared_entry": Wording(
        "the entry has no field {field!r}", cli=_SEE_TEXT_FIELD, page=_ADMIN_NAMES_TEXT
    ),
    "missing_text.shared_payload": Wording(
        "the payload {payload!r} has no field {field!r}",
        cli=_SEE_TEXT_FIELD,
        page=_ADMIN_NAMES_TEXT,
    ),
    "missing_label.example": Wording("label is missing"),
    "one_label_only.labels_field": Wording(
        "label is missing; this has labels, and an example takes one, unless its model is made ",
        cli="or rebuilt with --multi-label",
        page="with “A text can have several labels, or none” ticked",
    ),
    "conflicting_labels": Wording("label and labels disagree: send only labels"),
    "unknown_op": Wording('unknown op: the only one is "forget"'),
    "missing_id.forget": Wording("forget needs an id"),
    "misspelt_field": Wording("the field {field!r} would be ignored: name it {meant!r}"),
    "misspelt_field.shared": Wording(
        "the field {field!r} would be ignored: ",
        cli="see --label-field",
        page="an admin can tell the worker which field has the label",
    ),
    "undeclared_field": Wording(
        "the model has no field or attribute {field!r} (it has {declared:listed}): ",
        cli=_DECLARE_IT,
        page=_ADMIN_DECLARES_IT,
    ),
    "undeclared_field.none_declared": Wording(
        "the model has no field or attribute {field!r} (it has none): ",
        cli=_DECLARE_IT,
        page=_ADMIN_DECLARES_IT,
    ),
    "repeated_field": Wording("the entry has {field} twice, with different values"),
    "data_beside_fields": Wording("use either the field data or flat fields, not both"),
    "invalid_unicode.changes": Wording("the changes are not valid UTF-8"),
    "invalid_json.data": Wording("data is not valid UTF-8 JSON: {detail}"),
    "invalid_json.data_not_object": Wording("data must be a JSON object"),
    "invalid_json.data_too_deep": Wording("data is nested too deeply"),
    "invalid_json.payload": Wording("the field {field!r} is not valid UTF-8 JSON"),
    "unwritable_json.meta": Wording("meta cannot be written as JSON: {detail}"),
    "unwritable_json.message": Wording("the message cannot be written as JSON: {detail}"),
    "message_too_large": Wording("the message has {size:,} bytes; the limit is {limit:,}"),
    "message_too_large.entry": Wording(
        "the entry has {size:,} bytes; the limits are {limit:,} bytes and {most_fields:,} fields. "
        "This copy is cut short."
    ),
    "message_too_large.mended_entry": Wording("an entry has at most {most_fields:,} fields"),
    # A worker and its batches.
    "poison_message.crashed": Wording("{workers} workers crashed on this message"),
    "poison_message.failed": Wording("it failed {times} times with {error}"),
    "batch_failed": Wording("a batch of {size} failed with {error}"),
    "batch_taken_over": Wording("another worker took over entries of a batch; reading again"),
    "refused_messages": Wording(
        "{count:counted message} went to dead", cli="; see `bayestream dead list -m {model}`"
    ),
    "prediction_timeout": Wording(
        "no prediction for {id} within {seconds:g} s: is a worker running? "
        "The message stays on the stream. A labelled one gets no prediction."
    ),
    # Another producer's stream.
    "unreadable_input": Wording(
        "cannot read the first entries of {stream}, so they were left as they are: {cause}. "
        "{shape}. ",
        cli="Choose with --payload-field, --text-field and --where",
        page="An admin can tell the worker which fields and entries to read",
    ),
    "text_is_json": Wording("{field!r} holds JSON, not a text"),
    "input_lacks_field": Wording("none of the first entries of {stream} has {field!r}"),
    "input_lacks_field.condition": Wording("none has {field!r}"),
    "input_all_skipped": Wording(
        "none of the first entries of {stream} meets ",
        cli="--where",
        page="the worker's conditions",
    ),
    # Dead letters.
    "unknown_letter": Wording("no dead letter has the id {ids:listed}", cli=": see `dead list`"),
    "letter_not_whole": Wording(
        "it was not kept whole: give it a text, or have its producer send it again"
    ),
    "invalid_argument.letter_id": Wording("{argument} takes the id of a dead letter"),
    "invalid_argument.changes": Wording("changes must map the names of fields to strings"),
    "invalid_argument.changes_to_all": Wording("name the letters that are to be changed"),
}
