"""Drawn photos of a pole-mounted transformer, with its line, insulators and switch cabinet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from lineside.io.photos import resized
from lineside.recording import Array

SIDE = 224
_FINER = 2
_SOOT, _STEEL, _WIRE = (28, 24, 22), (95, 98, 104), (38, 38, 42)


@dataclass(frozen=True, eq=False)
class Landscape:
    """What a site's photos share: sky, ground, and the makes of its equipment, as RGB."""

    sky: Array
    ground: Array
    paint: Array
    porcelain: Array
    pole: Array
    trees: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Landscape":
        """A site of its own."""

        def one_of(*colours: tuple[int, int, int]) -> Array:
            return rng.choice(colours) + rng.normal(0, 7, 3)

        return cls(
            sky=one_of((120, 170, 230), (195, 200, 208), (225, 195, 160), (160, 200, 215)),
            ground=one_of((85, 125, 65), (170, 145, 100), (225, 228, 232), (115, 112, 108)),
            paint=one_of((150, 158, 162), (90, 135, 110), (105, 135, 175), (200, 198, 185)),
            porcelain=one_of((235, 232, 222), (150, 85, 55), (110, 185, 175), (185, 70, 65)),
            pole=one_of((165, 162, 155), (120, 92, 66)),
            trees=int(rng.integers(0, 7)),
        )


@dataclass(frozen=True, eq=False)
class Installation:
    """What stays the same in every photo of one unit. Places are shares of the picture's side."""

    tank_width: float
    tank_top: float
    arm: float
    spread: float
    fins: int
    paint: Array
    mirrored: bool
    defect_seed: int

    @classmethod
    def draw(cls, site: Landscape, rng: np.random.Generator) -> "Installation":
        """A unit of its own."""
        return cls(
            tank_width=rng.uniform(0.3, 0.4),
            tank_top=rng.uniform(0.54, 0.6),
            arm=rng.uniform(0.28, 0.33),
            spread=rng.uniform(0.22, 0.28),
            fins=int(rng.integers(4, 8)),
            paint=site.paint + rng.normal(0, 8, 3),
            mirrored=bool(rng.integers(2)),
            defect_seed=int(rng.integers(2**31)),
        )

    def photograph(
        self, label: str, severity: float, site: Landscape, rng: np.random.Generator
    ) -> Array:
        """One photo, ``uint8`` of shape ``(SIDE, SIDE, 3)``, in its own light and framing."""
        pen = _Pen(_backdrop(site, rng), self.mirrored, rng)
        # The defect keeps its place and shape from one visit to the next.
        own = np.random.default_rng(self.defect_seed)
        size = np.sqrt(severity)
        for _ in range(site.trees):
            x, radius = rng.uniform(-0.1, 1.1), rng.uniform(0.04, 0.1)
            pen.blob(x, 0.8 - radius, radius, 1.3 * radius, rng.normal((55, 90, 50), 10))
        pen.box(0.475, self.arm - 0.04, 0.525, 1.2, site.pole)
        self._line(pen, site, size if label == "line_damage" else 0, own)
        self._tank(pen, site, size if label == "overload" else 0, own)
        self._fan(pen, size if label == "mechanical" else 0, own)
        self._cabinet(pen, size if label == "discharge" else 0, own)
        if label == "bird_nest" and size:
            x = 0.5 + own.choice([-1, 1]) * self.spread * own.uniform(0.3, 0.7)
            for _ in range(110):
                middle = np.array([x, self.arm - 0.045 * size]) + own.normal(0, [0.04, 0.02]) * size
                twig = own.normal(0, [0.04, 0.018]) * size
                pen.line([middle - twig, middle + twig], own.normal((92, 68, 40), 12), 0.006)
        pixels = np.asarray(pen.image.reduce(_FINER), np.float32)
        pixels *= rng.uniform(0.75, 1.1) * rng.normal(1, 0.025, 3)
        pixels += 2.5 * rng.standard_normal(pixels.shape, np.float32)
        return pixels.clip(0, 255).astype(np.uint8)

    def _line(self, pen: "_Pen", site: Landscape, damage: float, own: np.random.Generator) -> None:
        pen.box(0.46 - self.spread, self.arm, 0.54 + self.spread, self.arm + 0.025, _STEEL)
        for phase in (-1, 0, 1):
            x = 0.5 + phase * self.spread
            pen.insulator(x, self.arm, site.porcelain)
            lead = [(x, self.arm), (0.5 + 0.3 * phase * self.tank_width, self.tank_top - 0.09)]
            pen.line(lead, _WIRE, 0.004)
        span = np.linspace(-0.2, 1.2, 30)
        for height in (self.arm - 0.1, self.arm - 0.17):
            pen.line(np.column_stack([span, height + 0.12 * (span - 0.5) ** 2]), _WIRE, 0.009)
        if damage:  # broken strands, which spring from the conductor and hang
            at = 0.5 + own.choice([-1, 1]) * own.uniform(0.1, 0.3)
            start = np.array([at, self.arm - 0.17 + 0.12 * (at - 0.5) ** 2])
            along = np.linspace(0, 1, 8)[:, None]
            for _ in range(9):
                spring = own.uniform([-0.16, -0.12], [0.16, 0.06])
                strand = along * spring + along**2 * [0, own.uniform(0, 0.14)]
                pen.line(start + damage * strand, _WIRE, 0.007)

    def _tank(self, pen: "_Pen", site: Landscape, heat: float, own: np.random.Generator) -> None:
        left, right, top = 0.5 - self.tank_width / 2, 0.5 + self.tank_width / 2, self.tank_top
        for phase in (-1, 0, 1):
            pen.insulator(0.5 + 0.3 * phase * self.tank_width, top, site.porcelain)
        pen.box(left, top, right, top + 0.28, self.paint)
        pen.box(left - 0.015, top, right + 0.015, top + 0.02, 0.8 * self.paint)
        pen.box(left - 0.03, top + 0.28, right + 0.03, top + 0.3, _STEEL)
        for x in np.linspace(left, right, self.fins + 2)[1:-1]:
            pen.line([(x, top + 0.06), (x, top + 0.26)], 0.7 * self.paint, 0.012)
        for x in own.uniform(
            left + 0.02, right - 0.02, 8 if heat else 0
        ):  # oil, forced out by heat
            run = [(x, top + 0.02), (x, top + 0.02 + heat * own.uniform(0.08, 0.24))]
            pen.line(run, own.normal((70, 45, 18), 5), heat * own.uniform(0.02, 0.045))

    def _fan(self, pen: "_Pen", droop: float, own: np.random.Generator) -> None:
        mount = np.array([0.5 - self.tank_width / 2, self.tank_top + 0.12])
        hub = mount + [-0.075, 0] + droop * own.uniform([-0.05, 0.1], [0, 0.16])
        pen.line([mount, hub], _STEEL, 0.015)
        pen.blob(hub[0], hub[1], 0.065 * (1 - 0.35 * droop), 0.065, _WIRE)
        for angle in np.arange(4) * np.pi / 2 + own.random():
            pen.line(
                [hub, hub + 0.045 * np.array([np.cos(angle), np.sin(angle)])], self.paint, 0.02
            )

    def _cabinet(self, pen: "_Pen", burn: float, own: np.random.Generator) -> None:
        left, top = 0.54 + self.tank_width / 2, self.tank_top + 0.08
        pen.box(left, top, left + 0.17, top + 0.27, 1.15 * self.paint)
        pen.box(left + 0.06, top + 0.03, left + 0.11, top + 0.07, (235, 200, 40))
        for _ in range(7 if burn else 0):  # carbon tracks, which branch like a tree
            steps = own.normal([0, -0.022], [0.016, 0.008], (7, 2)) * burn
            pen.line(np.add(np.cumsum(steps, axis=0), [left + 0.085, top + 0.24]), _SOOT, 0.011)


