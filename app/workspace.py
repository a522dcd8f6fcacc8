"""One shop's data and models: the object that every face of nearkin works through."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .home import Home

if TYPE_CHECKING:
    from ..graph.corpus import Document
    from ..models.snuh.answers import Encoded, Order, Similar
    from .workflows.documents import Documents
    from .workflows.searches import Searches


class Workspace:
    """A folder with a shop's graph and models: `folder`, else $NEARKIN_WORKSPACE, else .nearkin.

    Each part is imported on first use, so answering never pays for torch or the driver.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.home = Home(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The workspace's Neo4j keeps running."""
        self.home.close()

    @property
    def folder(self) -> Path:
        return self.home.folder

    @cached_property
    def searches(self) -> "Searches":
        """The search log and the catalogue."""
        from .workflows.searches import Searches

        return Searches(self.home)

    @cached_property
    def documents(self) -> "Documents":
        """The document collection and its binary codes."""
        from .workflows.documents import Documents

        return Documents(self.home)

    def similar(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        top: int = 10,
        order: "Order" = "auto",
    ) -> "Similar":
        """The documents nearest to a text, or to the stored document with this id."""
        return self.documents.similar(text, id=id, top=top, order=order)

    def encode(self, documents: "Sequence[Document | str]") -> "list[Encoded]":
        """The binary codes of documents or texts."""
        return self.documents.encode(documents)

    def cypher(
        self, statement: str, parameters: Mapping[str, Any] | None = None, timeout: float = 60
    ) -> Iterator[dict[str, Any]]:
        """The rows of a read-only statement. Nodes come as their properties."""
        from ..graph.store.readonly import ask

        return (row.data() for row in ask(self.home.database(), statement, parameters, timeout))
