"""Where a link leads, past any gateway that has wrapped it."""

import re
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

_HOST = re.compile(r"[\w.:-]+")
_DEEPEST = 4
# Any other host also counts itself, or a spammer could name a good site in a parameter.
_GATEWAY = re.compile(
    r"(.+\.)?(safelinks\.protection\.(outlook\.com|office365\.us)"
    r"|urldefense\.(com|us|proofpoint\.com)|linkprotect\.cudasvc\.com)"
    r"|(www\.)?google\.(com|[a-z]{2}|com?\.[a-z]{2})|l\.facebook\.com"
)
_URL_DEFENSE_3 = re.compile(r"/v3/__(https?:/+[^/*;]+?)(?:[/*;]|__|$)")


def _wrapped(host: str, path: str, query: str) -> str | None:
    if "urldefense" in host:
        if found := _URL_DEFENSE_3.match(path):
            return re.sub(":/+", "://", found[1])
        if path.startswith("/v2/"):
            query = query.replace("-", "%").replace("_", "/")
    values = (value for _, value in parse_qsl(query))
    return next((each for each in values if each.lower().startswith(("http://", "https://"))), None)


def hosts_of(link: str, depth: int = _DEEPEST) -> list[str]:
    with suppress(ValueError):
        parts = urlsplit("//" + link if link[:4].lower() == "www." else link)
        if found := _HOST.match(unquote(parts.hostname or "")):
            host = found[0].lower().strip(".")
            inner = _wrapped(host, parts.path, parts.query) if depth else None
            behind = hosts_of(inner, depth - 1) if inner else []
            return behind if behind and _GATEWAY.fullmatch(host) else [host, *behind]
    return []
