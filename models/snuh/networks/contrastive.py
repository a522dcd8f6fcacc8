"""The default network: SNUH's encoder, with the graph's pull normalised over the batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .sparse import Bags, SparseLinear


class Contrastive(nn.Module):
    """SNUH pulls neighbours together and needs a decoder to keep all codes from meeting.

    Here the batch's other documents do the pushing, at a small part of the decoder's cost.
    """

    def __init__(self, weights: Tensor, bias: Tensor, temperature: float) -> None:
        super().__init__()
        self.encoder = SparseLinear(weights, bias)
        self.temperature = temperature

    def forward(self, bags: Bags) -> Tensor:
        """The loss of n documents followed by one neighbour of each."""
        # For codes of -1 and +1, cosine = 1 - 2 * Hamming distance / bits.
        documents, neighbors = functional.normalize(self.encoder(bags).tanh()).chunk(2)
        scores = documents @ neighbors.T / self.temperature  # (n, n)
        own = torch.arange(len(scores), device=scores.device)
        return (functional.cross_entropy(scores, own) + functional.cross_entropy(scores.T, own)) / 2
