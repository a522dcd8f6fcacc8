"""The dashboard: Streamlit pages over a `Workspace`, behind a gate of its own."""

import os
import socket
import webbrowser
from collections.abc import Sequence
from ipaddress import ip_address

from ...graph.errors import NearkinError
from ...graph.progress import say
from ..workspace import Workspace

PASSWORD = "NEARKIN_DASHBOARD_PASSWORD"
SHORTEST_PASSWORD = 8


def launch(
    workspace: Workspace,
    host: str = "127.0.0.1",
    port: int = 8501,
    allowed_hosts: Sequence[str] = (),
    open_browser: bool = False,
) -> None:
    """Serve the dashboard until interrupted. Port 0 takes any free port."""
    password = os.environ.get(PASSWORD) or None
    with _listening(host, port, password) as listener:
        import uvicorn

        from .gate import Gate
        from .site import site

        app = Gate(site(workspace), [host, *allowed_hosts], password)
        address, port = listener.getsockname()[:2]
        name = "localhost" if ip_address(address).is_unspecified else host
        url = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        say(f"The dashboard of {workspace.folder} is at {url} (Ctrl-C stops it).")
        if open_browser:
            webbrowser.open(url)
        # No access log: the addresses hold shoppers' queries.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            ws="websockets-sansio",
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int, password: str | None) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        is_local = ip_address(address[0]).is_loopback
        if (password or not is_local) and len(password or "") < SHORTEST_PASSWORD:
            raise NearkinError(
                f"A dashboard on {host} needs a password of {SHORTEST_PASSWORD} characters or "
                f"more. Set {PASSWORD}."
            )
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise NearkinError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
