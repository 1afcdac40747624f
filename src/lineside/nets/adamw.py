"""AdamW through torch's fused function. Its optimiser classes take a second to import."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_MOMENTS = "exp_avg", "exp_avg_sq", "step"
_USUAL: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}


class AdamW:
    """As much of an optimiser as the training loop and `torch.amp.GradScaler` need."""

    def __init__(self, weights: list[Tensor], weight_decay: float) -> None:
        self.weights, self.param_groups = weights, [{"params": weights}]
        self.settings = _USUAL | {"weight_decay": weight_decay, "maximize": False, "fused": True}
        self.moments = [
            (torch.zeros_like(w), torch.zeros_like(w), w.new_zeros(())) for w in weights
        ]

    def step(self, rate: float, clip: float | None) -> None:
        """Move each weight that has a gradient. `clip` is the largest norm of them together."""
        if clip:
            torch.nn.utils.clip_grad_norm_(self.weights, clip)
        pairs = zip(self.weights, self.moments, strict=True)
        moved = [(w, w.grad, *own) for w, own in pairs if w.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
        with torch.no_grad():
            adamw(weights, gradients, means, squares, [], steps, lr=rate, **self.settings)

    def forget_gradients(self) -> None:
        """Make ready for the next backward pass."""
        for weight in self.weights:
            weight.grad = None

    def state(self) -> dict[int, Any]:
        """The moments of each weight, as arrays."""
        arrays = ([moment.cpu().numpy() for moment in own] for own in self.moments)
        return dict(enumerate(dict(zip(_MOMENTS, own, strict=True)) for own in arrays))

    def restore(self, state: Mapping[Any, Any]) -> None:
        """Take back what `state` gave."""
        for index, arrays in state.items():
            for moment, name in zip(self.moments[int(index)], _MOMENTS, strict=True):
                moment.copy_(torch.tensor(arrays[name]))
