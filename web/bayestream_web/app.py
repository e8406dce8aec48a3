"""The application, and the server that runs it."""

import gc
import mimetypes
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from bayestream import BayestreamError, Tokens, __version__
from bayestream_web.access import Access, page_address
from bayestream_web.errors import answer_errors
from bayestream_web.guard import Guard
from bayestream_web.models import Models
from bayestream_web.routes import dead, examples, labels, managing, page, predicting, reviewing
from bayestream_web.routing import add_routes

_GRACE_SECONDS = 10
# Windows takes these from its registry, where they are often wrong, and browsers then refuse them.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(models: Models, access: Access) -> ASGIApp:
    tokens = Tokens(models.url)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        models.start()
        yield
        models.close()
        tokens.close()

    app = FastAPI(
        title="Bayestream",
        version=__version__,
        openapi_url=None,  # Ours is in the schema itself; FastAPI's viewers load from a CDN.
        redirect_slashes=False,
        lifespan=lifespan,
    )
    app.state.models = models
    app.state.needs_token = bool(access.token)
    answer_errors(app)
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/static", StaticFiles(directory=page.STATIC))
    groups = (predicting, reviewing, examples, labels, managing, dead, page)
    gates = add_routes(app, *(each.route for each in groups))
    return Guard(predicting.Shortcut(app, models), access, tokens, gates)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        raise BayestreamError(
            f"cannot listen on {host} port {port}: {error}. Choose another --host or --port"
        ) from None
    # uvloop would set this itself. Without either, as on Windows, each reply waits some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    *,
    url: str | None,
    model: str,
    host: str = "127.0.0.1",
    port: int,
    other_names: Sequence[str] = (),
    with_workers: bool,
    own_token: Callable[[], str] | None,
    on_listening: Callable[[str, str | None], object],
) -> None:
    """Until a signal comes. `on_listening` gets the page's address, and any token of its own."""
    access = Access.from_environment(host, other_names, own_token)
    config = uvicorn.Config(
        create_app(Models(url, model, with_workers), access),
        access_log=False,  # A search is in its URL, and may be someone's name.
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with _listen(host, port) as listener:
        port = listener.getsockname()[1]
        if access.token:
            # Only a link depends on this, and Redis may come later.
            with suppress(BayestreamError), Tokens(url) as tokens:
                tokens.set_page(page_address(host, port, other_names))
        on_listening(
            page_address(host, port), access.token.decode() if access.is_own_token else None
        )
        gc.freeze()  # Or each full collection would walk through every imported module.
        uvicorn.Server(config).run([listener])
