"""The query model's reports, as a terminal shows them."""

from typing import Any

import click

from ..workspace import Workspace
from .common import print_table


def print_run(workspace: Workspace, outcome: dict[str, Any]) -> None:
    if outcome["evaluation"]:
        print_evaluation(outcome["evaluation"])
    if answers := workspace.attest.examples():
        click.echo("\nRewrites of some of the log's rare queries:")
        print_table(
            ["Query", "Rewrites"],
            ([a.query, " | ".join(r.query for r in a.rewrites)] for a in answers),
        )
        click.echo()
    print_model(outcome["model"])


def print_model(facts: dict[str, Any]) -> None:
    click.echo(
        f"Published {facts['id']}, which knows {facts['queries']:,} queries. "
        'Try `nearkin rewrite "a query"`.'
    )


def print_evaluation(figures: dict[str, Any]) -> None:
    methods, kinds = figures["methods"], list(figures["kinds"])
    click.echo(
        f"{figures['held_out_queries']:,} held-out queries, each rewritten into five of "
        f"{figures['known_queries']:,} known ones.\n"
        "Percentages of the best reachable, with 95% intervals; nDCG is of the products offered.\n"
    )
    print_table(
        ["Method", "Precision@20", "Recall@20", "F1", "nDCG@10"],
        (
            [
                m["label"],
                *(_interval(m[k]) for k in ("precision", "recall", "f1")),
                f"{m['ndcg']:.3f}",
            ]
            for m in methods
        ),
    )
    click.echo()
    print_table(
        ["F1 by kind of query", *(f"{kind} ({figures['kinds'][kind]:,})" for kind in kinds)],
        ([m["label"], *(f"{m['f1_by_kind'][kind]:.1f}" for kind in kinds)] for m in methods),
    )
    if "trust" in figures:
        _print_trust(figures["trust"]["guarded"], figures["trust"]["queries"])


def _print_trust(guarded: dict[str, Any], queries: int) -> None:
    click.echo(
        f"\nWith the guards, on all {queries:,} held-out queries "
        f"(expected calibration error {guarded['calibration_error']:.3f}):"
    )
    print_table(
        ["--min-confidence", "Queries answered", "First rewrite shares a product"],
        (
            [f"{row['min_confidence']:g}", f"{row['coverage']:.0%}", f"{row['precision']:.0%}"]
            for row in guarded["by_minimum"]
            if row["coverage"]
        ),
    )


def _interval(estimate: dict[str, float]) -> str:
    return "{value:.1f} ({low:.1f}-{high:.1f})".format(**estimate)
