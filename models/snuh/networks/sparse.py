"""A linear layer for sparse rows."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Rows(NamedTuple):
    """A sparse matrix in compressed rows."""

    ends: Tensor  # (rows + 1,), from 0
    columns: Tensor
    values: Tensor

    def __matmul__(self, dense: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.columns,
            dense,
            self.ends,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )

    def row_of_each_value(self) -> Tensor:
        return torch.repeat_interleave(self.ends.diff().long())


class Bags(NamedTuple):
    """(documents, words) and its transpose, which makes the gradient as cheap as the product."""

    by_document: Rows
    by_word: Rows


class SparseLinear(nn.Module):
    def __init__(self, weights: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weights = nn.Parameter(weights)  # (words, outputs)
        self.bias = nn.Parameter(bias)

    def forward(self, bags: Bags) -> Tensor:
        return _Product.apply(self.weights, bags) + self.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, bags: Bags) -> Tensor:
        ctx.by_word = bags.by_word
        return bags.by_document @ weights.detach()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.by_word @ gradients[0].contiguous(), None
