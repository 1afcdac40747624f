"""A network's weights: from timm's hub or a local file, and to and from numpy arrays."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from lineside.errors import UsageError
from lineside.recording import Array


def to_arrays(module: nn.Module) -> dict[str, Array]:
    """A copy of all that `module` has learnt."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def from_arrays(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    """Put back what `to_arrays` gave."""
    module.load_state_dict(
        {name: torch.from_numpy(np.require(one, requirements="W")) for name, one in arrays.items()}
    )


def backbone(name: str, weights: str | None = "pretrained", **arguments: Any) -> Any:
    """One of timm's networks.

    Parameters
    ----------
    name
        Such as ``resnet18.a1_in1k``.
    weights
        ``pretrained`` (downloaded once from Hugging Face), ``random``, or the path of a copy of
        the hub's ``model.safetensors``, or of a folder that has it as ``NAME.safetensors``.
        None if they are about to be restored.
    arguments
        For `timm.create_model`, such as ``num_classes``.

    Raises
    ------
    UsageError
        If the weights cannot be had, or belong to another network.
    """
    import timm
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    if weights in ("random", None):
        return timm.create_model(name, **arguments)
    path = weights_file(f"timm/{name}", weights)
    try:
        source = {"state_dict": load_file(path)}
        with warnings.catch_warnings(action="ignore"):  # torch's, on how timm resizes weights
            return timm.create_model(name, True, pretrained_cfg_overlay=source, **arguments)
    except (SafetensorError, RuntimeError, KeyError):
        raise UsageError(
            f"{path.name} does not hold the weights of {name} as safetensors. "
            f"Copy them from {_address(f'timm/{name}')}"
        ) from None


def weights_file(repository: str, weights: str) -> Path:
    """The file that `weights` names: ``pretrained`` for the hub's own, or a file or folder."""
    path = _download(repository) if weights == "pretrained" else Path(weights)
    if path.is_dir():
        path /= f"{repository.partition('/')[2]}.safetensors"
    if not path.is_file():
        raise UsageError(
            f"There is no weights file {path.name}. Name a safetensors file, pretrained or random."
        )
    return path


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    where = name, "model.safetensors"
    cached = try_to_load_from_cache(*where)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(*where))
    except (OSError, RuntimeError):
        raise UsageError(
            f"The pretrained weights of {name} could not be downloaded. Fetch {_address(name)} "
            "on another machine and give --set weights=FILE, or start from --set weights=random."
        ) from None


def _address(name: str) -> str:
    return f"https://huggingface.co/{name}/resolve/main/model.safetensors"
