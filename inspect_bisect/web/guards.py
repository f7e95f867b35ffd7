"""Who may talk to the app."""

import ipaddress
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request, Response

from .rendering import error_response

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})

_COOKIE_SECONDS = 30 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    """Checks the Host, the Origin and the token of every request.

    Attributes:
        token: The secret in the printed address.
        names: The host names by which the app may be reached. Another name may be a site that has pointed its own
            DNS record at this machine.
        any_address: Whether any IP address may stand for a name, as when the app listens on all of them.
    """

    token: str
    names: frozenset[str] = LOOPBACK_NAMES
    any_address: bool = False

    async def __call__(self, request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or await call_next(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if self._is_token(request.query_params.get("token")):
            response.set_cookie(_cookie(request), self.token, _COOKIE_SECONDS, httponly=True, samesite="lax")
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_own_host(host):
            advice = "Use the address that it printed, or start it with --allow-host and this name."
            return error_response(request, 400, "This is not the app's address", advice)
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return error_response(request, 403, "Another site sent this request", "Open the app itself, and try there.")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(request.query_params.get("token")) or self._is_token(bearer):
            return None
        if not self._is_token(request.cookies.get(_cookie(request))):
            advice = (
                "Open the whole address that inspect-bisect printed when it started, with its token, or ask whoever "
                "started it for that address. Your drafts are kept."
            )
            return error_response(request, 401, "This page needs its access link", advice)
        # A browser sends the cookie with another site's request too, but names the origin of every POST.
        if request.method not in ("GET", "HEAD") and origin is None:
            return error_response(request, 403, "This request names no origin", "Open the app itself, and try there.")
        return None

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), self.token.encode())

    def _is_own_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self.names or (self.any_address and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False


def _cookie(request: Request) -> str:
    """Cookies ignore ports, so two apps on one machine need two names."""
    _, port = request.scope["server"]
    return f"inspect-bisect-{port}"
