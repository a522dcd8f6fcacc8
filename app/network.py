"""What the service and the dashboard share: opening a port, and reading a Host header."""

import re
import socket
from collections.abc import Iterable
from ipaddress import ip_address

from ..graph.errors import NearkinError

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def is_loopback(host: str) -> bool:
    return ip_address(_resolved(host, 0)[1][0]).is_loopback


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free port."""
    family, address = _resolved(host, port)
    try:
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise NearkinError(
            f"Cannot listen on {host}, port {port}: {str(error.strerror).partition(' (')[0]}. "
            "Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    name = "localhost" if ip_address(address).is_unspecified else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def allows(names: Iterable[str], host_header: str) -> bool:
    """A web page can point its own name at 127.0.0.1, but the browser still sends that name."""
    asked = re.sub(r":\d*$", "", host_header).lower().strip("[]")
    return any(asked == name.lower().strip("[]") for name in (*_LOOPBACK_NAMES, *names))


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise NearkinError(f"{host!r} is no address of this machine. Try 127.0.0.1.") from error
    return family, address[:2]
