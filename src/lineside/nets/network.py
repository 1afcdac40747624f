"""A torch module as a method holds it: numpy in, numpy out, and a state for the model file."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from lineside.nets.batches import Inputs, in_order, several, take
from lineside.nets.devices import (
    choose_device,
    mixed_precision,
    naming_full_memory,
    require_torch,
    seeded,
    within_limit,
)
from lineside.nets.schedule import History, Schedule
from lineside.recording import Array

if TYPE_CHECKING:
    from torch import Tensor, nn


class NetworkState(dict[str, Any]):
    """A state that knows its `network`, so that an export finds it within any method's state."""

    def __init__(self, network: "Network", **values: Any) -> None:
        super().__init__(values)
        self.network = network


class Placed:
    """For a method that holds networks: they follow its `device`, also once they are loaded."""

    _device: str | None = None

    @property
    def device(self) -> str | None:
        """Where they run; None leaves the choice to them."""
        return self._device

    @device.setter
    def device(self, name: str | None) -> None:
        for held in vars(self).values():
            if isinstance(held, Network):
                held.use(name)
        self._device = name


class Network:
    """A network to train, run and save.

    Parameters
    ----------
    build
        Makes the module, which takes one tensor for each input and returns a tensor or a tuple
        of them. Import torch inside it: it is called once torch is known to be there.
    seed
        For the first weights, the order of the examples and dropout.
    device
        ``cpu``, ``cuda``, ``cuda:1`` or ``mps``. None or ``auto`` takes a GPU if there is one.

    Attributes
    ----------
    module
        What `build` made.
    example
        One row of zeros for each input, once the network has been given any.
    """

    example: tuple[Array, ...] = ()

    def __init__(
        self, build: "Callable[[], nn.Module]", *, seed: int = 0, device: str | None = None
    ) -> None:
        require_torch()
        self.seed = seed
        self.use(device)
        with seeded(seed, choose_device("cpu")):
            self.module: Any = build()

    def use(self, device: str | None) -> None:
        """Run on `device` from now on. The weights go there when they are next needed."""
        self.device, self._placed = choose_device(device), False

    def placed(self) -> Any:
        """The module, on its device."""
        if not self._placed:
            self.module.to(self.device)
            self._placed = True
        return self.module

    def fit(
        self,
        inputs: Inputs,
        targets: Inputs,
        schedule: Schedule,
        *,
        validation: tuple[Inputs, Inputs] | None = None,
        loss: "Callable[..., Tensor] | None" = None,
        title: str = "Training",
    ) -> History:
        """Train the parameters that require a gradient. An interrupted call resumes.

        Parameters
        ----------
        inputs, targets
            An array, or a tuple of them, with the examples along the first axis.
        validation
            Inputs and targets that are not learnt. The epoch with their lowest loss is kept.
        loss
            ``loss(output, *targets)``, a mean over the batch. By default, the first output's
            cross-entropy for whole-number targets, and else its squared error.
        title
            Names the lines of progress.

        Raises
        ------
        ValueError
            If the training diverges.
        """
        from lineside.nets.training import Training

        self._remember(inputs)
        data = inputs, targets
        with within_limit(), naming_full_memory():
            return Training(
                self.placed(), self.device, self.seed, schedule, data, validation, loss, title
            ).run()

    def predict(self, inputs: Inputs, *, batch_size: int = 256, coarse: bool = False) -> Any:
        """The module's output for at least one example, as a float32 array or a tuple of them.

        With `coarse`, 16 bits are used where they are faster.
        """
        self._remember(inputs)
        batches = [self._run(take(inputs, rows), coarse) for rows in in_order(inputs, batch_size)]
        outputs = tuple(np.concatenate(parts) for parts in zip(*batches, strict=True))
        return outputs if len(outputs) > 1 else outputs[0]

    def n_parameters(self) -> int:
        """How many weights there are, frozen ones included."""
        return sum(parameter.numel() for parameter in self.module.parameters())

    def flops(self, inputs: Inputs) -> int:
        """The multiply-adds for one example, which papers call FLOPs. Recurrent cells count too."""
        from lineside.nets.cost import multiply_adds

        return multiply_adds(self.module, take(inputs, np.arange(1)))

    def state(self) -> dict[str, Any]:
        """The weights, and the shapes of the inputs, for `Learner.state`."""
        from lineside.nets.weights import to_arrays

        return NetworkState(self, weights=to_arrays(self.module), example=list(self.example))

    @classmethod
    def restore(
        cls, state: Mapping[str, Any], build: "Callable[[], nn.Module]", device: str | None = None
    ) -> "Network":
        """The network that `state` came from. `build` need not load pretrained weights.

        One that was exported can only `predict`. It needs neither `build` nor torch.
        """
        if "onnx" in state:
            from lineside.nets.runtime import ExportedNetwork

            return ExportedNetwork(state["onnx"])
        network = cls(build, device=device)
        from lineside.nets.weights import from_arrays

        from_arrays(network.module, state["weights"])
        network.example = tuple(state["example"])
        return network

    def _remember(self, inputs: Inputs) -> None:
        self.example = self.example or tuple(map(np.zeros_like, take(inputs, np.arange(1))))

    def _run(self, batch: tuple[Array, ...], coarse: bool) -> tuple[Array, ...]:
        import torch

        if self.module.training:
            self.module.eval()
        precision = mixed_precision(self.device, True) if coarse else nullcontext()
        with within_limit(), naming_full_memory():
            module = self.placed()
            with torch.inference_mode(), precision:
                outputs = module(*(torch.from_numpy(array).to(self.device) for array in batch))
        return tuple(output.float().cpu().numpy() for output in several(outputs))
