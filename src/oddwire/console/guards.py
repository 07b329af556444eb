"""What every request passes first, and the headers that every answer gets."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

API = "/api"
LARGEST_BODY = 1 << 16
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, as at the near end of a tunnel
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (_refusal(scope["path"], Headers(scope=scope), token) or app)(scope, receive, send_with_headers)

    return guard


def _refusal(path: str, headers: Headers, token: str) -> JSONResponse | None:
    if not LOOPBACK.fullmatch(host := headers.get("host", "").lower()):
        return _problem(403, "the console answers only as 127.0.0.1, [::1] or localhost")
    if headers.get("origin") not in (None, f"http://{host}"):
        return _problem(403, "the console answers only its own pages")
    scheme, _, given = headers.get("authorization", "").partition(" ")
    is_known = scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
    if path.startswith(f"{API}/") and not is_known:  # the pages' own files hold nothing of the site
        return _problem(401, "this needs the console's token", {"WWW-Authenticate": "Bearer"})
    if "transfer-encoding" in headers:
        return _problem(411, "a body needs a Content-Length")
    if int(headers.get("content-length", 0)) > LARGEST_BODY:
        return _problem(413, f"a body is at most {LARGEST_BODY:,} bytes")
    return None


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
