"""The options of `train` and `evaluate` that are the same for every asset."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from lineside.options import Options

Split: TypeAlias = Literal["group", "manifest", "file", "paper"]


class RunOptions(Options):
    """What `train` and `evaluate` share."""

    healthy_label: Annotated[
        str | None,
        Field(
            description="The label that means no fault, if not a usual word such as 'ok'.",
            coerce_numbers_to_str=True,
        ),
    ] = None
    seed: Annotated[
        int, Field(ge=0, le=2**31, description="The same seed gives the same result.")
    ] = 0
    device: Annotated[
        str | None,
        Field(
            pattern=r"^(cpu|mps|cuda(:\d+)?)$",
            description="Where networks run: cpu or cuda. By default, a GPU if there is one.",
        ),
    ] = None


class TrainOptions(RunOptions):
    """How a model is trained."""

    split: Annotated[
        Literal["group", "file"] | None,
        Field(
            description="What is held out to score and calibrate the model: 'group' (whole groups "
            "or units, where they are known) or 'file' (each file is its own unit)."
        ),
    ] = None


class EvaluateOptions(RunOptions):
    """How methods are scored."""

    split: Annotated[
        Split | None,
        Field(
            description="'manifest' (its split column; the default if there is one), 'group' "
            "(whole groups or units held out; otherwise the default), 'file' (each file is its "
            "own unit) or 'paper' (the paper's random split, which leaks)."
        ),
    ] = None
    repeats: Annotated[
        int, Field(ge=1, le=1000, description="Runs to average, each with the next seed.")
    ] = 1
