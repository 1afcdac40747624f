"""The paper's four networks, which differ in their cells, their directions and a convolution."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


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
        steps, (*first, last) = self.steps(windows), self.layers
        for layer in first:
            steps, _ = layer(steps)
        return self.out(self.summary(last, steps)).squeeze(1)

    def steps(self, windows: Tensor) -> Tensor:
        """What the first recurrent layer reads, shape ``(steps, batch, width)``."""
        return self.front(windows.transpose(1, 2)).permute(2, 0, 1)

    def summary(self, layer: nn.Module, steps: Tensor) -> Tensor:
        """Each direction's state once `layer` has read all `steps`, shape ``(batch, width)``."""
        _, final = layer(steps)
        return (final[0] if isinstance(final, tuple) else final).transpose(0, 1).flatten(1)


class SideBySide(Recurrent):
    """The BiLSTM, arranged for a CPU, which takes as long over a few channels as over 16."""

    def steps(self, windows: Tensor) -> Tensor:
        """Convolve and pool with the batch as the last axis."""
        if not self.front:
            return super().steps(windows)
        convolution: Any = self.front[0]
        size, pool = convolution.kernel_size[0], self.front[-1].kernel_size
        padded = pad(windows.permute(2, 1, 0), (0, 0, size // 2, size // 2))
        taps = padded.unfold(1, size, 1).permute(0, 3, 1, 2).flatten(0, 1)
        maps = convolution.bias[:, None].addmm(convolution.weight.flatten(1), taps.flatten(1))
        maps = pad(maps.relu().unflatten(1, taps.shape[1:]), (0, 0, 0, -taps.shape[1] % pool))
        return maps.unflatten(1, (-1, pool)).amax(2).permute(1, 2, 0)

    def summary(self, layer: Any, steps: Tensor) -> Tensor:
        """Run both directions in one pass, as one LSTM of twice the width."""
        if not steps.is_cpu:  # cuDNN wants its weights as they are.
            return super().summary(layer, steps)
        size, weights = layer.hidden_size, []
        for ahead, back in zip(*layer.all_weights, strict=True):
            both = torch.block_diag(ahead, back) if ahead.dim() == 2 else torch.cat([ahead, back])
            # From the order of direction, gate and cell to that of gate, direction and cell.
            weights.append(both.unflatten(0, (2, 4, size)).transpose(0, 1).flatten(0, 2))
        start = [steps.new_zeros(1, steps.shape[1], 2 * size)] * 2
        steps = torch.cat([steps, steps.flip(0)], dim=2)
        return torch.lstm(steps, start, weights, True, 1, 0.0, self.training, False, False)[1][0]
