"""Whether confirmed labels can be believed.

Wrong labels from a very different site cost the old units nothing, and spoil the model only there.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lineside.asset import Example
from lineside.learn.splits import group_folds
from lineside.power_equipment.updating import Updatable
from lineside.recording import Array

_FEWEST_UNITS = 3
# Two labels look swapped if they differ the wrong way by this share of what they do on old units,
# and by this many standard errors.
_REVERSAL, _STANDARD_ERRORS = 0.05, 2.0
# Labels must be met this share of the way from chance to the accuracy on old units.
_BORNE_OUT = 0.4


def objection(old: Updatable, confirmed: Sequence[Example], usual: float) -> str | None:
    """Why the labels look wrong, if they do. `usual` is the method's accuracy on old units."""
    labels = [
        label
        for label in sorted({str(one.label) for one in confirmed})
        if len({one.group for one in confirmed if one.label == label}) >= _FEWEST_UNITS
    ]
    if len(labels) < 2:
        return None
    tried = [one for one in confirmed if one.label in labels]
    known = [label for label in labels if any(one.label == label for one in old.kept)]
    here, there = (_log_odds(old, cases, labels) for cases in (tried, old.kept))
    for pair in combinations(known, 2):
        first, second = map(labels.index, pair)
        gap, error = _gap(here[:, first] - here[:, second], tried, pair)
        old_gap, _ = _gap(there[:, first] - there[:, second], old.kept, pair)
        if -gap > max(_REVERSAL * old_gap, _STANDARD_ERRORS * error) and old_gap > 1:
            return (
                f"the new cases of {pair[0]!r} are more like the old ones of {pair[1]!r} than the "
                f"new cases of {pair[1]!r} are, as if labels were swapped"
            )

    truth = np.array([labels.index(str(one.label)) for one in tried])
    least = 1 / len(labels) + _BORNE_OUT * (usual - 1 / len(labels))
    if _recall(here, truth) >= least:
        return None
    halves = group_folds(truth, [one.group for one in tried], n_folds=2, seed=old.seed)
    for half in np.unique(halves):
        held = halves == half
        taught = old.revised([tried[i] for i in np.flatnonzero(~held)], old.kept)
        here[held] = _log_odds(taught, [tried[i] for i in np.flatnonzero(held)], labels)
    if (recall := _recall(here, truth)) >= least:
        return None
    return (
        "the new labels agree neither with the old model nor with each other: a trial that learnt "
        f"half of the new units got {recall:.0%} of the rest right"
    )


def _log_odds(method: Updatable, examples: Sequence[Example], labels: Sequence[str]) -> Array:
    """The log of each case's probability of each of `labels`."""
    found = (dict(method.assess([one.prepared])[0].candidates) for one in examples)
    return np.log([[one.get(label, 0) + 1e-6 for label in labels] for one in found])


def _gap(odds: Array, examples: Sequence[Example], pair: Sequence[str]) -> tuple[float, float]:
    """How much higher the `odds` are for one label than for the other, and the standard error.

    Units count once. What a new site does to all its cases alike drops out.
    """
    means, variances = [], []
    for label in pair:
        own = [index for index, one in enumerate(examples) if one.label == label]
        _, unit = np.unique([examples[index].group for index in own], return_inverse=True)
        each = np.bincount(unit, odds[own]) / np.bincount(unit)
        means.append(each.mean())
        variances.append(each.var() / max(len(each) - 1, 1))
    return means[0] - means[1], np.sqrt(sum(variances))


def _recall(odds: Array, truth: Array) -> float:
    """The mean over the labels."""
    return float(np.mean(np.bincount(truth, odds.argmax(axis=1) == truth) / np.bincount(truth)))
