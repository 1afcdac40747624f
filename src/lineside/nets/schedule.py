"""How a network is to be trained, and how that went."""

from dataclasses import astuple, dataclass, field

import numpy as np

from lineside.evidence import Curves, Series
from lineside.message import Message


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings of one training run with AdamW, which is Adam when `weight_decay` is 0.

    Attributes
    ----------
    cosine
        Warm up over a tenth of the steps, at least 20, then let the rate fall along a cosine.
    patience
        Stop after this many epochs without a lower validation loss.
    clip
        The largest norm of the gradient.
    cpu_bfloat16
        Use mixed precision also on a CPU that has bfloat16. It pays for wide layers only.
    """

    epochs: int
    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    cosine: bool = False
    patience: int | None = None
    clip: float | None = None
    cpu_bfloat16: bool = False


@dataclass
class History:
    """One value for each epoch. Accuracies need class targets; validation needs its data."""

    loss: list[float] = field(default_factory=list)
    accuracy: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        """How long ago the validation loss was lowest; 0 without validation."""
        losses = self.validation_loss
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0

    def then(self, later: "History") -> "History":
        """This training and a `later` one, as one."""
        return History(*(a + b for a, b in zip(astuple(self), astuple(later), strict=True)))

    def curves(self, prefix: str = "") -> tuple[Curves, ...]:
        """The curves as evidence, named `prefix` + ``loss`` and `prefix` + ``accuracy``."""
        charts = (
            ("loss", Message("Loss during training"), Message("loss")),
            ("accuracy", Message("Accuracy during training"), Message("accuracy")),
        )
        epochs = np.arange(1, len(self.loss) + 1)
        return tuple(
            Curves(
                prefix + name,
                title,
                Message("epoch"),
                axis,
                tuple(
                    Series(epochs, np.array(values), label)
                    for values, label in (
                        (getattr(self, name), Message("training")),
                        (getattr(self, f"validation_{name}"), Message("validation")),
                    )
                    if values
                ),
            )
            for name, title, axis in charts
            if getattr(self, name)
        )
