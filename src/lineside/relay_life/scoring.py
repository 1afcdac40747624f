"""Score life methods, or a trained model, on units whose remaining life is known."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from lineside.errors import LinesideError, UsageError
from lineside.evidence import Evidence
from lineside.learn.splits import group_folds
from lineside.message import Message
from lineside.relay_life.dataset import Entry, Fleet, LifeData, fleet_of
from lineside.relay_life.history import Unit
from lineside.relay_life.method import LifeMethod, Query
from lineside.relay_life.options import RelayLifeEvaluateOptions
from lineside.relay_life.result import Forecast, LifeEvaluation, LifeResult
from lineside.workflow.batch import batch_map
from lineside.workflow.methods import seeded
from lineside.workflow.model import ONLY_SIMULATED, Model
from lineside.workflow.options import Split
from lineside.workflow.selection import some

_MOST_ROWS = 2000  # Scored of the longest unit; the others are thinned alike.
_UNITS_TO_JUDGE = 20


class Trial(NamedTuple):
    """One fit and its test. Without `training`, the method is scored as it stands."""

    method: LifeMethod
    test: Sequence[Unit]
    training: Sequence[Unit] | None = None
    validation: Sequence[Unit] | None = None
    repeat: int = 0
    fold: int = 0


class Outcome(NamedTuple):
    """What came of a `Trial`."""

    forecasts: list[Forecast]
    calibrated: bool
    train_s: float
    test_s: float
    history: tuple[Evidence, ...]
    notes: Sequence[Message]


def evaluate(
    data: LifeData,
    methods: Mapping[str, LifeMethod],
    options: RelayLifeEvaluateOptions,
    model: Model | None = None,
) -> LifeEvaluation:
    """Score each of `methods`, and `model` as it stands, on the same rows."""
    fleet = fleet_of(
        data.cases, data.unreadable, all_failed=options.all_failed, by_file=options.split == "file"
    )
    split = _choose_split(fleet.entries, options.split)
    plans: dict[str, list[Trial]] = {}
    if model:
        assert isinstance(model.learner, LifeMethod)
        tested = _unseen(fleet, model, split)
        plans["model" if methods else model.method] = [Trial(model.learner, tested)]
    own_cap = [trials[0].method.cap for trials in plans.values()]
    cap = options.max_remaining or min(own_cap, default=math.inf)
    if methods:
        fleet = fleet.screened([e for e in fleet.entries if split != "manifest" or not e.is_test])
        cap = fleet.capped_at(cap)
    for name, method in methods.items():
        method.cap = cap
        plans[name] = list(_plan(method, fleet.entries, split, options))

    trials = [(trial, cap) for plan in plans.values() for trial in plan]
    title = "Training and testing" if data.progress else None
    done = iter(list(batch_map(_run, trials, jobs=data.jobs, progress=title, processes=True)))
    results, failed = [], {}
    for name, plan in plans.items():
        outcomes = [next(done) for _ in plan]
        if errors := [outcome for outcome in outcomes if isinstance(outcome, LinesideError)]:
            failed[name] = errors[0]
            continue
        succeeded = [outcome for outcome in outcomes if isinstance(outcome, Outcome)]
        results.append(result_of(name, plan[0], succeeded, cap, data.seconds))
        fleet.warnings += [note for outcome in succeeded for note in outcome.notes]
    if not results:
        raise next(iter(failed.values()))
    warnings = [*fleet.warnings, *cautions(results, fleet.entries, split)]
    return LifeEvaluation(
        asset=data.asset.name,
        split=split,
        seed=options.seed,
        repeats=options.repeats,
        simulated=any(entry.case.simulated for entry in fleet.entries),
        results=tuple(results),
        warnings=tuple({str(warning): warning for warning in warnings}.values()),
        skipped=tuple(fleet.skipped),
        failed={name: str(error) for name, error in failed.items()},
    )


def result_of(
    name: str, trial: Trial, outcomes: Sequence[Outcome], cap: float, prepare_s: float
) -> LifeResult:
    """Join the outcomes of one method's trials, of which `trial` is one."""
    forecasts = [one for outcome in outcomes for one in outcome.forecasts if len(one.cycles)]
    if not forecasts:
        raise UsageError("No unit that is tested has failed, so there is no true life to score.")
    return LifeResult(
        method=name,
        concrete_method=trial.method.name,
        settings=trial.method.settings.model_dump(mode="json"),
        trained=trial.training is not None,
        prepare_s=prepare_s,
        train_s=fmean(outcome.train_s for outcome in outcomes),
        test_s=fmean(outcome.test_s for outcome in outcomes),
        cap=cap,
        calibrated=all(outcome.calibrated for outcome in outcomes),
        predictions=forecasts,
        history=outcomes[0].history,
    )


