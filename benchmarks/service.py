"""Requests a second and latency under wrk on loopback, while the model is replaced and while not.

    python -m benchmarks.service [--workspace FOLDER] [--seconds 10] [--connections 8]

It serves a copy of a trained workspace's snapshot, and leaves the workspace as it is.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import psutil

from nearkin.app import Workspace
from nearkin.app.snapshot import Snapshot
from nearkin.app.workflows.attest import serving
from nearkin.ingest.sample_shop import with_typo

from .common import print_table

QUERIES = 20_000
SECONDS_A_MODEL = 2
_SCRIPT = """
local paths, n = {}, 0
for line in io.lines(%s) do paths[#paths + 1] = line end
request = function() n = n %% #paths + 1 return wrk.format("GET", paths[n]) end
done = function(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


def write_script(workspace: Workspace, folder: Path) -> Path:
    """Each request is a known query with a typo, so that none is answered from the log."""
    rng, known = random.Random(0), serving.rewriter(workspace.home).model.queries
    queries = (with_typo(query, rng) for query in rng.choices(known, k=QUERIES))
    paths, script = folder / "paths.txt", folder / "requests.lua"
    paths.write_text("".join(f"/rewrite?{urlencode({'query': q})}\n" for q in queries))
    script.write_text(_SCRIPT % json.dumps(str(paths)))
    return script


@contextmanager
def server(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "nearkin.app.cli", "serve", "--port", "0", "--workspace"]
    with subprocess.Popen([*command, folder], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield process.stderr.readline().split()[-1], psutil.Process(process.pid)
        finally:
            process.terminate()


def replace_model(snapshot: Snapshot) -> None:
    """As training ends: a new part is written, and the manifest is swapped."""
    old = snapshot.folder("attest")
    assert old
    new = snapshot.write("attest", lambda folder: shutil.copytree(old, folder, dirs_exist_ok=True))
    snapshot.serve(attest=new)


def measure(wrk: list[str], process: psutil.Process, snapshot: Snapshot | None) -> list[str]:
    swaps, before = 0, sum(process.cpu_times()[:2])
    with subprocess.Popen(wrk, stdout=subprocess.PIPE, text=True) as load:
        while snapshot and not time.sleep(SECONDS_A_MODEL) and load.poll() is None:
            replace_model(snapshot)
            swaps += 1
        last_line = load.communicate()[0].splitlines()[-1]
    requests, microseconds, median, p99, errors = map(int, last_line.split())
    cpu = sum(process.cpu_times()[:2]) - before
    rates = f"{requests / microseconds * 1e6:,.0f}", f"{cpu / requests * 1e3:.2f}"
    return [str(swaps), *rates, f"{median / 1e3:.1f}", f"{p99 / 1e3:.1f}", str(errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--connections", type=int, default=8)
    asked = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("wrk is not installed.")
    workspace = Workspace(asked.workspace)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        script, snapshot = write_script(workspace, folder), Snapshot(folder)
        parts = workspace.home.snapshot.served()
        for name in parts.values():
            shutil.copytree(workspace.home.snapshot.parts / name, snapshot.parts / name)
        snapshot.serve(**{kind: snapshot.parts / name for kind, name in parts.items()})
        with server(folder) as (address, process):
            wrk = f"wrk -t1 -c{asked.connections} -d{asked.seconds}s -s".split()
            rows = [measure([*wrk, str(script), address], process, s) for s in (None, snapshot)]
    headers = ["Models replaced", "Requests/s", "CPU a request, ms", "p50, ms", "p99, ms", "Errors"]
    print_table(headers, rows)


if __name__ == "__main__":
    main()
