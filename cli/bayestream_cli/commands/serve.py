"""HTTP and the web page."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from bayestream import BayestreamError
from bayestream_cli.commands.worker import start_logging, suit_process_to_many_models
from bayestream_cli.flags import Target
from bayestream_cli.output import safe

PORT = 8000

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]


def web_server() -> Callable[..., None]:
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise BayestreamError("serving needs the extra `web`: pip install 'bayestream[web]'")
    from bayestream_web.app import serve

    return serve


def sign_in_link(page: str, token: str) -> str:
    """A browser sends nothing after the # to any server, so the token is in no log."""
    return f"{page}{'?' if '#' in page else '#'}token={token}"


def serve(
    *,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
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
    no_token: Annotated[
        bool, Option("--no-token", help="Let every user of this machine in. Loopback only.")
    ] = False,
    target: Target,
) -> None:
    """Serve the web page and the HTTP API, for all models.

    Example: bayestream serve --worker
    """
    run = web_server()
    start_logging(json=False)
    suit_process_to_many_models()
    place = "" if target.model == "default" else f"#/{target.model}/overview"
    from bayestream_web.own_token import kept_token, token_file

    def show(address: str, token: str | None) -> None:
        lines = [f"serving on {address}{place}"]
        if token:
            lines += [f"sign in with {sign_in_link(address + place, token)}"]
            lines += [f"scripts can read the token from {token_file()}"]
        print("\n".join(map(safe, lines)), flush=True)

    with suppress(KeyboardInterrupt):
        run(
            url=target.url,
            model=target.model,
            host=host,
            port=port,
            other_names=allow_host or (),
            with_workers=worker,
            own_token=None if no_token else kept_token,
            on_listening=show,
        )
