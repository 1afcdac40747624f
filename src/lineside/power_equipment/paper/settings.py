"""What ``--set KEY=VALUE`` can change in the paper's method and its baselines."""

from typing import Annotated, Literal

from pydantic import Field

from lineside.options import Options

HIGHEST_RATE_HZ = 16_000.0


class NetworkSettings(Options):
    """How pairs reach a network, and how it is trained.

    Attributes
    ----------
    rate_hz
        Every sound is brought to this rate. By default, the lowest in the data set.
    distortion
        The level at which spoilt copies join the training data. ``--split paper`` sets it from
        ``--distort``.
    epochs
        By default, as many as make about 600 steps, or 1200 with `distortion`: at least 10, and
        at most the paper's 200.
    width
        The size of the LSTMs' state and of every layer after them.
    """

    inputs: Literal["both", "photo", "sound"] = "both"
    rate_hz: Annotated[float | None, Field(ge=2000, le=48_000)] = None
    distortion: Annotated[float, Field(ge=0, le=1)] = 0.0
    epochs: Annotated[int | None, Field(ge=1, le=10_000)] = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    width: Annotated[int, Field(ge=8, le=512, multiple_of=4)] = 48

    @property
    def rate(self) -> float:
        """`rate_hz`, or the highest where no data set has set it."""
        return self.rate_hz or HIGHEST_RATE_HZ


class PaperSettings(NetworkSettings):
    """The network's settings, which of the paper's parts run, and the loop's constants.

    Attributes
    ----------
    time_weight, time_scale_days, similar
        Eq. 22: the weight of closeness in time (the cosine has the rest), the gap over which it
        falls to 1/e, and the threshold p0.
    least_count, step
        Eq. 28: z0 and beta.
    """

    lstm: bool = True
    affine: bool = True
    self_attention: bool = True
    cross_attention: bool = True
    second_stage: bool = True
    groups: bool = True
    feedback: bool = True
    time_weight: Annotated[float, Field(ge=0, le=1)] = 0.2
    time_scale_days: Annotated[float, Field(gt=0)] = 30.0
    similar: Annotated[float, Field(ge=0, le=1)] = 0.7
    least_count: Annotated[int, Field(ge=0)] = 1
    step: Annotated[float, Field(ge=0, le=1)] = 0.1
