import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayestream import InvalidInput
from bayestream.stream.entries import SharedStream, parse
from bayestream.stream.messages import Schema


def flatten(fields):
    return [each for pair in fields.items() for each in pair]


def flat(**fields):
    return {k.encode(): v if isinstance(v, bytes) else v.encode() for k, v in fields.items()}


def data(**message):
    return {b"data": orjson.dumps(message)}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (flat(text="hi", label=" spam "), ("learn", "1-0", "hi", "spam")),
        (flat(text="hi", id="m1", other=b"\xff"), ("predict", "m1", "hi", "")),
        (flat(text="hi", label=""), ("predict", "1-0", "hi", "")),
        (flat(id="m1", label="NA"), ("label", "m1", "", "NA")),
        (flat(id="m1", op="forget"), ("forget", "m1", "", "")),
        (flat(text=":)", label="null"), ("learn", "1-0", ":)", "null")),
        (data(text="hi", label=None), ("predict", "1-0", "hi", "")),
        (data(text="hi", label=7, id=42), ("learn", "42", "hi", "7")),
        (data(text="hi", label=0, id=0), ("learn", "0", "hi", "0")),
        (data(text="hi", label="e\u0301"), ("learn", "1-0", "hi", "é")),
        (flat(text="x" * 2**20), ("predict", "1-0", "x" * 2**20, "")),
    ],
    ids=range(11),
)
def test_messages(fields, expected):
    request = parse("1-0", flatten(fields))
    assert (
        request.action.name.lower(),
        request.id,
        request.document.text,
        request.label,
    ) == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (flat(text=b"\xff\xfe"), "UTF-8"),
        (flat(text="  ", label="spam"), "blank"),
        (flat(label="spam"), "needs a text"),
        (flat(id="m1"), "needs a text"),
        (flat(text="hi", op="delete"), "unknown op"),
        (flat(op="forget"), "needs an id"),
        (flat(text="hi", data="{}"), "not both"),
        (flat(data="{oops"), "JSON"),
        (flat(data="[1]"), "object"),
        (flat(data="[" * 100_000), "JSON"),
        (flat(data='{"text":"a","meta":' + "[" * 900 + "]" * 900 + "}"), "meta|nested"),
        (data(text=5), "must be a string"),
        (data(text="hi", label=True), "must be a string"),
        (data(text="hi", label=[["a"]]), "must be a string"),
        (data(text="hi", id=1.5), "must be a string"),
        (flat(text="é" * (2**19 + 1)), "limit"),
        (flat(text="hi", label="x" * 257), "limit"),
        (flat(text="hi", id="x" * 257), "limit"),
        (flat(text="hi", meta="x" * (2**16 + 1)), "limit"),
    ],
    ids=range(19),
)
def test_refusals(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse("1-0", flatten(fields))


def test_meta_keeps_its_digits():
    meta = b'{"n":123456789012345678901234567890,"x":1.10}'
    request = parse("1-0", [b"data", b'{"text":"hi","meta":%s}' % meta])
    assert bytes(request.meta) == meta


def test_only_the_named_fields_of_another_stream_are_read():
    fields = flat(body="hi", team="sales", id="7", op="forget", data="{")
    request = parse("1-0", flatten(fields), SharedStream("tickets", "body", "team"))
    assert (request.action.name, request.id, request.label) == ("LEARN", "tickets/1-0", "sales")


names = st.sampled_from(["text", "label", "id", "op", "meta", "data", "other"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
entries = st.one_of(
    st.dictionaries(names.map(str.encode), st.binary() | st.text().map(str.encode)),
    (st.dictionaries(names, values | st.just("forget")) | values).map(
        lambda message: {b"data": orjson.dumps(message)}
    ),
)


@settings(max_examples=600)
@given(entries)
def test_anything_gives_a_message_or_a_reason(fields):
    try:
        request = parse("1-0", flatten(fields))
    except InvalidInput as error:
        outcome = str(error).encode()
    else:
        outcome = request.id and (
            request.document.text.strip() or request.action.name in ("LABEL", "FORGET")
        )
    assert outcome


@pytest.mark.parametrize("text", ["hi", " é ", "", " ", b"a\xff"])
@pytest.mark.parametrize(
    "label", [None, "spam", "spam ", " spam", "", '["a"]', "a" * 300, b"a\xff"]
)
@pytest.mark.parametrize("schema", [Schema(), Schema(has_sets=True)])
def test_the_simplest_entries_are_read_as_any_other_is(text, label, schema):
    def read(fields):
        try:
            return parse("1-0", flatten(fields), None, schema)
        except InvalidInput as error:
            return str(error)

    fields = flat(text=text) if label is None else flat(text=text, label=label)
    assert read(fields) == read(fields | flat(passed_over="x"))
