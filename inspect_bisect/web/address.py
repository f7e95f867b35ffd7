"""Where the app listens."""

import socket
from collections.abc import Sequence

from ..errors import BisectError
from .guards import LOOPBACK_NAMES, Guard

_USUAL_PORT = 7676


class Address:
    """A listening socket, with the `url` that opens the app and the `guard` that admits it.

    Args:
        host: The address to listen on.
        port: With None, the usual one, or any other if that is taken.
        token: The secret that every request needs.
        names: Further host names by which the app is reached.
    """

    def __init__(self, host: str, port: int | None, token: str, names: Sequence[str] = ()) -> None:
        everywhere = host in ("0.0.0.0", "::")
        own_name = socket.gethostname() if everywhere else host
        self.guard = Guard(token, LOOPBACK_NAMES | {name.lower() for name in (own_name, *names)}, everywhere)
        self.socket = _listen(host, port)
        shown = f"[{own_name}]" if ":" in own_name else own_name
        self.url = f"http://{shown}:{self.socket.getsockname()[1]}/?token={token}"


def _listen(host: str, port: int | None) -> socket.socket:
    if not host:  # To a socket, that means every address.
        raise BisectError("--host is empty. Give an address, or leave it out to stay on this machine.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise BisectError(f"Cannot listen on {host}: {error.strerror}. Choose another --port or --host.") from None
