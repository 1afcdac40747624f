"""The default method: several descriptions of each click, and a kernel classifier on each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lineside.asset import Case
from lineside.dsp.strokes import CONTRAST, with_contrast
from lineside.finding import Assessment
from lineside.learn.sounds import SoundClassifier
from lineside.recording import Array
from lineside.relay_sound.classifier import ClipClassifier, Lessons
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.described import Described

# They repeat what other blocks tell, and no set of sounds was classified better with them.
_SPARE = {"foreground", "strike_7200", "strike_10000", "strike_14800"}


class SoundKernels(Described, ClipClassifier):
    """See `SoundClassifier`. With nothing learnt, it falls back on the ``--reference``."""

    name, version, saveable = "sound-kernels", 3, True
    model: SoundClassifier

    @property
    def blocks(self) -> frozenset[str]:
        """Once it is fitted, only those that its model reads."""
        if hasattr(self, "model"):
            return self.model.blocks
        blocks = super().blocks - _SPARE
        return blocks | {CONTRAST} if "stroke" in blocks else blocks

    def prepare(self, case: Case) -> Any:
        if self.settings.rate_hz:
            heard = super().prepare(case)
            return replace(heard, rows=self._contrasted(heard.rows, heard))
        from lineside.relay_sound import reference

        return reference.compared(case) if case.options.reference else reference.measured(case)

    def augment(self, case: Case, prepared: Heard) -> Heard:
        noisy = super().augment(case, prepared)
        assert noisy.copies is not None
        return replace(noisy, copies=self._contrasted(noisy.copies, noisy))

    def assess(self, prepared: Sequence[Any]) -> list[Assessment]:
        return super().assess(prepared) if self.settings.rate_hz else list(prepared)

    def learn(self, lessons: Lessons) -> None:
        rows, y, groups, copies = lessons
        assert copies is not None
        self.model = SoundClassifier.fit(
            rows, copies, y, groups, decoys=self.decoys, seed=self.seed
        )

    def predict(self, heard: Heard) -> tuple[Array, Array]:
        return self.model.predict(heard.rows)

    def state(self) -> dict[str, Any]:
        return super().state() | {"model": self.model.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.model = SoundClassifier.restore(state["model"])

    def _contrasted(self, rows: Array, heard: Heard) -> Array:
        return with_contrast(rows, heard.kinds) if CONTRAST in self.blocks else rows
