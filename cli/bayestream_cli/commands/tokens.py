"""Named tokens for the page and the HTTP API."""

from typing import Annotated

from typer import Argument, Option

from bayestream import Tokens
from bayestream.results import Role
from bayestream_cli.flags import Json, Url
from bayestream_cli.output import note, report, say, say_json

Name = Annotated[str, Argument(help="Whose it is. Its labels have this as their `by`.")]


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
    """Make a token, and print it this once.

    Example: bayestream token create helpdesk --role label -m 'tickets-*'
    """
    with Tokens(url) as tokens:
        token = tokens.create(name, role, model or ["*"])
        (info,) = tokens.find([token])
    report(json, {**(info or {}), "token": token}, token)
    scope = ", ".join(model) if model else "every model"
    note(f"It has the role {role} on {scope}. Keep it now, as it cannot be shown again.")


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
