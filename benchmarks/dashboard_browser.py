"""A dashboard and a Chromium that looks at it, for the scripts that time and picture it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

_DRAWN = """() => document.querySelector('[data-test-script-state=notRunning] h1')
    && !document.querySelector('[data-testid=stSkeleton]')
    && [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
        .every(chart => chart.querySelector('.main-svg'))"""


@contextmanager
def visiting(workspace: Path) -> Iterator[tuple[Page, int]]:
    """The first page, and the id of the dashboard's process."""
    command = [sys.executable, "-m", "nearkin.app.cli", "dashboard", "--port", "0", "--no-browser"]
    server = subprocess.Popen(
        [*command, "--workspace", workspace], stderr=subprocess.PIPE, text=True
    )
    try:
        said = server.stderr.readline()
        if not (address := re.search(r"http://\S+", said)):
            sys.exit(said)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
            )
            page = browser.new_page(viewport={"width": 1366, "height": 860}, base_url=address[0])
            page.set_default_timeout(120_000)
            page.goto("/")
            drawn(page)
            yield page, server.pid
    finally:
        server.terminate()


def drawn(page: Page) -> None:
    page.wait_for_function(_DRAWN, polling=50)
