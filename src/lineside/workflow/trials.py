"""Fit a method on one part of the data and judge the rest: one trial for each fold."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Example, Learner
from lineside.errors import InputError, UsageError
from lineside.evidence import Evidence
from lineside.finding import Assessment, Candidate
from lineside.learn.splits import group_folds, random_test_set
from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.dataset import Dataset, Sample
from lineside.workflow.diagnose import assess_each
from lineside.workflow.methods import seeded
from lineside.workflow.options import Split
from lineside.workflow.selection import group_of, is_test

_MOST_EMBEDDED = 400


class Piece(NamedTuple):
    """A sample, or segment number `segment` of it, as prepared or as an `InputError`."""

    sample: Sample
    segment: int | None
    prepared: Any


@dataclass(frozen=True)
class Trial:
    """One fit and one test. With no `training`, the method is tested as it stands."""

    method: Learner
    test: Sequence[Piece]
    training: Sequence[Example] | None = None
    healthy: str | None = None
    repeat: int = 0
    fold: int = 0


@dataclass
class Outcome:
    """The assessment of each test piece, or else why the trial failed.

    Only a method's first trial has a `history`, and `points` that show each label's features.
    """

    assessments: list[Assessment] = field(default_factory=list)
    failure: str | None = None
    train_s: float = 0.0
    test_s: float = 0.0
    history: tuple[Evidence, ...] = ()
    points: dict[str, Array] = field(default_factory=dict)


def examples_of(pieces: Sequence[Piece], split: Split | None) -> list[Example]:
    """The usable pieces, in the form that methods learn from."""
    return [
        Example(prepared, sample.case.label, group_of(sample, split), sample.input)
        for sample, _, prepared in pieces
        if not isinstance(prepared, InputError)
    ]


def whole(prepared: Mapping[Sample, Any]) -> list[Piece]:
    """Each sample as one piece."""
    return [Piece(sample, None, outcome) for sample, outcome in prepared.items()]


def plan_trials(
    method: Learner,
    data: Dataset,
    samples: Sequence[Sample],
    split: Split,
    *,
    healthy: str | None,
    seed: int,
    repeats: int = 1,
) -> Iterator[Trial]:
    """The trials that score a supervised method under `split`."""
    pieces, lessons = (
        whole(data.prepared(method, samples)),
        whole(data.for_training(method, samples)),
    )
    if split == "paper":
        pairs = [p for both in zip(pieces, lessons, strict=True) for p in _segments(method, *both)]
        pieces, lessons = [test for test, _ in pairs], [lesson for _, lesson in pairs]
    for repeat in range(repeats):
        masks = _test_masks([piece.sample for piece in pieces], split, seed + repeat)
        for fold, mask in enumerate(masks):
            if mask.all() or not mask.any():
                raise UsageError(
                    f"Under --split {split} there is too little data to train on some and test on "
                    "the rest. Add more units, with several for each label."
                )
            training = examples_of([lessons[i] for i in np.flatnonzero(~mask)], split)
            test = [pieces[i] for i in np.flatnonzero(mask)]
            yield Trial(seeded(method, seed + repeat), test, training, healthy, repeat, fold)


def run_trial(trial: Trial) -> Outcome:
    """Run one trial. An estimator's complaint about its data is returned, not raised."""
    try:
        return _run(trial)
    except (UsageError, ValueError) as error:
        return Outcome(failure=str(error))


def _segments(method: Learner, test: Piece, lesson: Piece) -> list[tuple[Piece, Piece]]:
    """Each segment's two forms. A case stays whole if a distortion changed how many it has."""
    tests, lessons = (
        [case] if isinstance(case, InputError) else method.segments(case)
        for case in (test.prepared, lesson.prepared)
    )
    if len(tests) != len(lessons):
        return [(test, lesson)]
    return [
        (Piece(test.sample, number, one), Piece(test.sample, number, other))
        for number, (one, other) in enumerate(zip(tests, lessons, strict=True), start=1)
    ]


def _test_masks(samples: Sequence[Sample], split: Split, seed: int) -> list[Array]:
    labels = [sample.label for sample in samples]
    if split == "manifest":
        return [np.array([is_test(sample.case) for sample in samples])]
    if split == "paper":
        return [random_test_set(labels, seed=seed)]
    folds = group_folds(labels, [group_of(sample, split) for sample in samples], seed=seed)
    return [folds == fold for fold in np.unique(folds)]


def _run(trial: Trial) -> Outcome:
    method, outcome = trial.method, Outcome()
    if trial.training is not None:
        labels = {str(example.label) for example in trial.training}
        if len(labels) == 1 and any(piece.sample.label not in labels for piece in trial.test):
            return Outcome([_only(*labels)] * len(trial.test))
        method = seeded(method, method.seed)  # so that the trial does not keep what is learnt
        start = time.perf_counter()
        method.fit(trial.training, trial.healthy)
        outcome.train_s = time.perf_counter() - start
    start = time.perf_counter()
    for _, pieces in groupby(trial.test, key=lambda piece: piece.sample.input):
        assessments = assess_each(method, [piece.prepared for piece in pieces])
        outcome.assessments += [replace(assessment, evidence=()) for assessment in assessments]
    outcome.test_s = time.perf_counter() - start
    if trial.repeat == trial.fold == 0:
        outcome.history = method.history() if trial.training else ()
        outcome.points = _points(method, [*(trial.training or ()), *examples_of(trial.test, None)])
    return outcome


def _only(label: str) -> Assessment:
    """The forced choice when holding a unit out leaves just one label to learn."""
    return Assessment(
        verdict="unknown",
        reason="one_label",
        summary=Message("The training data had only one label."),
        advice=Message("Add more units of the other labels."),
        candidates=(Candidate(label, 1.0),),
    )


def _points(method: Learner, examples: Sequence[Example]) -> dict[str, Array]:
    """A bounded, random choice of each label's segments, where the method places them."""
    rng = np.random.default_rng(0)
    labels = sorted({example.label for example in examples if example.label})
    most = max(_MOST_EMBEDDED // max(len(labels), 1), 5)
    points = {}
    for label in labels:
        own = [example.prepared for example in examples if example.label == label]
        placed = [method.embed(own[i]) for i in rng.permutation(len(own))[:most]]
        if rows := [block for block in placed if block is not None]:
            points[label] = rng.permutation(np.concatenate(rows))[:most]
    return points
