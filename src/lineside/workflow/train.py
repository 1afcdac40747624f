"""Fit a method to a data set, and score and calibrate it on held-out units."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pkgutil import resolve_name

from lineside.asset import Asset, Example, Learner
from lineside.errors import LinesideError, UsageError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.workflow.audit import audit
from lineside.workflow.classifier import Labelled
from lineside.workflow.dataset import Dataset
from lineside.workflow.evaluate import collect, marks, run_plans
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.methods import seeded
from lineside.workflow.model import MOST_FAULTS_PASSED, Model
from lineside.workflow.options import Split, TrainOptions
from lineside.workflow.result import Result
from lineside.workflow.selection import Selection, choose_split, group_of, is_test
from lineside.workflow.trials import Outcome, Trial, examples_of, plan_trials, whole

_UNITS_TO_CALIBRATE = 4


def require_saveable(asset: Asset, methods: Sequence[Learner]) -> Learner:
    """The one method to train, if a model file can hold it."""
    if len(methods) != 1 or not methods[0].saveable:
        names = [name for name in asset.methods if asset.method(name).saveable]
        raise UsageError(
            f"train takes one method that can be saved: {' or '.join(names)}. "
            "The others are for `evaluate`."
        )
    return methods[0]


def train(data: Dataset, method: Learner, options: TrainOptions) -> Model:
    """Fit `method` to all the samples that a manifest does not keep for testing."""
    healthy = data.healthy_label(options.healthy_label) if _labels(data) else options.healthy_label
    stand_in = _for_healthy_alone(data, method, healthy, options)
    method = stand_in or method
    chosen = select(data, labelled=method.supervised)
    if stand_in and (bare := sum(not sample.label for sample in chosen.samples)):
        note = Message("{n} cases have no label, and were taken as healthy.", n=bare)
        chosen.warnings.append(note)
    split = _choose_split(chosen, method, options)
    chosen.prepare([method], [method])
    examples = examples_of(whole(data.for_training(method, chosen.samples)), split)
    fitted = seeded(method, options.seed)
    try:
        fitted.fit(examples, healthy)
    except ValueError as error:
        raise LinesideError(f"{method.name} could not be trained on this data: {error}") from error

    results: tuple[Result, ...] = ()
    calibrated, passed = False, None
    if split:
        folds = plan_trials(method, data, chosen.samples, split, healthy=healthy, seed=options.seed)
        trials = list(_until(folds, split, method.units_to_score))
        outcomes = run_plans({method.name: trials}, data)[method.name]
        if failure := next((outcome.failure for outcome in outcomes if outcome.failure), None):
            chosen.warnings.append(Message("Held-out scoring failed: {why}", why=failure))
        else:
            results = (collect(method.name, trials, outcomes, chosen, split, healthy),)
            held_out = _to_calibrate_on(trials, outcomes, split)
            calibrated = bool(held_out and fitted.calibrate(*held_out))
            if held_out and isinstance(fitted, Labelled):
                passed = fitted.faults_passed(*held_out)
    if method.supervised:
        chosen.warnings += [
            *audit(chosen.samples, split, splitting=True),
            *_cautions(healthy, calibrated, results, passed),
        ]
    elif not fitted.state():
        chosen.warnings.append(
            Message(
                "The method {method} found nothing to learn in this data. "
                "To learn from labels, choose another --method.",
                method=method.name,
            )
        )

    simulated = [sample.case.simulated for sample in chosen.samples]
    evaluation = Evaluation(
        asset=data.asset.name,
        split=split if results else None,
        seed=options.seed,
        simulated=any(simulated),
        results=results,
        warnings=tuple(chosen.warnings),
        skipped=tuple(chosen.skipped),
    )
    labels = Counter(sample.label for sample in chosen.samples if method.supervised)
    return Model(
        asset=data.asset.name,
        learner=fitted,
        simulated=all(simulated),
        calibrated=calibrated,
        faults_passed=passed,
        training={
            "n_cases": len(chosen.samples),
            "n_simulated": sum(simulated),
            "n_units": len({group_of(s, split) for s in chosen.samples}) if split else None,
            "labels": dict(sorted(labels.items())),
            "split": evaluation.split,
            "score": results[0].summary() if results else None,
            "warnings": [str(warning) for warning in chosen.warnings],
        },
        seen=frozenset().union(*map(marks, chosen.samples)),
        evaluation=evaluation,
    )


def _labels(data: Dataset) -> set[str]:
    return {sample.label for sample in data.samples if sample.label and not is_test(sample.case)}


def _for_healthy_alone(
    data: Dataset, method: Learner, healthy: str | None, options: TrainOptions
) -> Learner | None:
    """The method that takes the default's place when there is no fault to learn."""
    asset, labels = data.asset, _labels(data)
    if not asset.healthy_method or type(method) is not asset.method("default") or len(labels) > 1:
        return None
    if labels - {healthy}:
        (label,) = labels
        raise UsageError(
            f"All the training data is {label!r}. Add other labels or, if this one means no fault, "
            f"give --healthy-label {label!r} to learn from healthy examples alone."
        )
    kind: type[Learner] = resolve_name(asset.healthy_method)
    given = method.settings.model_dump(include=set(kind.Settings.model_fields), exclude_unset=True)
    stand_in = kind(kind.Settings.resolve(given))
    stand_in.configure(options)
    return stand_in


