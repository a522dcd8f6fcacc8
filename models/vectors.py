"""What both models do with dense vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]
