"""The features that the default methods share, and that a user's own estimator is given."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from lineside.asset import Case
from lineside.dsp.sound_features import BLOCKS, band_limited, blocks_of, sound_features
from lineside.learn.sounds import noisy_features, plain_decoys
from lineside.recording import Array
from lineside.relay_sound.cases import take_of
from lineside.relay_sound.clips import ClipMethod, Heard
from lineside.workflow.classifier import Features
from lineside.workflow.noise import Noises
from lineside.workflow.noise_options import NoisyTrainOptions


class Described(ClipMethod):
    """Describes clips by `sound_features`, and trains on them in noise as well."""

    noises: Noises | None = None

    def configure(self, options: Any) -> None:
        super().configure(options)
        if isinstance(options, NoisyTrainOptions) and options.noise:
            self.noises = Noises.read(options.noise)

    @property
    def blocks(self) -> frozenset[str]:
        """Those that it computes."""
        return frozenset([*BLOCKS, "stroke"] if self.settings.cut == "clicks" else BLOCKS)

    @property
    def decoys(self) -> Array:
        """For the guard of a model."""
        return plain_decoys(self.length, self.settings.rate_hz)

    def preparation(self) -> Hashable:
        return super().preparation(), self.noises, self.blocks

    def describe(self, clips: Array) -> Array:
        return sound_features(clips, self.settings.rate_hz, self.blocks)

    def prepare(self, case: Case) -> Heard:
        heard = super().prepare(case)
        return replace(heard, rows=band_limited(heard.rows, heard.sample_rate))

    def augment(self, case: Case, prepared: Heard) -> Heard:
        rate = self.settings.rate_hz
        noises = self.noises.at(rate) if self.noises else ()
        clips = self.clips(take_of(case)).rows
        return replace(prepared, copies=noisy_features(clips, rate, noises, self.blocks))


class PlainFeatures(ClipMethod):
    """All the blocks side by side, a row for each clip."""

    def prepare(self, case: Case) -> Any:
        rows = sound_features(self.clips(take_of(case)).rows, self.settings.rate_hz)
        return Features(np.hstack([rows[name] for name in blocks_of(rows)]))
