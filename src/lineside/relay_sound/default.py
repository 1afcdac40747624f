"""The default method: several descriptions of each click, and a kernel classifier on each."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from lineside.asset import Case
from lineside.dsp.sound_features import sound_features
from lineside.learn.sounds import SoundClassifier, noisy_features
from lineside.recording import Array
from lineside.relay_sound.classifier import ClipClassifier, Lessons
from lineside.relay_sound.clips import ClipMethod, Heard
from lineside.workflow.noise import Noises
from lineside.workflow.noise_options import NoisyTrainOptions


class Described(ClipMethod):
    """Describes clips by `sound_features`, and trains on them in noise as well."""

    noises: Noises | None = None

    def configure(self, options: Any) -> None:
        super().configure(options)
        if isinstance(options, NoisyTrainOptions) and options.noise:
            self.noises = Noises.read(options.noise)

    def preparation(self) -> Hashable:
        return super().preparation(), self.noises

    def describe(self, clips: Array) -> Array:
        return sound_features(clips, self.settings.rate_hz)

    def augment(self, case: Case, prepared: Heard) -> Heard:
        rate = self.settings.rate_hz
        noises = self.noises.at(rate) if self.noises else ()
        return replace(prepared, copies=noisy_features(self.clips(case.data).rows, rate, noises))


class SoundKernels(Described, ClipClassifier):
    """See `SoundClassifier`."""

    name, version, saveable = "sound-kernels", 1, True
    model: SoundClassifier

    def learn(self, lessons: Lessons) -> None:
        rows, y, groups, copies = lessons
        assert copies is not None
        self.model = SoundClassifier.fit(
            rows,
            copies,
            y,
            groups,
            length=self.length,
            sample_rate=self.settings.rate_hz,
            seed=self.seed,
        )

    def predict(self, heard: Heard) -> tuple[Array, Array]:
        return self.model.predict(heard.rows)

    def state(self) -> dict[str, Any]:
        return super().state() | {"model": self.model.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.model = SoundClassifier.restore(state["model"])
