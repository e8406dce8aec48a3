"""The checks that every request passes before it reaches a route, and every reply's headers."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bayestream import BayestreamError, Tokens, UnknownModel
from bayestream.results import TokenInfo
from bayestream_web.access import Access
from bayestream_web.callers import Caller
from bayestream_web.errors import Refused, refusal, web_problem
from bayestream_web.gathering import Gatherer
from bayestream_web.limits import MAX_BODY_BYTES, MAX_FILE_BYTES
from bayestream_web.routing import Gate

PREDICT_PATH = re.compile(r"/v1/models/([^/]+)/predict")
_UPLOAD = re.compile(r"/v1/models/[^/]+/seed")
_STATIC = re.compile("/static/")
_SCHEME = re.compile(rb"^https?://")
_PORT = re.compile(rb":\d+$")

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the body is over the limit of {limit:,} bytes")


def _limited(receive: Receive, limit: int) -> Receive:
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise _too_large(limit)
        return message

    return counting


def _find(tokens: Tokens, given: list[str]) -> list[TokenInfo | None]:
    try:
        return tokens.find(given)
    except BayestreamError:  # Its cause names the server, and this caller is not yet known.
        raise HTTPException(503, "the token cannot be checked, as Redis cannot be used") from None


class Guard:
    def __init__(self, app: ASGIApp, access: Access, tokens: Tokens, gates: Sequence[Gate]) -> None:
        self._app = app
        self._access = access
        self._gates = gates
        self._public = [_STATIC, *(each.path for each in gates if each.needs == "nothing")]
        self._named = Gatherer(partial(_find, tokens))
        self._knows_host = lru_cache(64)(access.knows_host)

    def _check_site(self, path: str, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"").lower()
        if not self._knows_host(host.decode("latin-1")):
            raise Refused(
                403, "unknown_host", "the Host is not a name of this server: see --allow-host"
            )
        # An image's request has no Origin. A link to the page may be followed from anywhere.
        site = b"none" if path == "/" else headers.get(b"sec-fetch-site", b"none")
        origin = _SCHEME.sub(b"", headers.get(b"origin", b"").lower())
        # A proxy may drop the port from Host. Then the browser's word, or the token, must do.
        if (site == b"same-origin" or self._access.token) and not _PORT.search(host):
            origin = _PORT.sub(b"", origin)
        if origin not in (b"", host) or site not in (b"none", b"same-origin"):
            raise Refused(403, "other_site", "requests from other sites are refused")

    async def _caller(self, headers: dict[bytes, bytes]) -> Caller:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        token = token.strip() if scheme.lower() == b"bearer" else b""
        if caller := self._access.caller_with(token):
            return caller
        # Looked up for every request, so that a revoked token ends at once.
        if named := await self._named.ask(token.decode("latin-1")):
            return Caller.of(named)
        raise HTTPException(
            401,
            "the token is missing or wrong: send `Authorization: Bearer TOKEN`",
            {"WWW-Authenticate": "Bearer"},
        )

    async def _admitted(self, scope: Scope, headers: dict[bytes, bytes]) -> Scope:
        """Nothing here depends on whether a model exists, so no refusal tells that."""
        method, path = scope["method"], scope["path"]
        if method in ("GET", "HEAD") and any(each.match(path) for each in self._public):
            return {**scope, "method": "GET"}  # For a HEAD, the server leaves out the body.
        caller = await self._caller(headers)
        for gate in self._gates:
            if gate.method == method and (found := gate.path.match(path)):
                break
        else:
            others = sorted({each.method for each in self._gates if each.path.match(path)})
            if others:
                raise HTTPException(405, None, {"Allow": ", ".join(others)})
            raise HTTPException(404)
        if gate.needs != "nothing" and not caller.may(gate.needs):
            raise Refused(
                403,
                "role_too_low",
                f"this needs the role {gate.needs}, and the token has {caller.role}",
            )
        if (model := found.groupdict().get("model")) and not caller.sees(model):
            cause = f"this token has no such model: it is for {', '.join(caller.models)}"
            raise UnknownModel(web_problem("model_outside_token", cause))
        return {**scope, "caller": caller}

    def _checked_body(self, path: str, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        is_file = _UPLOAD.fullmatch(path)
        is_chunked = b"transfer-encoding" in headers
        limit = MAX_FILE_BYTES if is_file else MAX_BODY_BYTES
        if (size := int(headers.get(b"content-length", 0))) > limit:
            raise _too_large(limit)
        is_json = headers.get(b"content-type", b"").lower().startswith(b"application/json")
        if (size or is_chunked) and not (is_json or is_file):
            raise Refused(415, "not_json", "send JSON, with `Content-Type: application/json`")
        return _limited(receive, limit) if is_chunked else receive

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            path = scope["path"]
            headers = dict(scope["headers"])
            try:
                self._check_site(path, headers)
                scope = await self._admitted(scope, headers)
                receive = self._checked_body(path, headers, receive)
            except (HTTPException, UnknownModel) as error:
                app = refusal(error)
        await app(scope, receive, send_with_headers)
