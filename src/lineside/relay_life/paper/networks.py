"""The paper's four networks, which differ in their cells, their directions and a convolution."""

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
        for layer in self.layers:
            steps, final = layer(steps)
        # Each direction's state once it has read the whole window.
        hidden = final[0] if isinstance(final, tuple) else final
        return self.out(hidden.transpose(0, 1).flatten(1)).squeeze(1)
