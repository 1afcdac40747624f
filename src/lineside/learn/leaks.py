"""Finding the circumstances of a recording that give its label away."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

_NEARLY_ALL = 0.9
_CHANCE = 0.02


def given_away(
    values: Sequence[str], labels: Sequence[str], groups: Sequence[str], *, min_groups: int = 2
) -> list[str]:
    """The labels that a column of `values` tells from all the others.

    Either nearly all of a label's samples have values that hardly occur with another label, or the
    values are numbers and one threshold sets the label apart, beyond what chance would do.

    Parameters
    ----------
    values, labels, groups
        One of each for every sample.
    min_groups
        A value counts only if this many groups have it, so that a serial number is no finding.
    """
    totals = Counter(labels)
    if len(totals) < 2:
        return []
    holders = Counter(value for value, _ in set(zip(values, groups, strict=True)))
    uses = Counter(values)
    owned: Counter[str] = Counter()
    strays: Counter[str] = Counter()
    for (value, label), count in Counter(zip(values, labels, strict=True)).items():
        if count >= _NEARLY_ALL * uses[value] and holders[value] >= min_groups:
            owned[label] += count
            strays[label] += uses[value] - count
    # Counting the strays keeps a label that is merely very common from owning every value.
    found = {
        label
        for label, total in totals.items()
        if owned[label] >= _NEARLY_ALL * total
        and strays[label] <= (1 - _NEARLY_ALL) * (len(labels) - total)
    }
    return sorted(found | _beyond_a_threshold(values, labels, groups))


def _beyond_a_threshold(
    values: Sequence[str], labels: Sequence[str], groups: Sequence[str]
) -> set[str]:
    numbers = defaultdict(list)
    try:
        for value, label in zip(values, labels, strict=True):
            numbers[label].append(float(value))
    except ValueError:
        return set()
    n_groups = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    found = set()
    for sign in 1, -1:
        tops = {label: max(sign * x for x in own) for label, own in numbers.items()}
        second, first = sorted(tops, key=tops.__getitem__)[-2:]
        apart = min(sign * x for x in numbers[first]) > tops[second]
        if apart and math.comb(n_groups.total(), n_groups[first]) > 2 * len(numbers) / _CHANCE:
            found.add(first)
    return found
