"""Each input as a sequence, its LSTM (Eqs. 1 and 2), and the paper's two baselines."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lineside.power_equipment.paper.inputs import BANDS, GRID, SIDE, STEPS

_CROP = 4  # pixels; few enough that the feature map keeps its size
_LEFT_OUT = 0.08


def convolutions(*channels: int, activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    """Layers that each halve a picture's sides."""
    return nn.Sequential(
        *(
            layer
            for before, after in pairwise(channels)
            for layer in (
                nn.Conv2d(before, after, 3, 2, 1, bias=False),
                nn.BatchNorm2d(after),
                activation(),
            )
        )
    )


class Photos(nn.Module):
    """Standardises ``uint8`` photos. In training, it crops, mirrors and tints them too."""

    def forward(self, photos: Tensor) -> Tensor:
        if self.training:
            top, left = torch.randint(_CROP + 1, (2,)).tolist()
            photos = photos[:, top : top + SIDE - _CROP, left : left + SIDE - _CROP].clone()
            # Reversing whole rows is quickest. It reverses the colours too, which the tint undoes.
            photos[::2] = photos[::2].flip(2, 3)
        pixels = functional.layer_norm(photos.float(), photos.shape[1:])
        if self.training:
            n, device = len(pixels), pixels.device
            tint = torch.eye(3, device=device) + 0.2 * torch.randn(n, 3, 3, device=device)
            tint[::2] = tint[::2].flip(1)
            # Four pixels at a time, as a product with only three columns is slow.
            fourfold = torch.kron(torch.eye(4, device=device), tint)
            pixels = (pixels.view(n, -1, 12) @ fourfold).view_as(pixels)
        return pixels.permute(0, 3, 1, 2)


class Frames(nn.Module):
    """Standardises mel frames. In training, it colours them too, as another microphone would."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(BANDS)

    def forward(self, frames: Tensor) -> Tensor:
        if self.training:
            knots = 0.4 * torch.randn(len(frames), 1, 4, device=frames.device)
            frames = frames + functional.interpolate(knots, BANDS, mode="linear")
        return self.scale(frames.flatten(0, 1)).view_as(frames)


def thinned(present: Tensor) -> Tensor:
    """Leave out one input of some pairs, so that a network learns to do without either."""
    draw = torch.rand(len(present), 1, device=present.device)
    lost = torch.cat([draw < _LEFT_OUT, draw > 1 - _LEFT_OUT], dim=1)
    return present * ~(lost & (present.sum(dim=1, keepdim=True) > 1))


class Encoders(nn.Module):
    """The patches of a photo's feature map, and a sound's frames, each through its own LSTM.

    It gives the photo's states, the sound's states and the patches themselves, each of shape
    ``(n, STEPS, width)``. The states of an input that is not used or not present are zeros.
    """

    def __init__(self, width: int, uses: tuple[bool, bool], lstm: bool = True) -> None:
        super().__init__()
        self.width, self.uses = width, uses
        self.patches = nn.Sequential(
            Photos(),
            convolutions(3, 12, 24, width),
            nn.MaxPool2d(SIDE // 8 // GRID),
            nn.Flatten(2),
        )
        self.frames = nn.Sequential(Frames(), nn.Linear(BANDS, width), nn.SiLU())
        self.lstms = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2 * lstm))

    def forward(self, photos: Tensor, frames: Tensor, present: Tensor) -> list[Tensor]:
        nothing = present.new_zeros(present.shape[0], STEPS, self.width)
        patches = self.patches(photos).transpose(1, 2) if self.uses[0] else nothing
        sequences = [patches, self.frames(frames) if self.uses[1] else nothing]
        for side, lstm in enumerate(self.lstms):
            if self.uses[side]:
                sequences[side] = lstm(sequences[side])[0]
        return [*(one * present[:, i, None, None] for i, one in enumerate(sequences)), patches]


class SeparateLSTMs(nn.Module):
    """Baseline 1: each LSTM's last state is classified on its own, and the scores are added."""

    def __init__(self, n_classes: int, width: int, uses: tuple[bool, bool]) -> None:
        super().__init__()
        self.encoders = Encoders(width, uses)
        self.heads = nn.ModuleList(nn.Linear(width, n_classes) for _ in range(2))

    def forward(self, photos: Tensor, frames: Tensor, present: Tensor) -> Tensor:
        present = thinned(present) if self.training else present
        seen, heard, _ = self.encoders(photos, frames, present)
        return self.heads[0](seen[:, -1]) + self.heads[1](heard[:, -1])


class PlainCNN(nn.Module):
    """Baseline 2: convolutions and pooling on each input, then fully connected layers."""

    def __init__(self, n_classes: int, width: int) -> None:
        super().__init__()
        self.photo = nn.Sequential(
            Photos(), convolutions(3, 12, 24, width, activation=nn.ReLU), nn.MaxPool2d(4)
        )
        self.sound = nn.Sequential(
            Frames(),
            nn.Unflatten(1, (1, STEPS)),
            convolutions(1, 12, 24, width, activation=nn.ReLU),
            nn.MaxPool2d(2),
        )
        size = width * ((SIDE // 32) ** 2 + (STEPS // 16) * (BANDS // 16))
        self.head = nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, n_classes))

    def forward(self, photos: Tensor, frames: Tensor, present: Tensor) -> Tensor:
        present = thinned(present) if self.training else present
        seen, heard = self.photo(photos).flatten(1), self.sound(frames).flatten(1)
        return self.head(torch.cat([seen * present[:, :1], heard * present[:, 1:]], dim=1))