def select(data: Dataset, *, labelled: bool) -> Selection:
    """The samples to learn from: each once, and none that a manifest keeps for testing."""
    chosen = Selection(data)
    kept = [sample for sample in chosen.samples if not is_test(sample.case)]
    if not kept:
        raise UsageError("The manifest's split column keeps every row for testing.")
    if n_test := len(chosen.samples) - len(kept):
        note = Message("{n} cases that the split column keeps for testing were left out.", n=n_test)
        chosen.warnings.append(note)
    chosen.samples = kept
    if labelled:
        chosen.drop_unlabelled()
    chosen.drop_duplicates()
    return chosen


def _choose_split(chosen: Selection, method: Learner, options: TrainOptions) -> Split | None:
    """What to hold out; None if there is nothing to score, or no honest way to do it."""
    if not method.supervised or not (options.split or all(s.unit for s in chosen.samples)):
        return None
    split = choose_split(chosen.samples, options.split, need_units=True)
    return split if len({group_of(sample, split) for sample in chosen.samples}) > 1 else None


def _until(folds: Iterable[Trial], split: Split, enough: int | None) -> Iterator[Trial]:
    """The first folds, up to the one with which `enough` units have been held out."""
    units: set[str] = set()
    for fold in folds:
        yield fold
        units |= {group_of(piece.sample, split) for piece in fold.test}
        if enough and len(units) >= enough:
            return


def _to_calibrate_on(
    trials: Sequence[Trial], outcomes: Sequence[Outcome], split: Split
) -> tuple[list[Assessment], list[Example]] | None:
    """The held-out cases whose label their fold had a chance to learn, if there are enough."""
    assessments, examples = [], []
    for trial, outcome in zip(trials, outcomes, strict=True):
        learnt = {example.label for example in trial.training or ()}
        for found, example in zip(outcome.assessments, examples_of(trial.test, split), strict=True):
            if example.label in learnt and len(learnt) > 1:
                assessments.append(found)
                examples.append(example)
    enough = len({example.group for example in examples}) >= _UNITS_TO_CALIBRATE
    varied = len({example.label for example in examples}) > 1
    return (assessments, examples) if enough and varied else None


def _cautions(
    healthy: str | None, calibrated: bool, results: Sequence[Result], passed: float | None
) -> list[Message]:
    cautions = [
        Message(
            "On held-out units the model is right in {accuracy:.0%} of cases, no better than "
            "always naming the commonest label ({baseline:.0%}). Train it on more units.",
            accuracy=result.accuracy,
            baseline=result.baseline,
        )
        for result in results
        if result.accuracy <= result.baseline
    ]
    if passed and passed > MOST_FAULTS_PASSED:
        cautions.append(
            Message(
                "The model takes {share:.0%} of held-out faults for healthy, so it will give no "
                "all-clear. Train it on more faulty units.",
                share=passed,
            )
        )
    if healthy is None:
        cautions.append(
            Message(
                "No label means healthy, so this model calls every state it knows a fault. "
                "If one does, train again and name it with --healthy-label."
            )
        )
    if not calibrated:
        cautions.append(
            Message(
                "The probabilities are uncalibrated. Calibration needs a `unit` or `group` for "
                "every file (or --split file), and at least two units each of two labels."
            )
        )
    return cautions
