"""Which column holds what: the user's word first, then the usual names in any spelling."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from ..graph.errors import NearkinError
from .options import Reading
from .report import Report

_OPTIONS = {option.name for option in fields(Reading)}


class WrongKindError(NearkinError):
    """The file is not a table of the kind that was asked for."""


def name_key(name: str) -> str:
    """What "Search term", "search_term" and "searchTerm" have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


@dataclass(frozen=True)
class Column:
    role: str
    usual_names: str  # separated by commas, the likeliest first
    required: bool = False

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(name_key(name) for name in self.usual_names.split(",")))

    @property
    def flag(self) -> str | None:
        return f"--{self.role}-column" if f"{self.role}_column" in _OPTIONS else None

    def given(self, reading: Reading) -> str | None:
        return getattr(reading, f"{self.role}_column", None)

    def candidates(self, header: Sequence[str], reading: Reading) -> list[int]:
        given = self.given(reading)
        if given in header:
            return [i for i, name in enumerate(header) if name == given]
        if given and given.isdecimal():
            return [int(given) - 1] if 0 < int(given) <= len(header) else []
        found = [name_key(name) for name in header]
        keys = [name_key(given)] if given else self.keys
        return [i for key in keys if key in found for i, name in enumerate(found) if name == key]


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    columns: Sequence[Column]
    # The roles of a table's first columns where it has no header.
    order: Sequence[str] = ()
    # Whether these roles will do even though a required one is missing.
    will_do: Callable[[Collection[str]], bool] = lambda roles: False
    # Whether a table with these rows and no header is plainly in that order.
    in_order: Callable[[Sequence[Sequence[str]]], bool] = lambda rows: False

    def match(self, header: Sequence[str], reading: Reading) -> dict[str, int]:
        """The position of each role that is present. No column has two roles."""
        positions: dict[str, int] = {}
        for column in sorted(self.columns, key=lambda column: column.given(reading) is None):
            free = [i for i in column.candidates(header, reading) if i not in positions.values()]
            if free:
                positions[column.role] = free[0]
        return positions

    def by_order(self, width: int, reading: Reading) -> dict[str, int]:
        given = self.match([""] * width, reading)
        unsaid = {column.role for column in self.columns if column.given(reading) is None}
        usual = enumerate(self.order[:width])
        return {role: i for i, role in usual if role in unsaid and i not in given.values()} | given

    def missing(self, roles: Collection[str], reading: Reading) -> list[Column]:
        return [
            column
            for column in self.columns
            if column.role not in roles
            and (
                column.given(reading) not in (None, "none")
                or (column.required and not self.will_do(roles))
            )
        ]

    def require(
        self, file: str, header: Sequence[str], roles: Collection[str], reading: Reading
    ) -> None:
        if missing := self.missing(roles, reading):
            wanted = " and no ".join(f"{c.given(reading) or c.role!r} column" for c in missing)
            flags = " and ".join(column.flag for column in missing if column.flag)
            remedy = f"Pass {flags} with a column's name" if flags else "Add it to the header"
            if flags and len(header) == 1:
                remedy += ", or --separator if the names have run together"
            elif flags and not roles:
                remedy += ", or --no-header if that row is data"
            raise WrongKindError(f"{file} has no {wanted}; found {listed(header)}. {remedy}.")

    def describe(
        self, header: Sequence[str], positions: dict[str, int], reading: Reading, report: Report
    ) -> None:
        for column in self.columns:
            if column.role not in positions:
                continue
            name = header[positions[column.role]]
            report.choose(column.role, name)
            rivals = [i for i in column.candidates(header, reading) if i not in positions.values()]
            if rivals and column.flag:
                report.note(
                    f"Took {name!r} as the {column.role} column. It could also be "
                    f"{listed([header[i] for i in rivals])}: pass {column.flag} to choose."
                )


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = [repr(name[:50]) for name in names if name]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"
