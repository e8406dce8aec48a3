"""Named tokens for the page and the HTTP API."""

import sys
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option

from bayestream import Tokens
from bayestream.results import Role
from bayestream_cli.commands.serve import sign_in_link
from bayestream_cli.flags import Json, Url
from bayestream_cli.output import note, report, say, say_json

Name = Annotated[str, Argument(help="Whose it is. Its labels have this as their `by`.")]


def _show_link(page: str | None, token: str) -> None:
    """A script captures the token from standard output. Its standard error often goes to a log."""
    is_for_a_person = sys.stderr.isatty()
    link = sign_in_link(page or "", token if is_for_a_person else "TOKEN")
    if not is_for_a_person:
        link += " (with the token in place of TOKEN)"
    if not page:
        note(f"To sign in, open the address of the page with this at its end: {link}")
        return
    note(f"To sign in, open {link}")
    if urlsplit(page).hostname in ("127.0.0.1", "::1", "localhost"):
        note("That works only on the machine that runs `serve`.")
    note("If people reach the page by another address, put that before the #.")


def create(
    name: Name,
    *,
    role: Annotated[Role, Option(help="What it may do.")],
    model: Annotated[
        list[str] | None,
        Option(
            "--model", "-m", metavar="PATTERN", help="Such as 'acme-*'. Repeatable. Default: all."
        ),
    ] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Make a token, and print it this once, with a link that signs in.

    Example: bayestream token create helpdesk --role label -m 'tickets-*'
    """
    with Tokens(url) as tokens:
        token = tokens.create(name, role, model or ["*"])
        (info,) = tokens.find([token])
        page = None if role == "predict" else tokens.page()
    link = page and sign_in_link(page, token)
    report(json, {**(info or {}), "token": token, "link": link}, token)
    scope = ", ".join(model) if model else "every model"
    note(f"It has the role {role} on {scope}. Keep it now, as it cannot be shown again.")
    if role != "predict":  # The page has nothing for that role.
        _show_link(page, token)


def list_(*, url: Url = None, json: Json = False) -> None:
    """List the tokens: name, role, models and when each was made.

    Example: bayestream token list
    """
    with Tokens(url) as tokens:
        found = tokens.list()
    for each in found:
        if json:
            say_json(each)
        else:
            say(each["name"], each["role"], ",".join(each["models"]), each["created"])
    if not found:
        note("no named tokens")


def revoke(name: Name, *, url: Url = None, json: Json = False) -> None:
    """End a token at once, also on servers that are running.

    Example: bayestream token revoke helpdesk
    """
    with Tokens(url) as tokens:
        tokens.revoke(name)
    report(json, {"revoked": name}, f"revoked {name}")
