"""DINOv2-small (Oquab et al., 2023; weights under Apache 2.0), as a describer of patches."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from lineside.errors import UsageError
from lineside.nets.weights import weights_file

_REPOSITORY = "facebook/dinov2-small"
_WIDTH, _HEAD_WIDTH, _GRID, _EPSILON = 384, 64, 37, 1e-6
_USUAL_TOKENS = 401
# The last block is left out: what it adds is about the whole picture.
_TAPPED_BLOCKS = (8, 11)
_RENAMED = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "layer_scale1.lambda1": "ls1.gamma",
    "layer_scale2.lambda1": "ls2.gamma",
    "layernorm": "norm",
}


class PatchDescriber(nn.Module):
    """Takes patches with their places, so that pictures of any shape make inputs of one shape.

    Its weights are frozen, and bear timm's names. timm itself takes over a second to import.

    Parameters
    ----------
    weights
        ``pretrained``, ``random``, the path of a copy of the hub's ``model.safetensors``, or None
        if they are about to be restored.
    """

    def __init__(self, weights: str | None) -> None:
        super().__init__()
        self.vit: Any = nn.Module()
        self.vit.cls_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.vit.pos_embed = nn.Parameter(torch.zeros(1, 1 + _GRID**2, _WIDTH))
        self.vit.patch_embed = nn.ModuleDict({"proj": _Linear(_WIDTH, 3, 14, 14)})
        self.vit.blocks = nn.ModuleList(_Block() for _ in range(max(_TAPPED_BLOCKS)))
        self.vit.norm = nn.LayerNorm(_WIDTH, _EPSILON)
        self.requires_grad_(False)
        if weights == "random":
            for parameter in self.parameters():
                parameter.add_(torch.randn_like(parameter), alpha=0.02)
        elif weights:
            path = weights_file(_REPOSITORY, weights)
            try:
                state = _in_timms_names(load_file(path))
                self.vit.load_state_dict({name: state[name] for name in self.vit.state_dict()})
            except (SafetensorError, RuntimeError, KeyError):
                raise UsageError(
                    f"{path.name} is not the model.safetensors of {_REPOSITORY} on Hugging Face."
                ) from None

    def forward(self, patches: Tensor, places: Tensor) -> Tensor:
        """Describe each patch, shape ``(n, n_patches, 768)``.

        `patches` are standardised RGB, shape ``(n, n_patches, 3 * 14 * 14)``. `places` are their
        centres as x and y from -1 to 1, shape ``(n, n_patches, 2)``.
        """
        vit, n = self.vit, patches.shape[0]
        table = vit.pos_embed[:, 1:].unflatten(1, (_GRID, _GRID)).permute(0, 3, 1, 2)
        where = nn.functional.grid_sample(
            table, places[None], mode="bicubic", padding_mode="border", align_corners=False
        )
        whole = (vit.cls_token + vit.pos_embed[:, :1]).expand(n, -1, -1)
        tokens = torch.cat([whole, vit.patch_embed.proj(patches) + where[0].permute(1, 2, 0)], 1)
        tapped = []
        for number, block in enumerate(vit.blocks, start=1):
            tokens = block(tokens)
            if number in _TAPPED_BLOCKS:
                tapped.append(vit.norm(tokens[:, 1:]))
        return torch.cat(tapped, dim=-1)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(_WIDTH, _EPSILON), nn.LayerNorm(_WIDTH, _EPSILON)
        self.attn = nn.ModuleDict(
            {"qkv": _Linear(3 * _WIDTH, _WIDTH), "proj": _Linear(_WIDTH, _WIDTH)}
        )
        self.mlp = nn.ModuleDict(
            {"fc1": _Linear(4 * _WIDTH, _WIDTH, gelu=True), "fc2": _Linear(_WIDTH, 4 * _WIDTH)}
        )
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.ones(_WIDTH)}) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.attn["qkv"](self.norm1(tokens)).chunk(3, dim=-1)
        # What all keys share does not move the softmax, and would use up bfloat16's few digits.
        keys = (keys - keys.mean(dim=1, keepdim=True)) * _HEAD_WIDTH**-0.5
        # One head at a time fits a CPU's cache. Fused attention is far slower there in bfloat16.
        heads = zip(*(one.split(_HEAD_WIDTH, -1) for one in (queries, keys, values)), strict=True)
        attended = torch.cat([(q @ k.mT).softmax(dim=-1) @ v for q, k, v in heads], dim=-1)
        tokens = tokens + self.ls1["gamma"] * self.attn["proj"](attended)
        return tokens + self.ls2["gamma"] * self.mlp["fc2"](self.mlp["fc1"](self.norm2(tokens)))


class _Linear(nn.Module):
    """A frozen layer. Autocast alone would convert and rearrange its weights for every photo."""

    def __init__(self, *shape: int, gelu: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape))
        self.bias = nn.Parameter(torch.zeros(shape[0]))
        self.gelu = gelu

    def forward(self, tokens: Tensor) -> Tensor:
        if tokens.is_cpu and torch.is_autocast_enabled("cpu"):
            then: Any = ("gelu", [], "none") if self.gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise(tokens.bfloat16(), *self._packed, *then)
        summed = nn.functional.linear(tokens, self.weight.flatten(1), self.bias)
        return nn.functional.gelu(summed) if self.gelu else summed

    @cached_property
    def _packed(self) -> tuple[Tensor, Tensor]:
        weight = self.weight.flatten(1).bfloat16()
        return torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_TOKENS), self.bias.bfloat16()


def _in_timms_names(published: Mapping[str, Tensor]) -> dict[str, Tensor]:
    state = {}
    for name, value in published.items():
        if "attention.query" in name:
            parts = [published[name.replace("query", part)] for part in ("query", "key", "value")]
            name, value = name.replace("attention.attention.query", "attn.qkv"), torch.cat(parts)
        for theirs, timms in _RENAMED.items():
            name = name.replace(theirs, timms)
        state[name] = value
    return state
