"""Where a network runs and at what precision. Import torch after `require_torch`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from lineside.errors import LinesideError, UsageError
from lineside.extras import require_extra

if TYPE_CHECKING:
    import torch

# torch has one random generator for the whole process, so threads take turns with it.
_GENERATOR = threading.RLock()

CORES: ContextVar[int | None] = ContextVar("cores", default=None)


def require_torch() -> None:
    """Say how to install torch and timm if they are missing."""
    require_extra("deep", "A method with a neural network", "torch", "timm")


def choose_device(name: str | None) -> "torch.device":
    """The device called `name`. None or ``auto`` is a GPU if there is one, and else the CPU."""
    import torch

    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    present += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()
    if name not in present:
        raise UsageError(
            f"--device {name}: torch finds no such device here. Use auto or {', '.join(present)}."
        )
    return torch.device(name)


def mixed_precision(device: "torch.device", cpu_bfloat16: bool) -> "torch.autocast":
    """16 bits on an NVIDIA GPU and, if `cpu_bfloat16`, on a CPU that has the instructions."""
    import torch

    if device.type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16 if native else torch.float16)
    wanted = cpu_bfloat16 and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted)


@contextmanager
def seeded(seed: int, device: "torch.device") -> Iterator[None]:
    """Seed the CPU and `device` inside the block, and leave the caller's random numbers alone."""
    import torch

    # `torch.manual_seed` would touch every GPU, and takes as long as a small network's step.
    others = [] if device.type == "cpu" else [device]
    with _GENERATOR, torch.random.fork_rng(others, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for other in others:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield


@contextmanager
def naming_full_memory() -> Iterator[None]:
    """Give the remedy when a GPU runs out of memory inside the block."""
    import torch

    try:
        yield
    except torch.OutOfMemoryError:
        raise LinesideError(
            "The GPU's memory is full. Use --jobs 1, so that one network at a time is on it, or "
            "--device cpu. To diagnose on the CPU, set CUDA_VISIBLE_DEVICES=-1."
        ) from None


@contextmanager
def limited_to(cores: int | None) -> Iterator[None]:
    """Networks that run inside the block use at most `cores`. This does not import torch."""
    token = CORES.set(cores)
    try:
        yield
    finally:
        CORES.reset(token)


@contextmanager
def within_limit() -> Iterator[None]:
    """Hold torch to what `limited_to` allows."""
    import torch

    usual = torch.get_num_threads()
    # Setting the number, even to what it is, makes torch forget the kernels that it has prepared.
    if fewer := (CORES.get() or usual) < usual:
        torch.set_num_threads(CORES.get() or usual)
    try:
        yield
    finally:
        if fewer:
            torch.set_num_threads(usual)
