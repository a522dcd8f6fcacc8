"""The HTTP service. It answers from the serving snapshot, and never opens the database."""

from collections.abc import Sequence

import uvicorn

from ...graph.errors import NearkinError
from ...graph.progress import say
from ..network import is_loopback, listen, url_of
from ..workspace import Workspace
from .gate import Gate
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
    is_local = is_loopback(host)
    if (token or not is_local) and len(token or "") < SHORTEST_TOKEN:
        raise NearkinError(
            f"Serving on {host} needs a token of {SHORTEST_TOKEN} characters or more. "
            "Set NEARKIN_TOKEN, for example to the output of `openssl rand -hex 24`."
        )
    # Behind a token, a server may be reached by names that it cannot know.
    names = [host, *allowed_hosts] if is_local or allowed_hosts else None
    app = Gate(create_app(workspace, needs_token=bool(token)), names, token)
    with listen(host, port) as listener:
        say(f"Serving {workspace.folder} at {url_of(host, listener)}")
        # No access log: the addresses hold shoppers' queries.
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", http="h11")
        uvicorn.Server(config).run([listener])
