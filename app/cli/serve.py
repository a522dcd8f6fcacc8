"""The command that runs the HTTP service."""

import os

from ..workspace import Workspace
from .common import example, listening_options, with_workspace
from .groups import nearkin


@nearkin.command(
    epilog=example("nearkin serve", "curl 'http://127.0.0.1:8000/rewrite?query=cordles+dril'")
)
@listening_options(port=8000)
@with_workspace
def serve(workspace: Workspace, host: str, port: int, allowed_hosts: tuple[str, ...]) -> None:
    """Answer rewrites and similar documents over HTTP, with no database.

    A newly trained model, or a new decision, is taken up while it runs. Any address but loopback
    needs a token in $NEARKIN_TOKEN, which clients send as `Authorization: Bearer <token>`.
    """
    from .. import service

    service.serve(workspace, host, port, os.environ.get("NEARKIN_TOKEN"), allowed_hosts)
