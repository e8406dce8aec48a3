"""Routes that return the library's typed reports, and the schema that describes them.

Before Python 3.12 pydantic cannot describe a TypedDict, so msgspec describes what is returned.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar, get_type_hints

import msgspec
import orjson
from fastapi import FastAPI, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import compile_path

from bayestream import InvalidInput
from bayestream.results import Label, Role
from bayestream_web.errors import Error, web_problem
from bayestream_web.lanes import in_lane
from bayestream_web.limits import MAX_LIST

MODEL = "/v1/models/{model}"
_REFERENCE = "#/components/schemas/{name}"

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


Needs = Role | Literal["nothing"]


class Gate(NamedTuple):
    """The guard lets a request through only by one of these."""

    method: str
    path: re.Pattern[str]
    needs: Needs


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # An id may hold slashes and line breaks.


register_url_convertor("text", _AnyText())


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=2**20)


class WithLabel(Body):
    label: str | StrictInt | list[str | StrictInt] | None = None
    labels: list[str | StrictInt] | None = Field(
        None, max_length=MAX_LIST, description="For a set."
    )

    def given(self) -> Label:
        if (self.label is None) == (self.labels is None):
            raise InvalidInput(web_problem("bad_request", "give either label or labels"))
        given = self.label if self.labels is None else self.labels
        return list(map(str, given)) if isinstance(given, list) else str(given)


def as_json(value: Any) -> Response:
    if isinstance(value, Response):
        return value
    if value is None:
        return Response(status_code=204)
    content = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")


def _replying(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    async def on_the_loop(**values: Any) -> Response:
        return as_json(await function(**values))

    @wraps(function)
    async def in_a_thread(**values: Any) -> Response:
        model = values.get("model", "")
        return await in_lane(getattr(model, "name", model), lambda: as_json(function(**values)))

    return on_the_loop if inspect.iscoroutinefunction(function) else in_a_thread


@dataclass
class Routes:
    tag: str
    declared: list[tuple[str, str, Needs, Callable[..., Any], dict[str, Any]]] = field(
        default_factory=list
    )

    def __call__(
        self, method: str, path: str, needs: Needs, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """The endpoint's return type, or `returns`, is the schema of its reply."""

        def declare(function: Endpoint) -> Endpoint:
            self.declared.append((method, path, needs, function, {"tags": [self.tag], **options}))
            return function

        return declare


def add_routes(app: FastAPI, *groups: Routes) -> list[Gate]:
    """Their gates are in the order in which the router tries them."""
    components: dict[str, Any] = {}
    gates = []

    def described(kind: Any, description: str) -> dict[str, Any]:
        (schema,), named = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
        components.update(named)
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    failures: dict[int | str, Any] = {
        "4XX": described(Error, "The caller's mistake."),
        "503": described(Error, "Redis is away, or cannot serve. Try again."),
    }
    for method, path, needs, function, declared in (e for group in groups for e in group.declared):
        gates.append(Gate(method, compile_path(path)[0], needs))
        options = dict(declared)
        returns = options.pop("returns", None) or get_type_hints(function)["return"]
        responses = dict(failures)
        if returns is type(None):
            options["status_code"] = 204
        elif "response_class" not in options:
            responses[200] = described(returns, "Done.")
        if needs != "nothing":
            security: dict[str, Any] = {"security": [{"token": []}], "x-role": needs}
            options["openapi_extra"] = security | options.get("openapi_extra", {})
        app.router.add_api_route(
            path,
            _replying(function),
            methods=[method],
            operation_id=function.__name__,
            response_model=None,
            responses=responses,
            **options,
        )
    schema = app.openapi()
    schema["components"]["schemas"] |= components
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return gates
