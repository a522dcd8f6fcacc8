"""One step of gradient descent, on one process or on each of several."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel


class Trainer:
    """Trains a network whose `forward` returns its loss."""

    def __init__(self, network: nn.Module, device: torch.device, distributed: bool = False) -> None:
        self._device = device
        network = network.to(device)
        self._optimizer = torch.optim.Adam(network.parameters(), fused=True)
        self._network = DistributedDataParallel(network) if distributed else network

    def step(self, batch: tuple[Any, ...], learning_rate: float) -> Tensor:
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss = self._network(*(self._moved(part) for part in batch))
        loss.backward()
        self._optimizer.step()
        return loss.detach()

    def _moved(self, part: Any) -> Any:
        """A tensor, or a named tuple of them at any depth."""
        if isinstance(part, Tensor):
            return part.to(self._device)
        return part._make(map(self._moved, part))
