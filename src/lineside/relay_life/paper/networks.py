"""The paper's four networks, which differ in their cells, their directions and a convolution."""

from typing import Any

import torch
from torch import Tensor, nn


class Recurrent(nn.Module):
    """From windows of shape ``(batch, steps, n_features)`` to one number for each.

    Parameters
    ----------
    cell
        ``rnn`` or ``lstm``.
    cells
        The width of each recurrent layer, in each direction.
    kernels
        Of the convolution that comes first, with ReLU and max pooling; 0 for none.
    """

    def __init__(
        self,
        n_features: int,
        *,
        cell: str,
        both_ways: bool,
        cells: tuple[int, ...],
        kernels: int,
        kernel_size: int,
        pool: int,
    ) -> None:
        super().__init__()
        self.front = nn.Sequential()
        if kernels:
            convolution = nn.Conv1d(n_features, kernels, kernel_size, padding=kernel_size // 2)
            self.front.extend([convolution, nn.ReLU(), nn.MaxPool1d(pool, ceil_mode=True)])
        kind = nn.LSTM if cell == "lstm" else nn.RNN
        self.layers = nn.ModuleList()
        width = kernels or n_features
        for size in cells:
            self.layers.append(kind(width, size, bidirectional=both_ways))
            width = size * (1 + both_ways)
        self.out = nn.Linear(width, 1)

    def forward(self, windows: Tensor) -> Tensor:
        steps = self.front(windows.transpose(1, 2)).permute(2, 0, 1)
        *first, last = self.layers
        for layer in first:
            steps, _ = layer(steps)
        return self.out(self.summary(last, steps)).squeeze(1)

    def summary(self, layer: nn.Module, steps: Tensor) -> Tensor:
        """Each direction's state once `layer` has read all `steps`, shape ``(batch, width)``."""
        _, final = layer(steps)
        return (final[0] if isinstance(final, tuple) else final).transpose(0, 1).flatten(1)


class SideBySide(Recurrent):
    """A BiLSTM whose last layer runs both ways in one pass, as one LSTM of twice the width.

    A CPU takes as long over 8 cells as over 16, so this halves the layer's time.
    """

    def summary(self, layer: Any, steps: Tensor) -> Tensor:
        if not steps.is_cpu:
            return super().summary(layer, steps)
        size, weights = layer.hidden_size, []
        for ahead, back in zip(*layer.all_weights, strict=True):
            both = torch.block_diag(ahead, back) if ahead.dim() == 2 else torch.cat([ahead, back])
            # From the order of direction, gate and cell to that of gate, direction and cell.
            weights.append(both.unflatten(0, (2, 4, size)).transpose(0, 1).flatten(0, 2))
        start = [steps.new_zeros(1, steps.shape[1], 2 * size)] * 2
        steps = torch.cat([steps, steps.flip(0)], dim=2)
        return torch.lstm(steps, start, weights, True, 1, 0.0, self.training, False, False)[1][0]
