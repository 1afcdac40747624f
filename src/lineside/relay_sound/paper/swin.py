"""Swin-T (Liu et al., 2021), whose tokens have the shape ``(n, side, side, width)``.

Its weights bear timm's names, and come from it. Importing timm would double a cold start.
"""

from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lineside.recording import Array

SHAPE: dict[str, Any] = {"depths": (2, 2, 6, 2), "mlp_ratio": 4.0}
_WIDTH, _WINDOW, _HEAD_WIDTH, _APART = 96, 7, 32, -100.0


def swin_t(n_classes: int, image_side: int) -> Any:
    """The network, with weights that are yet to be loaded."""
    stages = nn.Sequential()
    for number, depth in enumerate(SHAPE["depths"]):
        width, side = _WIDTH << number, -(-image_side // (4 << number))
        blocks = nn.Sequential(*(_Block(width, side, shifted=i % 2 == 1) for i in range(depth)))
        merging = _Merging(width) if number else nn.Identity()
        stages.append(_named(downsample=merging, blocks=blocks))
    head = _Head(width, n_classes)
    return _named(patch_embed=_Patches(), layers=stages, norm=nn.LayerNorm(width), head=head)


def _named(**layers: Any) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Draw no weights."""


class _Convolution(nn.Conv2d):
    def reset_parameters(self) -> None:
        """Draw no weights."""


class _Patches(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proj, self.norm = _Convolution(3, _WIDTH, 4, stride=4), nn.LayerNorm(_WIDTH)

    def forward(self, images: Tensor) -> Tensor:
        return self.norm(self.proj(images).permute(0, 2, 3, 1))


class _Head(nn.Module):
    def __init__(self, width: int, n_classes: int) -> None:
        super().__init__()
        self.fc = _Linear(width, n_classes)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc(tokens.mean((1, 2)))


class _Merging(nn.Module):
    """Makes one token of each two by two."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.reduction = nn.LayerNorm(2 * width), _Linear(2 * width, width, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        if tokens.shape[1] % 2:
            tokens = nn.functional.pad(tokens, (0, 0, 0, 1, 0, 1))
        squares = tokens.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).permute(0, 1, 3, 4, 2, 5)
        return self.reduction(self.norm(squares.flatten(3)))


class _Block(nn.Module):
    def __init__(self, width: int, side: int, shifted: bool) -> None:
        super().__init__()
        self.norm1, self.attn = nn.LayerNorm(width), _WindowAttention(width, side, shifted)
        self.norm2, wide = nn.LayerNorm(width), int(SHAPE["mlp_ratio"] * width)
        self.mlp = _named(fc1=_Linear(width, wide), act=nn.GELU(), fc2=_Linear(wide, width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attn(self.norm1(tokens).flatten(1, 2)).view_as(tokens)
        return tokens + self.mlp(self.norm2(tokens))


class _WindowAttention(nn.Module):
    """Attention within windows. One gathering of the tokens shifts, pads and partitions them."""

    def __init__(self, width: int, side: int, shifted: bool) -> None:
        super().__init__()
        window, self.heads = min(side, _WINDOW), width // _HEAD_WIDTH
        shift, self.padding = _WINDOW // 2 * (shifted and side > window), -side % window
        span = 2 * window - 1
        self.relative_position_bias_table = nn.Parameter(torch.empty(span**2, self.heads))
        self.qkv, self.proj = _Linear(width, 3 * width), _Linear(width, width)

        def in_windows(grid: Array) -> Array:
            squares = grid.reshape(-1, window, len(grid) // window, window).swapaxes(1, 2)
            return squares.reshape(-1, window**2)

        rolled = np.roll(np.arange(side**2).reshape(side, side), -shift, (0, 1))
        order = in_windows(np.pad(rolled, (0, self.padding), constant_values=side**2)).ravel()
        # Tokens that the shift has brought round from the far edge are no neighbours of the rest.
        wrapped = np.arange(side + self.padding) >= side + self.padding - shift
        parts = in_windows(2 * wrapped[:, None] + wrapped)[:, None]
        apart = np.float32(_APART) * (parts[..., None] != parts[..., None, :])
        places = (span * np.arange(window)[:, None] + np.arange(window)).ravel()
        gaps = places[:, None] - places + places[-1]
        tables = {"order": order, "back": order.argsort()[: side**2], "apart": apart, "gaps": gaps}
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        own: Any = self
        if self.padding:
            tokens = nn.functional.pad(tokens, (0, 0, 0, 1))
        triples = self.qkv(tokens.index_select(1, own.order))
        triples = triples.unflatten(2, (3, self.heads, -1)).unflatten(1, (len(own.apart), -1))
        queries, keys, values = triples.permute(3, 0, 1, 4, 2, 5).contiguous()
        bias = self.relative_position_bias_table.T.contiguous()[:, own.gaps] + own.apart
        scores = (queries @ keys.mT).float().mul_(_HEAD_WIDTH**-0.5).add_(bias)
        attended = (scores.softmax(dim=-1) @ values).transpose(2, 3).flatten(3).flatten(1, 2)
        return self.proj(attended.index_select(1, own.back))
