"""A photo as a frozen backbone sees it: a description of each patch, and of a few telling parts."""

import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from lineside.evidence import Image
from lineside.io.photos import resized
from lineside.message import Message
from lineside.nets import Network
from lineside.recording import Array

N_REGIONS = 32

_N_ODD = 24
_NEIGHBOURS = 11
_PATCH = 14
_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32).repeat(_PATCH**2)
_SPREAD = 255 * np.array([0.229, 0.224, 0.225], np.float32).repeat(_PATCH**2)
# Descriptions are kept in 8 bits. Nearly all of them lie within 127 of these steps.
_STEP = 1 / 6
_SHOWN_SIDE = 384
_RED = np.array([255, 30, 0], np.float32)[:, None, None]
_ONE_LOADER = threading.Lock()


@dataclass(frozen=True, eq=False)
class View:
    """What is kept of a photo.

    Attributes
    ----------
    parts
        ``int8`` of shape ``(n_parts, n_features)``: the mean of each group of like patches, and
        then the patches that are least like the rest.
    patches, pixels
        For the heat map only: every patch, shape ``(rows, columns, n_features)``, and the photo.
    """

    parts: Array
    patches: Array | None = None
    pixels: Array | None = None

    def heat_map(self, heat: Callable[[Array], Array], title: Message) -> tuple[Image, ...]:
        """The photo, reddened by the `heat` of its `patches`, from 0 to 1."""
        if self.patches is None or self.pixels is None:
            return ()
        shape = np.array(self.pixels.shape[:2])
        rows, columns = np.ceil(shape * min(_SHOWN_SIDE / shape.max(), 1)).astype(int)
        glow = resized(heat(self.patches).astype(np.float32), rows, columns).clip(0, 1)
        shown = np.moveaxis(resized(self.pixels, rows, columns), 2, 0).astype(np.float32, "C")
        shown = np.moveaxis(shown + 0.6 * glow * (_RED - shown), 0, 2)
        return (Image("heat_map", title, shown.astype(np.uint8)),)


@dataclass(frozen=True)
class Backbone:
    """DINOv2-small, which each process loads once, when it first meets a photo.

    Attributes
    ----------
    weights
        ``pretrained`` or a file. For one that is `saved` in a model, a key that no other has.
    """

    weights: str
    device: str | None = None
    saved: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Backbone":
        """The backbone that `state` came from."""
        return cls(secrets.token_hex(), saved=state)

    def state(self, n_patches: int) -> dict[str, Any]:
        """Its weights and the shapes of its inputs, for the model file."""
        network = self._network()
        patches, places, _ = _patches(np.zeros((_PATCH, _PATCH, 3), np.uint8), n_patches)
        network.example = np.zeros_like(patches), np.zeros_like(places)
        return network.state()

    def view(self, pixels: Array, n_patches: int) -> View:
        """Describe a photo of any shape, RGB ``uint8``, as about `n_patches` patches."""
        patches, places, grid = _patches(pixels, n_patches)
        tokens = self._network().predict((patches, places), coarse=True)[0, : grid[0] * grid[1]]
        directions = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
        likeness = directions @ directions.T
        np.fill_diagonal(likeness, 2)
        members = np.eye(N_REGIONS, dtype=np.float32)[_grouped(likeness)].T
        regions = members @ tokens / members.sum(axis=1, keepdims=True)
        usualness = np.sort(likeness)[:, -1 - _NEIGHBOURS : -1].mean(axis=1)
        odd = tokens[np.argsort(usualness)[:_N_ODD]]
        return View(_packed(np.vstack([regions, odd])), _packed(tokens).reshape(*grid, -1), pixels)

    def _network(self) -> Network:
        with _ONE_LOADER:
            return _loaded(self)


@lru_cache(maxsize=2)
def _loaded(backbone: Backbone) -> Network:
    def build() -> Any:
        from lineside.nets.dinov2 import PatchDescriber

        return PatchDescriber(None if backbone.saved else backbone.weights)

    if backbone.saved:
        return Network.restore(backbone.saved, build, backbone.device)
    return Network(build, device=backbone.device)


def _patches(pixels: Array, n_patches: int) -> tuple[Array, Array, tuple[int, int]]:
    """The backbone's inputs, and the grid of patches. Those past the grid repeat the first ones."""
    height, width, _ = pixels.shape
    rows = int(np.clip(round(np.sqrt(n_patches * height / width)), 1, n_patches))
    columns = n_patches // rows
    picture = resized(pixels, rows * _PATCH, columns * _PATCH)
    patches = picture.reshape(rows, _PATCH, columns, _PATCH, 3).transpose(0, 2, 4, 1, 3)
    index = np.arange(n_patches) % (rows * columns)
    patches = patches.reshape(rows * columns, -1)[None, index].astype(np.float32)
    patches -= _MEAN
    patches /= _SPREAD
    places = np.column_stack([(index % columns + 0.5) / columns, (index // columns + 0.5) / rows])
    return patches, (2 * places[None] - 1).astype(np.float32), (rows, columns)


def _packed(descriptions: Array) -> Array:
    return (descriptions / _STEP).round().clip(-127, 127).astype(np.int8)


def _grouped(likeness: Array) -> Array:
    """Each patch's region. Each centre is the patch least like those before it.

    So the sky makes one region, and a chip that fills a single patch makes another.
    """
    centres = [int(likeness.mean(axis=1).argmax())]
    nearest = likeness[centres[0]].copy()
    while len(centres) < N_REGIONS:
        centres.append(int(nearest.argmin()))
        np.maximum(nearest, likeness[centres[-1]], out=nearest)
    return likeness[centres].argmax(axis=0)
