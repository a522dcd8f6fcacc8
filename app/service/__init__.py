"""The HTTP service. It answers from the serving snapshot, and never opens the database."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address

import uvicorn

from ...graph.errors import NearkinError
from ...graph.progress import say
from ..workspace import Workspace
from .gate import LOOPBACK_NAMES, Gate
from .routes import create_app

SHORTEST_TOKEN = 16


def serve(
    workspace: Workspace,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
) -> None:
    """Answer until interrupted. Port 0 takes any free port."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise NearkinError(f"{host!r} is no address of this machine. Try 127.0.0.1.") from error
    is_local = ip_address(address[0]).is_loopback
    if (token or not is_local) and len(token or "") < SHORTEST_TOKEN:
        raise NearkinError(
            f"Serving on {host} needs a token of {SHORTEST_TOKEN} characters or more. "
            "Set NEARKIN_TOKEN, for example to the output of `openssl rand -hex 24`."
        )
    # Behind a token, a server may be reached by names that it cannot know.
    names = [*LOOPBACK_NAMES, host, *allowed_hosts] if is_local or allowed_hosts else None
    app = Gate(create_app(workspace, needs_token=bool(token)), names, token)
    with _listening(family, address) as listener:
        shown = f"[{host}]" if ":" in host else host
        say(f"Serving {workspace.folder} at http://{shown}:{listener.getsockname()[1]}")
        # No access log: the addresses hold shoppers' queries.
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", http="h11")
        uvicorn.Server(config).run([listener])


def _listening(family: socket.AddressFamily, address: tuple) -> socket.socket:
    try:
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except OSError as error:
        raise NearkinError(
            f"Cannot listen on {address[0]}, port {address[1]}: "
            f"{str(error.strerror).partition(' (')[0]}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
