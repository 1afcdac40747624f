"""What gets one finding: a whole recording, with all the clicks in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lineside.asset import Case, Distortion
from lineside.dsp.frames import resample
from lineside.io.listening import read_sound
from lineside.recording import Array
from lineside.relay_sound.operations import Operations, find_operations
from lineside.workflow.noise import AddedNoise
from lineside.workflow.noise_options import NoisyEvaluateOptions


class Traits(NamedTuple):
    """What decides how a data set is cut up.

    `click_s` is the time that the recording leaves to each click, or None if it is not clicks.
    """

    seconds: float
    click_s: float | None


@dataclass(frozen=True, eq=False)
class Take:
    """One channel of a recording, and its rate in Hz."""

    samples: Array
    sample_rate: float
    _at_rate: dict[float, Array] = field(default_factory=dict)

    def at(self, rate: float) -> Array:
        """The samples at `rate` Hz."""
        if rate not in self._at_rate:
            self._at_rate[rate] = resample(self.samples, self.sample_rate, rate)
        return self._at_rate[rate]

    @property
    def seconds(self) -> float:
        """Its length."""
        return len(self.samples) / self.sample_rate

    @cached_property
    def operations(self) -> Operations:
        """The relay's clicks."""
        return find_operations(self.samples, self.sample_rate)

    @property
    def traits(self) -> Traits:
        """For `Learner.adapt_to_traits`."""
        if not self.operations.dominant:
            return Traits(self.seconds, None)
        room = np.diff(self.operations.onsets_s, append=self.seconds)
        return Traits(self.seconds, float(np.median(room)))


def cases(case: Case) -> Iterator[Case]:
    """The one case in an input."""
    sound = read_sound(
        case.data, channel=case.options.channel, sample_rate=case.options.sample_rate
    )
    assert sound.sample_rate is not None
    yield replace(
        case,
        data=Take(sound.samples[0], sound.sample_rate),
        simulated=case.simulated or sound.simulated,
        warnings=(*case.warnings, *sound.warnings),
    )


def take_of(case: Case) -> Take:
    """The data of a case that `cases` gave."""
    assert isinstance(case.data, Take)
    return case.data


def distortion(options: NoisyEvaluateOptions) -> Distortion | None:
    """The noise of ``evaluate --noise``."""
    noise = AddedNoise.of(options)
    return Distortion(noise.description, partial(_in_noise, noise)) if noise else None


def _in_noise(noise: AddedNoise, case: Case) -> Case:
    take = take_of(case)
    return replace(case, data=Take(noise(take.samples, take.sample_rate), take.sample_rate))
