"""How long a warm interaction takes on each page, in a workspace with home-depot and 20news.

    python -m benchmarks.dashboard_speed WORKSPACE

The clock runs from the key or click until the page has run and its charts are drawn. CPU time,
which a busy machine does not stretch, is that of the dashboard, Neo4j and the browser's page.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Page

from nearkin.app import Workspace

from .common import print_table
from .dashboard_browser import drawn, visiting

WORDS = ("door", "paint", "drill", "light", "tile")
WARM_UPS = 2
Action = Callable[[int], object]

_WATCH = """() => {
    const app = document.querySelector('[data-test-script-state]');
    window.ran = false;
    new MutationObserver(() => { window.ran = true }).observe(app, {attributes: true});
}"""


def _interactions(page: Page) -> Iterator[tuple[str, str, Action]]:
    """(page, what is done, how it is done the nth time)"""

    def typing(label: str, template: str = "{}") -> Action:
        def enter(n: int) -> None:
            page.get_by_label(label, exact=True).fill(template.format(WORDS[n]))
            page.keyboard.press("Enter")

        return enter

    def clicking(*texts: str) -> Action:
        main = page.get_by_test_id("stMain")
        return lambda n: main.get_by_text(texts[n % len(texts)], exact=True).first.click()

    yield "/", "Change the measure", clicking("Recall", "F1")
    yield "/rewrite", "Type a query", typing("Query", "outdor {} whte")
    yield "/neighborhood", "Move, one hop", typing("Find")
    yield "/neighborhood?hops=3", "Move, three hops", typing("Find")
    yield (
        "/attention",
        "Change the variance",
        clicking("Vectors (its theory)", "Attention weights (the paper's plot)"),
    )
    yield "/attention", "Open the simulator or PMI", clicking("Simulator", "PMI")
    yield "/documents", "Find a document", typing("Find")
    yield "/map", "Search", typing("Search")
    yield "/review", "Change the state", clicking("Approved", "Proposed")
    yield "/cypher", "Run", typing("Parameters, as JSON", '{{"query": "{}", "top": 5}}')


def _measured(page: Page, servers: list[psutil.Process], act: Action) -> list[float]:
    """Medians of the wall time, the servers' CPU time and the page's."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clocks() -> list[float]:
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        return [
            time.perf_counter(),
            *(sum(s.cpu_times()[:2]) for s in servers),
            metrics["TaskDuration"],
        ]

    runs = []
    for n in range(len(WORDS)):
        page.evaluate(_WATCH)
        before = clocks()
        act(n)
        page.wait_for_function("window.ran", polling=50)
        drawn(page)
        runs.append([now - then for now, then in zip(clocks(), before, strict=True)])
    return [median(column) for column in zip(*runs[WARM_UPS:], strict=True)]


def main(folder: Path) -> None:
    with Workspace(folder) as workspace:
        workspace.review.propose()
        neo4j = workspace.home.local_server.process()
    rows = []
    with visiting(folder) as (page, pid):
        for address, what, act in _interactions(page):
            page.goto(address)
            drawn(page)
            seconds = _measured(page, [psutil.Process(pid), neo4j], act)
            rows.append([address, what, *(f"{s:.2f}" for s in [*seconds, sum(seconds[1:])])])
    print_table(["Page", "Interaction", "Wall, s", "Dashboard", "Neo4j", "Browser", "CPU, s"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path)
    main(parser.parse_args().workspace)
