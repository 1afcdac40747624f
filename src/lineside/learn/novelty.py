"""Whether a case resembles anything in the training set."""

from dataclasses import dataclass

import numpy as np

from lineside.recording import Array

_MAX_REFERENCES = 2000
_MARGIN = 1.5
_LEAST_VARIATION = 0.05
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Novelty:
    """The distance from feature rows to their nearest training rows, against its usual size.

    Features are scaled by their median and spread, with long tails compressed. Distances are then
    Mahalanobis distances by the covariance within labels, so an odd combination stands out too.
    """

    centre: Array
    spread: Array
    whitening: Array
    references: Array
    limit: float

    @classmethod
    def fit(cls, X: Array, y: Array, units: Array) -> "Novelty":
        """Set the limit by how far each training unit lies from all the others.

        Parameters
        ----------
        X
            Shape ``(n_rows, n_features)``.
        y, units
            The label of each row, and the unit that it came from; at least two units differ.
        """
        centre = np.median(X, axis=0)
        spread = np.abs(X - centre).mean(axis=0)
        spread[spread == 0] = 1.0
        keep = np.linspace(0, len(X) - 1, min(len(X), _MAX_REFERENCES)).astype(int)
        scaled = np.arcsinh((X - centre) / spread)
        within = [scaled[y == label] - scaled[y == label].mean(axis=0) for label in np.unique(y)]
        variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in within) / len(X))
        whitening = axes / np.sqrt(variances + _LEAST_VARIATION**2)
        references, owners = scaled[keep] @ whitening, units[keep]
        distances = np.sqrt(squared_distances(references, references))
        distances[owners[:, None] == owners] = np.inf
        nearest = distances.min(axis=1)
        usual = [np.median(nearest[owners == unit]) for unit in np.unique(owners)]
        limit = _MARGIN * float(np.quantile(usual, 0.95)) + 1e-9
        return cls(centre, spread, whitening, references, limit)

    def score(self, X: Array) -> float:
        """The median distance of one case's rows. Above 1, the case is unlike the training set."""
        return float(np.median(self.scores(X)))

    def scores(self, X: Array) -> Array:
        """The same for each row."""
        scaled = np.arcsinh((X - self.centre) / self.spread) @ self.whitening
        blocks = np.split(scaled, range(_BLOCK, len(scaled), _BLOCK))
        nearest = [
            np.linalg.norm(
                b - self.references[squared_distances(b, self.references).argmin(1)], axis=1
            )
            for b in blocks
        ]
        return np.concatenate(nearest) / self.limit


def squared_distances(a: Array, b: Array, b_squares: Array | None = None) -> Array:
    """Between each row of `a` and each row of `b`, shape ``(len(a), len(b))``.

    Give `b_squares`, the squared length of each row of `b`, if it is already known.
    """
    squares = (-2 * a) @ b.T
    squares += np.vecdot(a, a)[:, None]
    squares += np.vecdot(b, b) if b_squares is None else b_squares
    return np.maximum(squares, 0, out=squares)
