"""What a finding rests on, as bounded data that can cross processes and be stored.

Each item has a stable `name` for programs and a `title` for people. The report draws by kind.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from lineside.message import Message
from lineside.recording import Array

MAX_CURVE_POINTS = 2000
MAX_IMAGE_SIDE = 512
MAX_SOUND_SAMPLES = 200_000

Tone: TypeAlias = Literal["neutral", "good", "doubt", "bad"]


def json_number(value: float | None) -> float | None:
    """Round to six significant digits; None stands for what JSON cannot hold."""
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class Evidence:
    """What every kind of evidence has."""

    kind: ClassVar[str]
    name: str
    title: Message

    def to_dict(self) -> dict[str, Any]:
        """The item as JSON values, without bulk arrays."""
        return {"kind": self.kind, "name": self.name, "title": str(self.title)}

    def without_bulk(self) -> Self:
        """The item with its arrays emptied; `to_dict` is unchanged."""
        return self


@dataclass(frozen=True, eq=False)
class Measurement(Evidence):
    """One named number and its unit."""

    kind = "measurement"
    value: float | None
    unit: str = ""

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"value": json_number(self.value), "unit": self.unit}


@dataclass(frozen=True, eq=False)
class Series:
    """One curve, or with `points` a scatter. A long one keeps the peak of each short stretch."""

    x: Array
    y: Array
    label: Message | None = None
    points: bool = False

    def __post_init__(self) -> None:
        x, y = np.asarray(self.x, float), np.asarray(self.y, np.float32)
        if len(y) > MAX_CURVE_POINTS:
            step = math.ceil(len(y) / MAX_CURVE_POINTS)
            keep = np.arange(0, len(y), step)
            if not self.points:
                heights = np.zeros(len(keep) * step, np.float32)
                np.abs(y, out=heights[: len(y)])
                keep += heights.reshape(-1, step).argmax(axis=1)
            x, y = x[keep], y[keep]
        vars(self).update(x=x, y=y)


class Deferred(Sequence[Series]):
    """Series that cost more than the verdict, and so are computed when first drawn or stored.

    `make` lives as long as the finding does, so it must hold no recording.
    """

    def __init__(self, make: Callable[[], Iterable[Series]]) -> None:
        self._make = make

    @cached_property
    def _made(self) -> tuple[Series, ...]:
        return tuple(self._make())

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, index: Any) -> Any:
        return self._made[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._made,)


@dataclass(frozen=True)
class Mark:
    """Vertical lines at `at`, or with `span` the stretch between its two values."""

    label: Message
    at: tuple[float, ...]
    tone: Tone = "neutral"
    span: bool = False


@dataclass(frozen=True, eq=False)
class Curves(Evidence):
    """Curves on common axes, with marked places."""

    kind = "curves"
    x_label: Message
    y_label: Message
    series: Sequence[Series]
    marks: tuple[Mark, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        marks = [{"label": str(m.label), "at": [json_number(x) for x in m.at]} for m in self.marks]
        axes = {"x_label": str(self.x_label), "y_label": str(self.y_label)}
        return super().to_dict() | axes | {"marks": marks}

    def without_bulk(self) -> Self:
        return replace(self, series=())


@dataclass(frozen=True, eq=False)
class Image(Evidence):
    """A map of shape (rows, columns), first row at the top, or a picture (rows, columns, 3).

    `extent` gives a map's axes as (left, right, bottom, top).
    """

    kind = "image"
    pixels: Array
    extent: tuple[float, float, float, float] | None = None
    x_label: Message | None = None
    y_label: Message | None = None

    def __post_init__(self) -> None:
        rows, columns = (max(1, math.ceil(side / MAX_IMAGE_SIDE)) for side in self.pixels.shape[:2])
        if self.pixels.ndim == 3:
            rows = columns = max(rows, columns)
        vars(self).update(pixels=self.pixels[::rows, ::columns].copy())

    def without_bulk(self) -> Self:
        return replace(self, pixels=np.empty((0, 0)))


@dataclass(frozen=True)
class Part:
    """A shape in a schematic, centred on (x, y). A line runs corner to corner of its box."""

    shape: Literal["box", "circle", "line"]
    x: float
    y: float
    width: float
    height: float
    label: str = ""
    tone: Tone = "neutral"


@dataclass(frozen=True, eq=False)
class Schematic(Evidence):
    """A drawing to scale, y upwards, whose suspect parts are toned."""

    kind = "schematic"
    parts: tuple[Part, ...]

    def without_bulk(self) -> Self:
        return replace(self, parts=())


@dataclass(frozen=True, eq=False)
class Sound(Evidence):
    """An excerpt to listen to, cut to `MAX_SOUND_SAMPLES` and kept as 16 bits at full scale."""

    kind = "sound"
    samples: Array
    sample_rate: float

    def __post_init__(self) -> None:
        excerpt = self.samples[:MAX_SOUND_SAMPLES]
        peak = max(float(excerpt.max(initial=0)), -float(excerpt.min(initial=0))) or 1.0
        scaled = excerpt / peak
        scaled *= 32000
        vars(self).update(samples=scaled.astype(np.int16))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"sample_rate": json_number(self.sample_rate)}

    def without_bulk(self) -> Self:
        return replace(self, samples=np.empty(0))
