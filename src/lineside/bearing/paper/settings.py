"""What ``--set KEY=VALUE`` can change in the paper's method. The defaults are the paper's own."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lineside.options import Options

PAPER_RATE_HZ = 48_000.0
LOWEST_RATE_HZ = 4_000.0


class ChainSettings(Options):
    """How a recording becomes features.

    Attributes
    ----------
    rate_hz
        Every recording is brought to this rate. By default, the lowest in the data set.
    low_cut_hz
        Wind, hum and drift below this are filtered out first.
    segment_s
        The length of one sample.
    doppler
        Whether a passing bearing's sound is corrected, or taken as one microphone recorded it.
    denoise, threshold, omp
        Whether to use `lineside.dsp.sparse_denoise.sparse_denoise`, and its arguments.
    separation
        What is kept: RSSD's low-resonance part, VMD's mode of greatest kurtosis, or everything.
    q_search
        How each recording's two Q factors are chosen: one after the other, from every pair, or
        not at all, in favour of `q_high` and `q_low`.
    redundancy, iterations
        As in `lineside.dsp.resonance.decompose_resonance`.
    """

    rate_hz: Annotated[float | None, Field(ge=LOWEST_RATE_HZ, le=192_000)] = None
    low_cut_hz: Annotated[float, Field(ge=1, le=1000)] = 200.0
    segment_s: Annotated[float, Field(ge=0.1, le=5)] = 0.4
    doppler: bool = True
    denoise: bool = True
    threshold: Annotated[float, Field(ge=0, le=10)] = 1.0
    omp: bool = True
    separation: Literal["rssd", "vmd", "none"] = "rssd"
    q_search: Literal["stepwise", "exhaustive", "none"] = "stepwise"
    q_high: Annotated[float, Field(ge=1, le=20)] = 8.0
    q_low: Annotated[float, Field(ge=1, le=20)] = 1.5
    redundancy: Annotated[float, Field(ge=2, le=10)] = 3.0
    iterations: Annotated[int, Field(ge=10, le=2000)] = 50

    @model_validator(mode="after")
    def _has_two_distinct_q(self) -> Self:
        if self.q_low >= self.q_high:
            raise ValueError("q_low must be below q_high")
        return self

    @model_validator(mode="before")
    @classmethod
    def _given_q_ends_the_search(cls, given: dict[str, object]) -> dict[str, object]:
        return {"q_search": "none"} | given if given.keys() & {"q_high", "q_low"} else given

    @property
    def rate(self) -> float:
        """`rate_hz`, or the paper's where no data set has set it."""
        return self.rate_hz or PAPER_RATE_HZ


class PaperSettings(ChainSettings):
    """The chain's settings, and those of what learns from its features.

    Attributes
    ----------
    components, kernel_width
        As in `lineside.learn.jade.KernelJADE`.
    centres
        The RBF network's hidden units.
    population, generations, crossover, mutation
        As in `lineside.learn.genetic.genetic_search`.
    """

    components: Annotated[int, Field(ge=1, le=30)] = 9
    kernel_width: Annotated[float, Field(ge=0.01, le=100)] = 30.0
    centres: Annotated[int, Field(ge=2, le=1000)] = 120
    population: Annotated[int, Field(ge=2, le=1000)] = 60
    generations: Annotated[int, Field(ge=0, le=1000)] = 16
    crossover: Annotated[float, Field(ge=0, le=1)] = 0.5
    mutation: Annotated[float, Field(ge=0, le=1)] = 0.04
