"""How far the regions of a photo lie from anything in the training photos."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineside.evidence import Image
from lineside.message import Message
from lineside.power_equipment.views import N_REGIONS, View
from lineside.recording import Array

_MOST_PHOTOS = 150
_MOST_TRIED = 60
# Each limit is this many times the distance that few training photos exceed.
_WHOLE_MARGIN, _SPOT_MARGIN = 1.6, 1.05
_SPOT_AT_MOST = 1.4


@dataclass(frozen=True, eq=False)
class FamiliarRegions:
    """A stock of the training photos' regions, as directions from their `centre`.

    Attributes
    ----------
    limits
        The distances, for most of a photo and for its oddest spot, beyond which it is unfamiliar.
    """

    centre: Array
    stock: Array
    limits: Array

    @classmethod
    def fit(cls, bags: Array, groups: Array, plain: Array) -> Self:
        """Set the limits by how far each unit's photos lie from the other units'.

        Parameters
        ----------
        bags, groups
            The `View.parts` of each photo, and its unit.
        plain
            Which photos have no odd spot, as far as is known. At least one does.
        """
        bags, order = bags[:, :N_REGIONS], np.random.default_rng(0).permutation(len(bags))
        units = groups if len(set(groups)) > 1 else np.arange(len(groups))
        centre = bags.mean(axis=(0, 1), dtype=np.float32)
        stock = _directions(bags[order[:_MOST_PHOTOS]] - centre).reshape(-1, len(centre))
        owners = units[order[:_MOST_PHOTOS]].repeat(N_REGIONS)
        tried = np.union1d(order[plain[order]][: _MOST_TRIED // 2], order[: _MOST_TRIED // 2])
        likeness = (_directions(bags[index] - centre) @ stock.T for index in tried)
        distances = 1 - np.array(
            [
                one.max(axis=1, where=owners != unit, initial=0)
                for one, unit in zip(likeness, units[tried], strict=True)
            ]
        )
        whole = _WHOLE_MARGIN * np.quantile(np.median(distances, axis=1), 0.95)
        middle, highest = np.quantile(distances[plain[tried]].max(axis=1), [0.5, 0.95])
        # One odd photo among a few must not make the model blind.
        spot = min(_SPOT_MARGIN * highest, _SPOT_AT_MOST * middle)
        return cls(centre, stock, np.maximum([whole, spot], 0.05))

    def novelty(self, parts: Array) -> tuple[float, float]:
        """How unfamiliar one photo is as a whole, and at its oddest spot. The limit is 1."""
        distances = self._distances(parts)
        return float(np.median(distances) / self.limits[0]), float(distances.max() / self.limits[1])

    def heat_map(self, view: View) -> tuple[Image, ...]:
        """The photo, reddened where its regions near and pass the limit."""

        def heat(patches: Array) -> Array:
            regions = _directions(view.parts[:N_REGIONS].astype(np.float32))
            own = self._distances(view.parts)[(patches @ regions.T).argmax(axis=-1)]
            return np.interp(own / self.limits[1], [0.8, 1.2], [0, 1])

        return view.heat_map(heat, Message("The photo, red where it is unfamiliar"))

    def _distances(self, parts: Array) -> Array:
        return 1 - (_directions(parts[:N_REGIONS] - self.centre) @ self.stock.T).max(axis=-1)


def _directions(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
