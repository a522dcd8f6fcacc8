"""Commands for working on the guards' word lists."""

import click

from ...graph.text import normal_form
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
    from ..workflows.attest import serving

    fault = serving.rewriter(workspace.home).guards.objection(*map(normal_form, (query, rewrite)))
    if as_json:
        print_json({"query": query, "rewrite": rewrite, "differs_in": fault})
    else:
        click.echo(f"Refused: they differ in {fault}." if fault else "Allowed.")


@guards.command(epilog=example("nearkin guards update"))
@with_workspace
def update(workspace: Workspace) -> None:
    """Take up the workspace's words.toml, without training."""
    from ..workflows.attest import serving

    with workspace.home.locked():
        serving.serve_model(workspace.home, serving.model_folder(workspace.home))
    click.echo("The guards are up to date.")
