"""What ``--set KEY=VALUE`` can change in the paper's method and its comparisons."""

from typing import Annotated

from pydantic import Field

from lineside.options import Options


class PaperSettings(Options):
    """The paper's settings, and ours where it gives none."""

    window: Annotated[int, Field(ge=2, le=1000)] = 48
    kernels: Annotated[int, Field(ge=1, le=512)] = 6
    first_cells: Annotated[int, Field(ge=1, le=1024)] = 32
    second_cells: Annotated[int, Field(ge=1, le=1024)] = 8
    epochs: Annotated[int, Field(ge=1, le=10_000)] = 40
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    least_correlation: Annotated[float, Field(ge=0, le=1)] = 0.2
    importance_share: Annotated[float, Field(gt=0, le=1)] = 0.8
    # The paper gives none of the rest.
    kernel_size: Annotated[int, Field(ge=1, le=48)] = 3
    pool: Annotated[int, Field(ge=1, le=48)] = 2
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 128
    trees: Annotated[int, Field(ge=1, le=5000)] = 100
    most_windows: Annotated[int, Field(ge=10, le=1_000_000)] = 20_000
