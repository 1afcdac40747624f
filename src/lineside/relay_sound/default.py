"""The default method: several descriptions of each click, and a kernel classifier on each."""

from collections.abc import Mapping, Sequence
from typing import Any

from lineside.asset import Case
from lineside.finding import Assessment
from lineside.learn.sounds import SoundClassifier
from lineside.recording import Array
from lineside.relay_sound.classifier import ClipClassifier, Lessons
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.described import Described


class SoundKernels(Described, ClipClassifier):
    """See `SoundClassifier`. With nothing learnt, it falls back on the ``--reference``."""

    name, version, saveable = "sound-kernels", 2, True
    model: SoundClassifier

    def prepare(self, case: Case) -> Any:
        if self.settings.rate_hz:
            return super().prepare(case)
        from lineside.relay_sound import reference

        return reference.compared(case) if case.options.reference else reference.measured(case)

    def assess(self, prepared: Sequence[Any]) -> list[Assessment]:
        return super().assess(prepared) if self.settings.rate_hz else list(prepared)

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
