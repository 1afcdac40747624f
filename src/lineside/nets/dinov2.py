"""DINOv2-small (Oquab et al., 2023; weights under Apache 2.0), as a describer of patches."""

from collections.abc import Mapping

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from lineside.errors import UsageError
from lineside.nets.weights import weights_file

_REPOSITORY = "facebook/dinov2-small"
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

    Parameters
    ----------
    weights
        ``pretrained``, ``random``, or the path of a copy of the hub's ``model.safetensors``.
    """

    def __init__(self, weights: str) -> None:
        super().__init__()
        depth = max(_TAPPED_BLOCKS)
        self.vit = timm.create_model(
            "vit_small_patch14_dinov2", num_classes=0, depth=depth, weight_init="skip"
        )
        self.requires_grad_(False)
        if weights == "random":
            return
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
        table = vit.pos_embed[:, 1:].unflatten(1, vit.patch_embed.grid_size).permute(0, 3, 1, 2)
        where = nn.functional.grid_sample(
            table, places[None], mode="bicubic", padding_mode="border", align_corners=False
        )
        embed = vit.patch_embed.proj
        tokens = nn.functional.linear(patches, embed.weight.flatten(1), embed.bias)
        whole = (vit.cls_token + vit.pos_embed[:, :1]).expand(n, -1, -1)
        tokens = torch.cat([whole, tokens + where[0].permute(1, 2, 0)], dim=1)
        tapped = []
        for number, block in enumerate(vit.blocks, start=1):
            tokens = block(tokens)
            if number in _TAPPED_BLOCKS:
                tapped.append(vit.norm(tokens[:, 1:]))
        return torch.cat(tapped, dim=-1)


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
