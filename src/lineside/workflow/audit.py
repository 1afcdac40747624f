"""What about a labelled set would make a score on it mislead."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from lineside.learn.leaks import given_away
from lineside.message import Message
from lineside.workflow.dataset import Sample
from lineside.workflow.options import Split
from lineside.workflow.selection import group_of, is_test, on_both_sides, some

_ENOUGH_UNITS = 3


def audit(samples: Sequence[Sample], split: Split | None, *, splitting: bool) -> Iterator[Message]:
    """Warn of a leaking split, of labels with too few units, and of what gives a label away.

    A split cannot leak unless the run is `splitting` the samples into training and test.
    """
    if splitting:
        yield from _split_leaks(samples, split)
    scored = [s for s in samples if is_test(s.case)] if split == "manifest" else samples
    n_units = Counter(label for label, _ in {(s.label, group_of(s, split)) for s in scored})
    labels = [sample.label for sample in samples]
    if few := [f"{x} ({n_units[x]})" for x in sorted(set(labels)) if n_units[x] < _ENOUGH_UNITS]:
        yield Message(
            "Too few units to judge: {labels}. A label needs at least {enough}, and a label's "
            "only unit cannot be both learnt from and held out.",
            labels=some(few, 20),
            enough=_ENOUGH_UNITS,
        )

    groups = [group_of(sample, split) for sample in samples]
    rates = [f"{sample.sample_rate or 0:.3g}" for sample in samples]
    if told := given_away(rates, labels, groups, min_groups=1):
        yield Message(
            "The sample rate predicts the label ({labels}), so a method may learn the recorder "
            "and not the fault. Record every state in the same way.",
            labels=some(told),
        )
    rows = [_circumstances(sample) for sample in samples]
    for column in dict.fromkeys(name for row in rows for name in row):
        if told := given_away([row.get(column, "") for row in rows], labels, groups):
            yield Message(
                "The column {column} predicts the label ({labels}). Unless it describes the "
                "fault itself, a method may learn that circumstance and not the fault.",
                column=column,
                labels=some(told),
            )


def _split_leaks(samples: Sequence[Sample], split: Split | None) -> Iterator[Message]:
    if split == "paper":
        yield Message(
            "This is the paper's protocol, a random split that leaks: the same units and "
            "recordings are in training and test. It says nothing about a new unit."
        )
    elif split == "manifest" and (both := on_both_sides(samples)):
        yield Message(
            "The manifest's split leaks: it puts {units} in both training and test.",
            units=some(both),
        )
    else:
        groups = defaultdict(set)
        for sample in samples:
            groups[sample.case.unit or sample.unit].add(group_of(sample, split))
        if spread := [unit for unit, own in groups.items() if unit and len(own) > 1]:
            yield Message(
                "This split leaks: it can put the recordings of {units} in both training and "
                "test. Give all of a unit's recordings one group, and use --split group.",
                units=some(spread),
            )


def _circumstances(sample: Sample) -> dict[str, str]:
    case = sample.case
    known = dict(case.options) | dict(case.columns)
    known |= {"time": case.time and case.time.date(), "simulated": case.simulated}
    return {
        name: str(value)
        for name, value in known.items()
        if not isinstance(value, Path | None) and name not in ("unit", "sample_rate")
    }
