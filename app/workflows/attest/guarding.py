"""What `Workspace.guards` offers."""

from ....graph.text import as_read
from ...home import Home
from . import serving


class Guarding:
    def __init__(self, home: Home) -> None:
        self._home = home

    def check(self, query: str, rewrite: str) -> str | None:
        """What the two differ in, such as "brand", or None if the guards allow the rewrite."""
        return serving.rewriter(self._home).guards.objection(as_read(query), as_read(rewrite))

    def update(self) -> None:
        """Take up the workspace's words.toml, without training."""
        with self._home.locked():
            serving.serve_model(self._home, serving.model_folder(self._home))
