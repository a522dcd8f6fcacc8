"""Commands for working on the guards' word lists."""

import click

from ..workspace import Workspace
from .common import example, json_option, print_json, with_workspace
from .groups import nearkin


@nearkin.group(epilog=example('nearkin guards check "drill" "dewalt 20v drill"'))
def guards() -> None:
    """Try the guards on a pair of queries, or have them take up your word lists."""


@guards.command(epilog=example('nearkin guards check "18v drill" "18 volt drill"'))
@click.argument("query")
@click.argument("rewrite")
@json_option
@with_workspace
def check(workspace: Workspace, query: str, rewrite: str, as_json: bool) -> None:
    """Say whether the guards would let REWRITE stand in for QUERY."""
    fault = workspace.guards.check(query, rewrite)
    if as_json:
        print_json({"query": query, "rewrite": rewrite, "differs_in": fault})
    else:
        click.echo(f"Refused: they differ in {fault}." if fault else "Allowed.")


@guards.command(epilog=example("nearkin guards update"))
@with_workspace
def update(workspace: Workspace) -> None:
    """Take up the workspace's words.toml, without training."""
    workspace.guards.update()
    click.echo("The guards are up to date.")
