"""What is about no model: the page's shell, the schema, the health check and who is calling."""

from pathlib import Path
from typing import Any, Literal, TypedDict

from fastapi import Request
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from bayestream import BayestreamError
from bayestream.results import Role
from bayestream_web.callers import Calling
from bayestream_web.models import Served
from bayestream_web.routing import Routes

STATIC = Path(__file__).parents[1] / "static"

route = Routes("server")


class Health(TypedDict):
    status: Literal["ok"]
    needs_token: bool


class Me(TypedDict):
    name: str | None
    role: Role
    models: list[str]


@route("GET", "/", "nothing", response_class=HTMLResponse)
async def page() -> FileResponse:
    """The page. Its scripts and styles are under /static."""
    return FileResponse(STATIC / "index.html")


@route("GET", "/healthz", "nothing")
def health(request: Request, served: Served) -> Health:
    """Whether Redis answers."""
    try:
        served.default.exists()
    except BayestreamError:  # Its cause names the server, and anyone may ask here.
        raise HTTPException(503, "Redis cannot be used: any other route says why") from None
    return {"status": "ok", "needs_token": request.app.state.needs_token}


@route("GET", "/v1/me", "predict")
async def me(caller: Calling) -> Me:
    """The token's name if it has one, its role, and the patterns of its models."""
    return {"name": caller.name, "role": caller.role, "models": list(caller.models)}


@route("GET", "/openapi.json", "nothing")
async def openapi(request: Request) -> dict[str, Any]:
    """This schema."""
    return dict(request.app.openapi())
