"""What ``--set KEY=VALUE`` can change in the paper's method. The defaults are the paper's own."""

from typing import Annotated

from pydantic import Field

from lineside.options import Options


class BeliefSettings(Options):
    """The settings of `lineside.learn.dbn.DBN`.

    Attributes
    ----------
    feature_layer
        The hidden layer, from 1, whose activity is taken as the features.
    """

    pretraining_epochs: Annotated[int, Field(ge=0, le=1000)] = 10
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 1000
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = 10
    feature_layer: Annotated[int, Field(ge=1, le=2)] = 2


class PaperSettings(BeliefSettings):
    """The network's settings, and those of `lineside.learn.lssvm.GeneticLSSVM`."""

    max_variance: Annotated[float, Field(ge=1e-6, le=1e4)] = 0.6
    max_penalty: Annotated[float, Field(ge=0.01, le=1000)] = 10.0
    population: Annotated[int, Field(ge=2, le=1000)] = 50
    generations: Annotated[int, Field(ge=0, le=1000)] = 100
    crossover: Annotated[float, Field(ge=0, le=1)] = 0.4
    mutation: Annotated[float, Field(ge=0, le=1)] = 0.1
