"""HTTP and the web page."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from bayestream import BayestreamError
from bayestream_cli.commands.worker import start_logging
from bayestream_cli.flags import Target

PORT = 8000

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]


def web_server() -> Callable[..., None]:
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise BayestreamError("serving needs the extra `web`: pip install 'bayestream[web]'")
    from bayestream_web.app import serve

    return serve


def serve(
    *,
    host: Annotated[str, Option(help="Any but loopback needs BAYESTREAM_TOKEN.")] = "127.0.0.1",
    port: Port = PORT,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            envvar="BAYESTREAM_ALLOW_HOST",
            help="A name by which others call this server. Repeat for several.",
        ),
    ] = None,
    worker: Annotated[bool, Option("--worker", help="Run a worker for each model too.")] = False,
    target: Target,
) -> None:
    """Serve the web page and the HTTP API, for all models.

    Example: bayestream serve --worker
    """
    run = web_server()
    start_logging(json=False)
    place = "" if target.model == "default" else f"#/{target.model}/overview"
    with suppress(KeyboardInterrupt):
        run(
            url=target.url,
            model=target.model,
            host=host,
            port=port,
            other_names=allow_host or (),
            with_workers=worker,
            on_listening=lambda address: print(f"serving on {address}{place}", flush=True),
        )
