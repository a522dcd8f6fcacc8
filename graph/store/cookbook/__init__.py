"""Statements for users to run as they stand. docs/cypher.md prints them, and the dashboard too.

Each file starts with `// title` and then `// parameters as a JSON object`.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    title: str
    parameters: dict[str, Any]  # examples
    statement: str


def recipes() -> dict[str, Recipe]:
    """By file name, without the suffix."""
    return {path.stem: _recipe(path) for path in sorted(Path(__file__).parent.glob("*.cypher"))}


def _recipe(path: Path) -> Recipe:
    title, parameters, statement = path.read_text(encoding="utf-8").split("\n", 2)
    return Recipe(title[3:], json.loads(parameters[3:]), statement.strip())
