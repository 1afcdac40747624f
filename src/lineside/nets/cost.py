"""What one example costs a network."""

from copy import deepcopy

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from lineside.recording import Array


def multiply_adds(module: nn.Module, example: tuple[Array, ...]) -> int:
    """The multiply-adds of the convolutions, matrix products and attention in one pass."""
    # Without data nothing is computed, and fused kernels fall apart into ones that are counted.
    shadow = deepcopy(module).to("meta").eval()
    with FlopCounterMode(display=False) as counter:
        shadow(*(torch.from_numpy(array).to("meta") for array in example))
    return counter.get_total_flops() // 2
