"""Score methods, or a trained model, on labelled data."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from lineside.asset import Learner
from lineside.errors import LinesideError, UsageError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.workflow.audit import audit
from lineside.workflow.batch import batch_map
from lineside.workflow.dataset import Dataset, Sample
from lineside.workflow.diagnose import require_options
from lineside.workflow.digest import short_hash
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.model import ONLY_SIMULATED, Model
from lineside.workflow.options import EvaluateOptions, Split
from lineside.workflow.result import Prediction, Result
from lineside.workflow.selection import Selection, choose_split, group_of, is_test, some
from lineside.workflow.trials import Outcome, Trial, plan_trials, run_trial, whole


def evaluate(
    data: Dataset,
    methods: Mapping[str, Learner],
    options: EvaluateOptions,
    model: Model | None = None,
) -> Evaluation:
    """Score each of `methods`, and `model` as it stands, on the same samples.

    A method that cannot run is listed as failed. If none can, the cause is raised.
    """
    chosen = Selection(data)
    chosen.drop_unlabelled()
    chosen.drop_duplicates()
    split = choose_split(chosen.samples, options.split, need_units=bool(methods))
    healthy = data.healthy_label(options.healthy_label or _own_healthy(model, data))
    untrained = list(methods.values())
    fitted = {name for name, method in methods.items() if method.supervised}
    if model:
        methods = {"model" if methods else model.method: model.learner, **methods}
        _drop_seen(chosen, model, split)
    if split == "manifest" and not fitted:
        chosen.samples = [sample for sample in chosen.samples if is_test(sample.case)]
    failed = _lacking_options(data, methods)
    methods = {name: method for name, method in methods.items() if name not in failed}
    chosen.prepare(methods.values(), untrained)

    plans = {
        name: list(
            plan_trials(
                method,
                data,
                chosen.samples,
                split,
                healthy=healthy,
                seed=options.seed,
                repeats=options.repeats,
            )
        )
        if name in fitted
        else [_as_it_stands(method, chosen, split)]
        for name, method in methods.items()
    }
    outcomes = run_plans(plans, data)
    failed |= {name: o.failure for name, own in outcomes.items() for o in own if o.failure}
    if methods.keys() <= failed.keys():
        raise LinesideError("\n".join(f"{name} failed: {why}" for name, why in failed.items()))
    results = tuple(
        collect(name, plans[name], outcomes[name], chosen, split, healthy, model)
        for name in methods
        if name not in failed
    )
    return Evaluation(
        asset=data.asset.name,
        split=split,
        seed=options.seed,
        repeats=options.repeats,
        simulated=any(sample.case.simulated for sample in chosen.samples),
        distortion=data.distortion.description if data.distortion else None,
        results=results,
        warnings=(
            *chosen.warnings,
            *audit(chosen.samples, split, splitting=bool(fitted)),
            *_label_warnings(results, healthy),
        ),
        skipped=tuple(chosen.skipped),
        failed=failed,
    )


def run_plans(plans: Mapping[str, Sequence[Trial]], data: Dataset) -> dict[str, list[Outcome]]:
    """Run every method's trials in one batch."""
    trials = [trial for plan in plans.values() for trial in plan]
    title = "Training and testing" if data.progress else None
    costly = any(trial.training for trial in trials)
    outcomes = iter(
        list(batch_map(run_trial, trials, jobs=data.jobs, progress=title, processes=costly))
    )
    return {name: [next(outcomes) for _ in plan] for name, plan in plans.items()}