class _Pen:
    """Draws in the scene's coordinates, as seen from where the photographer happens to stand."""

    def __init__(self, image: Image.Image, mirrored: bool, rng: np.random.Generator) -> None:
        self.image, self._draw = image, ImageDraw.Draw(image)
        self._scale = image.width * rng.uniform(0.9, 1.08)
        tilt = rng.normal(0, 0.04)
        turn = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
        self._matrix = self._scale * turn * [-1 if mirrored else 1, 1]
        self._centre = image.width * (0.5 + rng.uniform(-0.04, 0.04, 2))

    def line(self, points: ArrayLike, colour: ArrayLike, width: float) -> None:
        self._draw.line(self._placed(points), _ink(colour), max(round(width * self._scale), 1))

    def box(self, left: float, top: float, right: float, bottom: float, colour: ArrayLike) -> None:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        self._draw.polygon(self._placed(corners), _ink(colour))

    def blob(self, x: float, y: float, across: float, up: float, colour: ArrayLike) -> None:
        angle = np.linspace(0, 2 * np.pi, 20)
        rim = np.column_stack([x + across * np.cos(angle), y + up * np.sin(angle)])
        self._draw.polygon(self._placed(rim), _ink(colour))

    def insulator(self, x: float, foot: float, colour: Array) -> None:
        self.line([(x, foot), (x, foot - 0.095)], 0.6 * colour, 0.018)
        for shed in (0.02, 0.047, 0.074):
            self.blob(x, foot - shed, 0.028, 0.01, colour)

    def _placed(self, points: ArrayLike) -> Sequence[float]:
        return ((np.asarray(points) - 0.5) @ self._matrix + self._centre).ravel().tolist()


def _backdrop(site: Landscape, rng: np.random.Generator) -> Image.Image:
    """Sky with the day's clouds, over the ground."""
    height = np.linspace(0, 1, SIDE, dtype=np.float32)[:, None, None]
    clouds = resized(rng.standard_normal((7, 4), np.float32), SIDE, SIDE)[..., None]
    rough = resized(rng.standard_normal((40, 20), np.float32), SIDE, SIDE)[..., None]
    sky = site.sky + (255 - site.sky) * (0.35 * height + 0.25 * clouds.clip(0, 2))
    pixels = np.where(height < rng.uniform(0.74, 0.82), sky, site.ground + 9 * rough)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((_FINER * SIDE,) * 2)


def _ink(colour: ArrayLike) -> tuple[int, ...]:
    return tuple(np.clip(colour, 0, 255).astype(int).tolist())
