"""Every speed figure beside its rival, in one table.

python -m benchmarks.speed [--only store attest snuh]
"""

import argparse
from importlib import import_module

from .common import print_races

PARTS = ("store", "attest", "snuh")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    modules = (import_module(f".{part}_speed", __package__) for part in parser.parse_args().only)
    print_races([race for module in modules for race in module.races()])
