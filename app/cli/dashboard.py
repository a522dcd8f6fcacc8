"""The command that opens the dashboard."""

import sys

import click

from ..workspace import Workspace
from .common import example, listening_options, with_workspace
from .groups import nearkin


@nearkin.command(epilog=example("nearkin dashboard", "nearkin dashboard --port 0 --no-browser"))
@listening_options(port=8501)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@with_workspace
def dashboard(
    workspace: Workspace, host: str, port: int, allowed_hosts: tuple[str, ...], no_browser: bool
) -> None:
    """Explore the graph and the models, and review rules, in a browser.

    Any address but loopback needs a password in $NEARKIN_DASHBOARD_PASSWORD.
    """
    from ..dashboard import launch

    launch(workspace, host, port, allowed_hosts, sys.stdout.isatty() and not no_browser)