def collect(
    name: str,
    trials: Sequence[Trial],
    outcomes: Sequence[Outcome],
    chosen: Selection,
    split: Split,
    healthy: str | None,
    model: Model | None = None,
) -> Result:
    """Join the outcomes of one method's trials."""
    method, trained = trials[0].method, trials[0].training is not None
    scored = set(chosen.samples)

    def forced_choice(assessment: Assessment) -> str | None:
        if not assessment.candidates:
            return None
        label = assessment.candidates[0].label
        if not trained and label == method.healthy:
            return healthy or label
        return chosen.data.spelt(label)

    predictions = []
    for trial, outcome in zip(trials, outcomes, strict=True):
        for (sample, segment, _), found in zip(trial.test, outcome.assessments, strict=True):
            if sample not in scored:
                continue
            if model and method is model.learner:
                found = model.qualify(found, simulated=sample.case.simulated)
            where = segment, group_of(sample, split), trial.repeat, trial.fold
            predictions.append(Prediction(sample.case, *where, found, forced_choice(found)))
    return Result(
        method=name,
        concrete_method=method.name,
        settings=method.settings.model_dump(mode="json"),
        trained=trained,
        prepare_s=chosen.data.seconds(method, scored),
        train_s=fmean(outcome.train_s for outcome in outcomes),
        test_s=fmean(outcome.test_s for outcome in outcomes),
        healthy=healthy,
        predictions=predictions,
        history=outcomes[0].history,
        points=outcomes[0].points,
    )


def marks(sample: Sample) -> set[str]:
    """The digests by which a model remembers that it was trained on `sample`."""
    names = filter(None, (sample.case.unit, sample.case.group))
    return {sample.fingerprint, *(short_hash(f"{sample.case.simulated} {name}") for name in names)}


def _own_healthy(model: Model | None, data: Dataset) -> str | None:
    label = model.learner.healthy if model else None
    return label if label and any(s.label == data.spelt(label) for s in data.samples) else None


def _drop_seen(chosen: Selection, model: Model, split: Split) -> None:
    """Score a model only on what it was not trained on, if there is any such thing."""
    if model.simulated:
        chosen.warnings.append(ONLY_SIMULATED)
    tested = [s for s in chosen.samples if split != "manifest" or is_test(s.case)]
    by_unit = split in ("group", "manifest")
    seen = {
        s for s in tested if not model.seen.isdisjoint(marks(s) if by_unit else [s.fingerprint])
    }
    if len(seen) == len(tested):
        chosen.warnings.append(
            Message(
                "This score leaks: the model was trained on all of these units or files, so it "
                "says nothing about new ones. Evaluate it on other units."
            )
        )
    elif seen:
        chosen.warnings.append(
            Message(
                "{count} cases were left out, because the model was trained on the same units or "
                "files: {sources}.",
                count=len(seen),
                sources=some({s.case.source: None for s in tested if s in seen}),
            )
        )
        chosen.samples = [sample for sample in chosen.samples if sample not in seen]


def _lacking_options(data: Dataset, methods: Mapping[str, Learner]) -> dict[str, str]:
    """The methods that lack an option for every input. If all do, the call is wrong."""
    lacking = {}
    for name, method in methods.items():
        try:
            require_options(data.gathered, method)
        except UsageError as error:
            lacking[name] = str(error)
            if len(lacking) == len(methods):
                raise
    return lacking


def _as_it_stands(method: Learner, chosen: Selection, split: Split) -> Trial:
    """Assess whole inputs, since a case may be weighed against others that are not scored."""
    inputs = {s.input for s in chosen.samples if split != "manifest" or is_test(s.case)}
    if not inputs:
        raise LinesideError("None of the manifest's test rows can be used.")
    samples = [sample for sample in chosen.data.samples if sample.input in inputs]
    return Trial(method, whole(chosen.data.prepared(method, samples)))


def _label_warnings(results: Sequence[Result], healthy: str | None) -> list[Message]:
    warnings = []
    if healthy is None:
        warnings.append(
            Message(
                "No label means healthy, so false alarms and missed faults are not counted. "
                "If one does, name it with --healthy-label."
            )
        )
    for result in (result for result in results if not result.trained):
        known: set[Any] = {healthy}
        known |= {c.label.casefold() for p in result.predictions for c in p.assessment.candidates}
        foreign = [
            s.label for s in result.classes if known.isdisjoint({s.label, s.label.casefold()})
        ]
        if foreign:
            warnings.append(
                Message(
                    "{method} does not know the labels {labels}, so they count as wrong.",
                    method=result.method,
                    labels=some(foreign),
                )
            )
    return warnings
