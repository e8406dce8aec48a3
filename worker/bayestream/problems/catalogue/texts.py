"""Texts, labels, ids, names and times that a model cannot take."""

from bayestream.problems.templates import Wording

_NAME_RULE = ": use 1 to 64 letters, digits, '_', '.' or '-'"

WORDINGS = {
    # Any string. `name` says which: the text, the id, a field and so on.
    "invalid_unicode": Wording("{name} is not valid UTF-8"),
    "string_too_long": Wording("{name} has {size:,} bytes; the limit is {limit:,}"),
    # Texts, fields and attributes.
    "blank_text": Wording("text is blank"),
    "blank_text.and_fields": Wording("text is blank, and so is every field"),
    "wrong_type.parts": Wording("{parts} must map names to values, not be a {given}"),
    "empty_part_name": Wording("a name among the {parts} is empty"),
    "wrong_type.attribute": Wording(
        "attribute {name!r} must be a string, a number, a bool or a list of them, not {given}"
    ),
    "message_too_large.attribute": Wording(
        "attribute {name!r} has {count:,} values; the limit is {limit:,}"
    ),
    "message_too_large.fields": Wording("the message has {count:,} fields; the limit is {limit:,}"),
    "message_too_large.attribute_values": Wording(
        "the message has {count:,} attribute values; the limit is {limit:,}"
    ),
    "message_too_large.parts": Wording(
        "the message has {size:,} bytes in all its parts; the limit is {limit:,}"
    ),
    # Ids and labels.
    "empty_id": Wording("id is empty"),
    "blank_label": Wording("label is blank"),
    "labels_as_flags": Wording(
        "the labels are a row of 0s and 1s: give the names of those that apply"
    ),
    "label_set_too_large": Wording("an example has at most {limit} labels, not {count:,}"),
    "ambiguous_label": Wording(
        "the label {label!r} could be {choices}, which the model keeps apart: "
        "spell it as one of those, or ",
        cli="join them with `labels merge`",
        page="merge them under Labels",
    ),
    # Names that become part of a key.
    "invalid_name": Wording("{what}" + _NAME_RULE),
    "invalid_name.model": Wording("{name!r} is not a model name" + _NAME_RULE),
    "invalid_name.pattern": Wording(
        "{name!r} is not a pattern of models, which is a name with any '*'" + _NAME_RULE
    ),
    # Times.
    "invalid_time.event": Wording(
        "at must be ISO 8601 with an offset, such as 2026-05-01T14:30:00Z, or Unix milliseconds"
    ),
    "invalid_time.unit": Wording("at is in Unix milliseconds, and {number} looks like {unit}"),
    "invalid_time.future": Wording(
        "at is more than an hour in the future: check its unit and its offset"
    ),
    # The token pattern.
    "invalid_token_pattern": Wording("the token pattern is not a regular expression: {cause}"),
    "invalid_token_pattern.repeats": Wording(
        "the token pattern asks for more than {limit:,} repeats"
    ),
    "slow_token_pattern": Wording(
        "the token pattern {pattern!r} backtracks on this text past the limit of {seconds:g} s: ",
        cli="use a pattern without a repeat inside a repeat",
        page="an admin can give the model a pattern without a repeat inside a repeat",
    ),
}
