"""The command that runs the HTTP service."""

import os

import click

from ..workspace import Workspace
from .common import example, with_workspace
from .groups import nearkin


@nearkin.command(
    epilog=example("nearkin serve", "curl 'http://127.0.0.1:8000/rewrite?query=cordles+dril'")
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A name that the Host header may hold, such as a proxy's. May be repeated.",
)
@with_workspace
def serve(workspace: Workspace, host: str, port: int, allowed_hosts: tuple[str, ...]) -> None:
    """Answer rewrites and similar documents over HTTP, with no database.

    A newly trained model, or a new decision, is taken up while it runs. Any address but loopback
    needs a token in $NEARKIN_TOKEN, which clients send as `Authorization: Bearer <token>`.
    """
    from .. import service

    service.serve(workspace, host, port, os.environ.get("NEARKIN_TOKEN"), allowed_hosts)
