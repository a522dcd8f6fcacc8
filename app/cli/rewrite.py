"""The `rewrite` command."""

from typing import TYPE_CHECKING, Any

import click

from ...graph.errors import NearkinError
from ...graph.progress import say
from ...ingest.options import Reading
from ..workspace import Workspace
from .common import example, json_option, plain, print_json, with_workspace
from .groups import nearkin
from .reading import query_options

if TYPE_CHECKING:
    from ...models.attest.answers import Answer


@nearkin.command(
    epilog=example('nearkin rewrite "cordles dril"', "nearkin rewrite --file list.txt")
)
@click.argument("queries", metavar="QUERY...", nargs=-1)
@click.option("--file", metavar="FILE", help="A query a line, or a table with a query column.")
@click.option("--top", type=click.IntRange(1, 50), default=5, show_default=True, metavar="N")
@click.option("--raw", is_flag=True, help="The paper's task: no guards, and no abstaining.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0,
    help="Leave out rewrites that are less likely than this to share a product.",
)
@click.option("--explain", is_flag=True, help="Show attention, and the products behind rewrites.")
@query_options
@json_option
@with_workspace
def rewrite(
    workspace: Workspace,
    queries: tuple[str, ...],
    file: str | None,
    top: int,
    raw: bool,
    min_confidence: float,
    explain: bool,
    reading: Reading,
    as_json: bool,
) -> None:
    """Find known queries that sell what a query is after. No database is needed."""
    if not queries and file is None:
        raise NearkinError('No query was given. Try `nearkin rewrite "a query"`, or --file.')
    texts = [*queries, *(_listed(file, reading) if file is not None else ())]
    for answer in workspace.rewrite(texts, top=top, raw=raw, min_confidence=min_confidence):
        reasons = workspace.explain(answer, raw=raw) if explain else {}
        if as_json:
            print_json(answer.as_dict() | reasons)
        else:
            _print(answer, reasons)


def _listed(file: str, reading: Reading) -> list[str]:
    from ...ingest.queries import read_queries

    counted, report = read_queries(file, reading)
    if report.rejected:
        for line in report.lines():
            say(line)
    return [query for query, _ in counted]


def _print(answer: "Answer", reasons: dict[str, Any]) -> None:
    lines = [answer.query]
    if reasons:
        lines.append(f"  Read as: {reasons['read_as']}")
    if answer.abstained:
        lines.append(f"  no rewrite: {answer.abstained}")
    if reasons and answer.rewrites:
        lines.append("  Rewrites and, under each, the chance that the query wants its products:")
    for text, _, confidence in answer.rewrites:
        lines.append(f"  {confidence:4.0%}  {text}")
        lines += [
            f"          {p['chance']:4.0%}  {p['id']}  {p['title'] or ''}".rstrip()
            for p in reasons.get("behind", {}).get(text, ())
        ]
    if reasons:
        lines.append("  Attention on each trigram:")
    for part in reasons.get("attention", ()):
        weight = "unknown" if part["weight"] is None else f"{part['weight']:.3f}"
        lines.append(f"  [{part['trigram']}] {weight} {'#' * round(100 * (part['weight'] or 0))}")
    click.echo("\n".join(map(plain, lines)))
