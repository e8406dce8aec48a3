"""What needs no token: the page's shell, the schema and the health check."""

from pathlib import Path
from typing import Any, Literal, TypedDict

from fastapi import Request
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from bayestream import BayestreamError
from bayestream_web.models import Served
from bayestream_web.routing import Routes

STATIC = Path(__file__).parents[1] / "static"

route = Routes("server")


class Health(TypedDict):
    status: Literal["ok"]
    needs_token: bool


@route("GET", "/", response_class=HTMLResponse)
async def page() -> FileResponse:
    """The page. Its scripts and styles are under /static."""
    return FileResponse(STATIC / "index.html")


@route("GET", "/healthz")
def health(request: Request, served: Served) -> Health:
    """Whether Redis answers."""
    try:
        served.default.exists()
    except BayestreamError:  # Its cause names the server, and anyone may ask here.
        raise HTTPException(503, "Redis cannot be used: any other route says why") from None
    return {"status": "ok", "needs_token": request.app.state.needs_token}


@route("GET", "/openapi.json")
async def openapi(request: Request) -> dict[str, Any]:
    """This schema."""
    return dict(request.app.openapi())
