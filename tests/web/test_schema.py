"""Requests made from the OpenAPI schema get no 500, and replies are as it says."""

import json
from urllib.parse import quote

import jsonschema
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from tests.web.common import EXAMPLES, client_of, operations

# Chance alone would seldom name something that exists, or an edge.
KNOWN = st.sampled_from(
    [
        *("billing", "shipping", "billing-1", "import", "refund", "", " ", "\x00", "\ud800"),
        *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2020-01-01T00:00:00Z"),
        *(-1, 0.5, 10**30, float("nan"), None, True, [], ["billing", "x"], {"billing": 2}),
    ]
)


def requests(operation):
    def valid(schema):
        return from_schema(resolved(schema))

    def resolved(schema):
        return operation["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    def spoiled(values, names):
        changes = st.dictionaries(st.sampled_from([*names, "other"]), KNOWN, max_size=2)
        return st.builds(lambda a, b: a | b if isinstance(a, dict) else a, values, changes)

    wanted = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    query = st.fixed_dictionaries(
        {each["name"]: valid(each["schema"]) for each in wanted if each["required"]},
        optional={each["name"]: valid(each["schema"]) for each in wanted if not each["required"]},
    )
    content = operation.get("requestBody", {}).get("content", {})
    if schema := content.get("application/json", {}).get("schema"):
        names = resolved(schema).get("anyOf", [resolved(schema)])[0]["properties"]
        body = st.one_of(valid(schema), spoiled(valid(schema), names), KNOWN).map(json.dumps)
    else:
        body = st.binary() | st.just(b"text,label\na,b\n") if content else st.none()
    few = query.map(lambda values: dict(list(values.items())[:2]))
    has_id = any(each["name"] == "id" for each in operation.get("parameters", []))
    ids = st.sampled_from(["billing-1", "waiting"]) | st.text() if has_id else st.just("")
    return st.tuples(
        query | spoiled(few, [e["name"] for e in wanted]) if wanted else query, body, ids
    )


def as_text(value):
    listed = value if isinstance(value, list) else [value]
    return [str(each).encode(errors="replace").decode() for each in listed if each is not None]


def check(http, method, path, operation, model):
    @settings(max_examples=20, phases=[Phase.generate])
    @given(requests(operation))
    def run(request):
        assume("semantic" not in str(request))  # That kind would fetch its encoder.
        query, body, id = request
        url = path.format(model=model.name, id=quote(id, safe="").replace(".", "%2E"))
        params = {name: as_text(value) for name, value in query.items()}
        reply = http.request(method, url, params=params, content=body)
        assert reply.status_code < 500, (method, path, reply.text)
        described = operation["responses"]["4XX" if reply.is_error else str(reply.status_code)]
        if schema := described.get("content", {}).get("application/json", {}).get("schema"):
            validator = jsonschema.Draft202012Validator
            validator(schema | {"components": operation["components"]}).validate(reply.json())

    run()


def test_every_route_keeps_to_the_schema(web, blank):
    with client_of(web, headers={"Content-Type": "application/json"}) as http:
        for method, path, operation in operations(web):
            if operation["operationId"] != "openapi":
                blank.drop()
                blank.learn_many(EXAMPLES, by="import")
                blank.predict("my order", id="waiting")
                check(http, method, path, operation, blank)
                assert not blank.check()
