"""The options of `train` and `evaluate` for assets that listen."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from lineside.workflow.options import EvaluateOptions, TrainOptions


class NoisyTrainOptions(TrainOptions):
    """How a model of sounds is trained."""

    noise: Annotated[
        Path | None,
        Field(description="Recordings of the site's background, to mix into the training sounds."),
    ] = None


class NoisyEvaluateOptions(EvaluateOptions):
    """How methods for sounds are scored."""

    noise: Annotated[
        Path | None,
        Field(description="Recordings of background to mix into the test sounds, and no others."),
    ] = None
    snr_db: Annotated[
        float | None,
        Field(ge=-40, le=100, description="A test sound's power over the noise's; 0 by default."),
    ] = None

    @model_validator(mode="after")
    def _has_noise(self) -> Self:
        if self.snr_db is not None and self.noise is None:
            raise ValueError("Give --noise with --snr-db")
        return self
