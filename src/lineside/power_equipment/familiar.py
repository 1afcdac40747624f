"""How far the parts of a photo lie from anything in the training photos."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineside.recording import Array

_MOST_PHOTOS = 250
_MOST_TRIED = 60
_DIMENSIONS = 192
_ODDEST = 2
# Each limit is this many times the distance that few training units exceed.
_WHOLE_MARGIN, _SPOT_MARGIN = 1.6, 1.15


@dataclass(frozen=True, eq=False)
class FamiliarParts:
    """A stock of the training photos' parts, in fewer dimensions.

    Attributes
    ----------
    limits
        The distances, for most of a photo and for its oddest spot, beyond which it is unfamiliar.
    """

    centre: Array
    projection: Array
    stock: Array
    limits: Array

    @classmethod
    def fit(cls, bags: Array, groups: Array, plain: Array) -> Self:
        """Set the limits by how far each unit's photos lie from the other units'.

        Parameters
        ----------
        bags, groups
            The parts of each photo, shape ``(n_photos, n_parts, n_features)``, and its unit.
        plain
            Which photos have no odd spot, as far as is known. At least one does.
        """
        rng = np.random.default_rng(0)
        units = groups if len(set(groups)) > 1 else np.arange(len(groups))
        order = rng.permutation(len(bags))
        projection = rng.standard_normal((bags.shape[-1], _DIMENSIONS), np.float32)
        centre = bags.mean(axis=(0, 1), dtype=np.float32)
        stock = _placed(bags[order[:_MOST_PHOTOS]], centre, projection).reshape(-1, _DIMENSIONS)
        owners = units[order[:_MOST_PHOTOS]].repeat(bags.shape[1])
        tried = np.r_[order[plain[order]][: _MOST_TRIED // 2], order[: _MOST_TRIED // 2]]
        usual = []
        for index in tried:
            likeness = _placed(bags[index], centre, projection) @ stock.T
            usual.append(
                _summary(1 - likeness.max(axis=1, where=owners != units[index], initial=0))
            )
        whole, spot = np.transpose(usual)
        limits = [
            _WHOLE_MARGIN * np.quantile(whole, 0.95),
            _SPOT_MARGIN * np.quantile(spot[plain[tried]], 0.95),
        ]
        return cls(centre, projection, stock, np.maximum(limits, 0.05))

    def distances(self, parts: Array) -> Array:
        """From each of `parts`, shape ``(..., n_features)``, to the nearest in stock."""
        return 1 - (_placed(parts, self.centre, self.projection) @ self.stock.T).max(axis=-1)

    def novelty(self, parts: Array) -> tuple[float, float]:
        """How unfamiliar one photo is as a whole, and at its oddest spot. The limit is 1."""
        whole, spot = _summary(self.distances(parts)) / self.limits
        return float(whole), float(spot)

    def heat(self, patches: Array) -> Array:
        """From 0 to 1, for each patch of a photo, as it nears and passes the limit."""
        flat = self.distances(patches.reshape(-1, patches.shape[-1]))
        return np.interp(flat / self.limits[1], [0.8, 1.4], [0, 1]).reshape(patches.shape[:-1])


def _placed(parts: Array, centre: Array, projection: Array) -> Array:
    placed = (parts - centre) @ projection
    return placed / (np.linalg.norm(placed, axis=-1, keepdims=True) + 1e-9)


def _summary(distances: Array) -> Array:
    return np.array([np.median(distances), np.sort(distances)[-_ODDEST:].mean()])
