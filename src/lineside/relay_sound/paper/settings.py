"""What ``--set`` may change in the paper's method and in its comparisons."""

from typing import Annotated

from pydantic import Field

from lineside.options import Weights
from lineside.relay_sound.clips import ClipSettings

Epochs = Annotated[int, Field(ge=0, le=10_000)]
Rate = Annotated[float, Field(gt=0, le=1)]


class PaperSettings(ClipSettings):
    """The images and the training.

    Attributes
    ----------
    image_size
        The side of the images in pixels. Time goes with its square.
    weights
        ``pretrained``, ``random``, or a local safetensors file or a folder of them.
    epochs
        Passes that train the whole network. By default 2, or 20 from random weights.
    late_epochs
        Passes that follow and train only the last stage, on the stored output of the others.
    batch_size
        For the whole network. The last stage takes batches twice as large.
    """

    image_size: Annotated[int, Field(ge=32, le=512, multiple_of=16)] = 224
    weights: Weights = "pretrained"
    epochs: Epochs | None = None
    late_epochs: Epochs = 6
    learning_rate: Rate = 8e-5
    late_learning_rate: Rate = 6e-4
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 8


class ConvolutionSettings(PaperSettings):
    """Small networks take larger steps."""

    learning_rate: Rate = 5e-4
    late_learning_rate: Rate = 1e-3


class VitSettings(PaperSettings):
    """Large ones take smaller steps, and fewer."""

    epochs: Epochs | None = 1
    learning_rate: Rate = 3e-5
    late_learning_rate: Rate = 3e-4


class GruSettings(PaperSettings):
    """There are no pretrained weights, and its last stage is all of it."""

    late_epochs: Epochs = 25
    learning_rate: Rate = 3e-3
    late_learning_rate: Rate = 5e-3
