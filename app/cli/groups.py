"""The command tree's inner nodes. Each module of commands attaches its own leaves."""

from pathlib import Path

import click

from .common import example, workspace_option


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("nearkin run searches.csv", 'nearkin rewrite "cordles dril"'),
)
@workspace_option
@click.version_option(package_name="nearkin")
def nearkin(folder: Path | None) -> None:
    """Query rewrites and similar documents, learned from your own data in Neo4j."""


@nearkin.group(epilog=example("nearkin ingest searches searches.csv"))
def ingest() -> None:
    """Load files into the graph."""


@nearkin.group(epilog=example("nearkin train attest", "nearkin train snuh --bits 64"))
def train() -> None:
    """Train a model on the graph, and publish it."""


@nearkin.group(epilog=example("nearkin evaluate attest", "nearkin evaluate snuh"))
def evaluate() -> None:
    """Measure a model on held-out data, beside its baselines."""
