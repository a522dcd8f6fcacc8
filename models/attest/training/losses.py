"""The losses. Each takes vectors that are (batch, dimensions), row i going with row i."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def softmax_loss(
    anchors: Tensor, positives: Tensor, related: np.ndarray, temperature: float
) -> Tensor:
    """Each anchor must pick its positive out of the batch's, by cosine.

    `related` is (2, n): the (anchor, positive) pairs that share a product, which are no negatives.
    """
    logits = (functional.normalize(anchors) / temperature) @ functional.normalize(positives).T
    rows, columns = torch.as_tensor(related[:, related[0] != related[1]], dtype=torch.int64)
    logits[rows, columns] = -1e4
    return functional.cross_entropy(logits, torch.arange(len(anchors), device=logits.device))


def sigmoid_loss(anchors: Tensor, positives: Tensor, negatives: Tensor, true: np.ndarray) -> Tensor:
    """The paper's, as section 2.2 prints it: -log s(z.p) - mean over n of log s(-z.n).

    The batch has one set of negatives; `true` (anchors x negatives) marks those that share no
    product with the anchor.
    """
    pull = functional.softplus(-(anchors * positives).sum(dim=1))
    mask = torch.as_tensor(true, device=anchors.device)
    push = (functional.softplus(anchors @ negatives.T) * mask).sum(dim=1)
    return (pull + push / mask.sum(dim=1).clamp(min=1)).mean()


def matching_loss(vectors: Tensor, targets: np.ndarray) -> Tensor:
    """1 - cosine to given vectors, such as a graph's embeddings."""
    wanted = torch.as_tensor(targets, device=vectors.device)
    return 1 - functional.cosine_similarity(vectors, wanted).mean()
