"""A site's own background noise: read once, and mixed into training or test sounds."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

from lineside.dsp.frames import resample
from lineside.dsp.noise import draw_noise, mix, seeded_by
from lineside.errors import InputError, UsageError
from lineside.io.inputs import find_inputs
from lineside.io.listening import read_sound
from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.noise_options import NoisyEvaluateOptions

_KEPT_S = 120


@dataclass(frozen=True)
class Noises:
    """Recordings of background, as samples and their rate in Hz, known by their `digest`."""

    recordings: list[tuple[Array, float]] = field(compare=False)
    digest: bytes

    @classmethod
    def read(cls, place: Path) -> Self:
        """Read a file, folder or manifest. Two minutes are kept, and at least 5 s of each file."""
        entries = find_inputs([place])
        recordings = []
        for entry in entries:
            try:
                if entry.error:
                    raise entry.error
                sound = read_sound(entry.path)
            except InputError as error:
                raise UsageError(f"--noise: {entry.source}: {error.message}") from None
            rate = sound.sample_rate or 0.0
            kept = round(max(_KEPT_S / len(entries), 5) * rate)
            recordings.append((sound.samples[0, :kept].copy(), rate))
        digest = hashlib.sha256(b"".join(samples.tobytes() for samples, _ in recordings))
        return cls(recordings, digest.digest())

    def at(self, sample_rate: float) -> list[Array]:
        """Every recording at `sample_rate`."""
        return _resampled(self, sample_rate)


@lru_cache(maxsize=4)
def _resampled(noises: Noises, sample_rate: float) -> list[Array]:
    """Kept outside the object, since a worker process is sent a new copy with every file."""
    return [resample(*one, sample_rate) for one in noises.recordings]


@dataclass(frozen=True, eq=False)
class AddedNoise:
    """What ``evaluate --noise`` does to a test sound."""

    noises: Noises
    snr_db: float
    seed: int

    @classmethod
    def of(cls, options: NoisyEvaluateOptions) -> Self | None:
        """As the options ask, if they do."""
        if options.noise is None:
            return None
        return cls(Noises.read(options.noise), options.snr_db or 0.0, options.seed)

    @property
    def description(self) -> Message:
        """For the evaluation's heading."""
        return Message(
            "Tested in noise that training never heard, at {snr_db:g} dB.", snr_db=self.snr_db
        )

    def __call__(self, samples: Array, sample_rate: float) -> Array:
        """`samples` with a random stretch of one of the noises."""
        noise = draw_noise(self.noises.at(sample_rate), len(samples), seeded_by(samples, self.seed))
        return mix(samples, noise, self.snr_db)