def cautions(
    results: Sequence[LifeResult], entries: Sequence[Entry], split: Split | None
) -> Iterator[Message]:
    """What would make the scores mislead."""
    if split == "paper":
        yield Message(
            "This score leaks: the training rows' labels come from the very failure that is to be "
            "predicted. It says nothing about a new unit."
        )
        return
    if censored := sum(entry.unit.censored for entry in entries):
        yield Message(
            "{n} units were still working. They are learnt from as such, but can be scored only "
            "where they outlived the cap, so the scores lean towards short lives.",
            n=censored,
        )
    for result in results:
        if (n_units := result.summary()["n_units"]) < _UNITS_TO_JUDGE:
            yield Message("Only {n} units are scored, so the figures are rough.", n=n_units)
        if result.rmse > result.scores["baseline_rmse"]:
            yield Message(
                "{method} does no better than the mean life minus the age.", method=result.method
            )


def _choose_split(entries: Sequence[Entry], wanted: Split | None) -> Split:
    listed = any(entry.is_test for entry in entries)
    if wanted == "manifest" and not listed:
        raise UsageError("--split manifest needs a 'split' column that says test for some units.")
    return wanted or ("manifest" if listed else "group")


def _unseen(fleet: Fleet, model: Model, split: Split) -> list[Unit]:
    """The units to score a model on: those that it was not trained on, if there are any."""
    if model.simulated:
        fleet.warnings.append(ONLY_SIMULATED)
    tested = [entry for entry in fleet.entries if entry.is_test or split != "manifest"]
    for entry in tested:
        model.learner.prepare(entry.case)
    unseen = [entry.unit for entry in tested if entry.mark not in model.seen]
    if not unseen:
        fleet.warnings.append(
            Message(
                "This score leaks: the model was trained on all of these units, so it says "
                "nothing about new ones. Evaluate it on other units."
            )
        )
    elif seen := [entry.unit.name for entry in tested if entry.mark in model.seen]:
        fleet.warnings.append(
            Message("Left out, because the model was trained on them: {units}.", units=some(seen))
        )
    return unseen or [entry.unit for entry in tested]


def _plan(
    method: LifeMethod, entries: Sequence[Entry], split: Split, options: RelayLifeEvaluateOptions
) -> Iterator[Trial]:
    units = [entry.unit for entry in entries]
    for repeat in range(options.repeats):
        seed = options.seed + repeat
        if split == "paper":
            training, validation, test = _in_time(units)
            yield Trial(seeded(method, seed), test, training, validation, repeat)
            continue
        if split == "manifest":
            folds = np.array([0 if entry.is_test else -1 for entry in entries])
        else:
            folds = group_folds([u.censored for u in units], [u.group for u in units], seed=seed)
        if not np.ptp(folds):
            raise UsageError(
                "There is no unit to train on beside those tested. Add units, name them in a "
                "'unit' column, or give --split paper to cut one unit in time, which leaks."
            )
        for fold in range(folds.max() + 1):
            test = [units[index] for index in np.flatnonzero(folds == fold)]
            training = [units[index] for index in np.flatnonzero(folds != fold)]
            yield Trial(seeded(method, seed), test, training, None, repeat, fold)


def _in_time(units: Sequence[Unit]) -> list[list[Unit]]:
    """The failed units' first 70%, next 15% and last 15%."""
    parts: list[list[Unit]] = [[], [], []]
    for unit in units:
        if not unit.censored and len(rows := unit.labelled()) >= 7:
            edges = [0, *rows[[round(0.7 * len(rows)), round(0.85 * len(rows))]], rows[-1] + 1]
            for part, start, stop in zip(parts, edges, edges[1:], strict=False):
                part.append(unit.part(start, stop))
    if not parts[0]:
        raise UsageError("--split paper needs a unit that failed, with at least 7 rows.")
    return parts


def _run(task: tuple[Trial, float]) -> Outcome | LinesideError:
    (method, test, training, validation, repeat, fold), cap = task
    start = time.perf_counter()
    try:
        if training is not None:
            method.fit_units(training, validation)
    except LinesideError as error:
        return error
    fitted = time.perf_counter()
    counts = [len(unit.labelled()) for unit in test]
    share = min(1, _MOST_ROWS / max(counts))
    rows = [unit.labelled(math.ceil(share * n)) for unit, n in zip(test, counts, strict=True)]
    found = method.forecast([Query(u.history, r) for u, r in zip(test, rows, strict=True)])
    return Outcome(
        [
            Forecast.of(*one, cap, method.mean_life, repeat=repeat, fold=fold)
            for one in zip(test, rows, found, strict=True)
        ],
        set(method.routes(np.array([u.history.cycles[0] for u in test]))) <= {*method.intervals},
        fitted - start,
        time.perf_counter() - fitted,
        method.history() if training and not repeat and not fold else (),
        method.notes,
    )
