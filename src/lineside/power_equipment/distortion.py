"""Noise, blur, poor light and occlusion, as `evaluate --distort` applies them."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

from lineside.asset import Case, Distortion
from lineside.dsp import noise
from lineside.message import Message
from lineside.power_equipment.cases import Pair, pair_of
from lineside.power_equipment.options import PowerEquipmentEvaluateOptions
from lineside.recording import Array

# What a level of 1 does to a photo.
_BLUR = 0.01
_LIGHT_LOST = 0.7
_HIDDEN = 0.12
_GRAIN = 16.0


def distortion(options: PowerEquipmentEvaluateOptions) -> Distortion | None:
    """What `evaluate` does to its test cases."""
    if not options.distort:
        return None
    description = Message(
        "The test cases were spoilt by noise, blur, poor light and occlusion, at level {level:g}.",
        level=options.distort,
    )
    return Distortion(description, partial(spoilt, level=options.distort, seed=options.seed))


def spoilt(case: Case, level: float, seed: int) -> Case:
    """`case` with its pair `distorted`. The same content and `seed` give the same result."""
    pair = pair_of(case)
    return replace(case, data=distorted(pair, level, seeded_by(pair, seed)))


def seeded_by(pair: Pair, *seeds: int) -> np.random.Generator:
    """A generator that depends on a pair's content, and not on its name or place in a batch."""
    own = noise.seeded_by(pair.sound if pair.photo is None else pair.photo)  # type: ignore[arg-type]
    return np.random.default_rng([int(own.integers(2**63)), *seeds])


def distorted(pair: Pair, level: float, rng: np.random.Generator) -> Pair:
    """A spoilt copy of `pair`. Every effect grows in proportion to `level`, from 0 to 1.

    At 1, the sound has white noise as strong as itself. The photo is blurred by 1% of its side,
    loses 70% of its light, has 12% of its area hidden and gains grain of 16 levels in 255.
    """
    photo, sound = pair.photo, pair.sound
    if photo is not None:
        photo = _degraded(photo, level, rng)
    if sound is not None:
        sound = sound + level * sound.std() * rng.standard_normal(len(sound), np.float32)
    return Pair(photo, sound, pair.sample_rate)


def _degraded(photo: Array, level: float, rng: np.random.Generator) -> Array:
    shape = np.array(photo.shape[:2])
    size = (shape * np.sqrt(level * _HIDDEN)).round().astype(int)
    top, left = rng.integers(0, shape - size + 1)
    hidden = photo.copy()
    hidden[top : top + size[0], left : left + size[1]] = rng.integers(30, 130, 3)
    blur = ImageFilter.GaussianBlur(level * _BLUR * max(photo.shape))
    pixels = np.asarray(Image.fromarray(hidden).filter(blur), np.float32)
    pixels *= 1 - level * _LIGHT_LOST
    pixels += level * _GRAIN * rng.standard_normal(photo.shape, np.float32)
    return pixels.round().clip(0, 255).astype(np.uint8)
