"""The fields that a request has for the library's declared options. It has no others of them."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from bayestream.options import FILE_OPTIONS, SETTINGS, Option
from bayestream_web.limits import MAX_LIST
from bayestream_web.routing import Body

Names = Annotated[list[str], Field(max_length=MAX_LIST)]


def _field(option: Option, request: str) -> tuple[Any, Any]:
    """Its type, and a default that stands for an option that was not given."""
    if option.type == tuple[str, ...]:
        # To `configure`, an empty list is a change.
        return (Names | None, None) if request == "configure" else (Names, Field([]))
    kind: Any = option.type
    if option.http_choices:
        kind = Literal[option.http_choices]
    elif option.choices:
        kind = Annotated[str, Field(json_schema_extra={"enum": [*option.choices]})]
    return kind | None, None


def options_in(request: str) -> type[Body]:
    """The base class of that request's body, or of its query."""
    declared = SETTINGS | FILE_OPTIONS
    fields: dict[str, Any] = {
        name: _field(option, request) for name, option in declared.items() if request in option.http
    }
    return create_model(request, __base__=Body, **fields)
