"""Where a Neo4j database is, and how to log in to it."""

import os
from dataclasses import dataclass, field
from typing import Self

from .errors import NearkinError


@dataclass(frozen=True)
class Connection:
    uri: str
    username: str = "neo4j"
    password: str = field(default="", repr=False)
    database: str | None = None  # None is the server's default

    def __post_init__(self) -> None:
        if "@" in self.uri:
            raise NearkinError(
                "NEO4J_URI must not hold a login. Use NEO4J_USERNAME and NEO4J_PASSWORD."
            )

    @classmethod
    def from_environment(cls) -> Self | None:
        """The user's own server, if NEO4J_URI names one."""
        if not (uri := os.environ.get("NEO4J_URI", "").strip()):
            return None
        return cls(
            uri,
            os.environ.get("NEO4J_USERNAME") or "neo4j",
            os.environ.get("NEO4J_PASSWORD", ""),
            os.environ.get("NEO4J_DATABASE") or None,
        )
