"""What can be varied in training. The defaults were chosen on validation queries."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    device: str = "auto"
    teacher: str | None = None

    sampler: Literal["weighted", "uniform", "co-occurrence"] = "weighted"
    dimensions: int | None = None  # None follows the size of the log
    batch: int = 512
    learning_rate: float = 0.007  # of the trigram vectors
    # Attention at the vectors' pace overfits a small log, and ends below a plain mean.
    dense_learning_rate: float = 0.0005
    initial_scale: float = 0.02
    temperature: float = 0.1
    trigram_dropout: float = 0.05
    word_dropout: float = 0.15
    titles: bool = True
    max_epochs: int = 40
    max_steps: int = 6_000  # a large log repeats its trigrams, and needs few epochs

    def dimensions_for(self, queries: int) -> int:
        """A small log leans on spelling, which wide vectors keep; a large one pays for width."""
        return self.dimensions or (256 if queries < 10_000 else 128)
