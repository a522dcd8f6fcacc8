"""A user's choices for training the query model."""

from dataclasses import dataclass

from ....models.attest.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Training:
    """Each is also a flag: `min_count` is `--min-count`."""

    seed: int = 0
    teacher: str | None = None  # a sentence-transformers model to distil, by name or folder
    min_count: int = 1  # leave out queries with fewer events
    subgraph: str | None = None  # Cypher that returns the queries to train on
    device: str = "auto"

    def settings(self) -> Settings:
        return Settings(seed=self.seed, teacher=self.teacher, device=self.device)


USUAL_TRAINING = Training()
