"""Scores of predicted labels, with uncertainty counted in units rather than in samples."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_Z = NormalDist().inv_cdf(0.975)


class ClassScore(NamedTuple):
    """How one label fared. A ratio with nothing to count is None."""

    label: str
    n_samples: int
    n_units: int
    precision: float | None
    recall: float | None
    f1: float | None


def share(flags: Iterable[bool]) -> float | None:
    """The share of `flags` that are true, or None if there are none to count."""
    counts = Counter(flags)
    return _ratio(counts[True], counts.total())


def unit_interval(rate: float, units: Iterable[Hashable]) -> tuple[float, float]:
    """Wilson's 95% interval of a `rate` over samples, given the unit of each sample.

    The samples of one unit are taken to stand or fall together, so more of them never narrow the
    interval. Units of unequal size count as fewer (Kish's effective number).
    """
    sizes = Counter(units).values()
    n = sum(sizes) ** 2 / sum(size**2 for size in sizes)
    centre = rate + _Z**2 / (2 * n)
    reach = _Z * math.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return max(min((centre - reach) / scale, rate), 0.0), min(
        max((centre + reach) / scale, rate), 1.0
    )


def class_scores(
    truth: Sequence[str], predicted: Sequence[str | None], units: Sequence[Hashable]
) -> list[ClassScore]:
    """Precision, recall and F1 of each true label. A prediction of None is a miss."""
    present, named = Counter(truth), Counter(predicted)
    right = Counter(label for label, guess in zip(truth, predicted, strict=True) if label == guess)
    n_units = Counter(label for label, _ in set(zip(truth, units, strict=True)))
    return [
        ClassScore(
            label,
            present[label],
            n_units[label],
            precision=_ratio(right[label], named[label]),
            recall=_ratio(right[label], present[label]),
            f1=_ratio(2 * right[label], present[label] + named[label]),
        )
        for label in sorted(present)
    ]


def average_precision(relevant: ArrayLike, scores: ArrayLike) -> float:
    """The area under the precision-recall curve, as a sum of steps. Some sample is `relevant`."""
    values = np.asarray(scores, float)
    every, wanted = np.sort(values), np.sort(values[np.asarray(relevant, bool)])
    found, named = (len(each) - np.searchsorted(each, wanted) for each in (wanted, every))
    return float(np.mean(found / named))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
