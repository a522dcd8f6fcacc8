"""The bag-of-words decoder: log p(word | z) = log softmax(z D + e)."""

from typing import Any

import torch
from torch import Tensor, nn

from .sparse import Rows


class Decoder(nn.Module):
    def __init__(self, bits: int, frequencies: Tensor, spread: float) -> None:
        """It starts out predicting the words' `frequencies`, so no bit is spent on those."""
        super().__init__()
        self.weights = nn.Parameter(torch.empty(bits, len(frequencies)).uniform_(-spread, spread))
        self.bias = nn.Parameter((frequencies / frequencies.mean()).log())

    def forward(self, latent: Tensor, targets: Rows) -> Tensor:
        """The mean over documents of -sum(target * log p)."""
        return _Surprise.apply(torch.addmm(self.bias, latent, self.weights), targets)


class _Surprise(torch.autograd.Function):
    """Cross-entropy against sparse targets. It passes over the (documents, words) logits three
    times, where autograd and a dense target would take eight."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Rows) -> Tensor:
        log_p = logits.log_softmax(dim=1)
        cells = targets.row_of_each_value(), targets.columns.long()
        ctx.saved = log_p, cells, targets.values
        return -(log_p[cells] @ targets.values) / len(logits)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        log_p, cells, values = ctx.saved
        values = values * gradients[0] / len(log_p)
        totals = values.new_zeros(len(log_p)).index_add_(0, cells[0], values)
        slope = log_p.exp_().mul_(totals[:, None])  # total * p - target
        slope[cells] -= values
        return slope, None
