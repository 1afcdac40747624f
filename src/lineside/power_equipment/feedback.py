"""`update`: learn from confirmed findings, unless that would cost what the model already knew."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import numpy as np

from lineside.asset import Example
from lineside.errors import LinesideError, UsageError
from lineside.io.confirmed import confirmed_rows
from lineside.io.manifests import role_of
from lineside.io.output import check_outputs, protect, write_sheet
from lineside.learn.splits import group_folds
from lineside.message import Message
from lineside.nets.devices import limited_to
from lineside.power_equipment.updating import Updatable
from lineside.power_equipment.vetting import objection
from lineside.workflow.evaluate import marks
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.gather import Inputs
from lineside.workflow.model import Model, ModelOrPath, model_for
from lineside.workflow.options import RunOptions
from lineside.workflow.train import select
from lineside.workflow.trials import examples_of, whole
from lineside.workflow.verbs import Verbs

MOST_LOST = 0.02


def update(
    verbs: Verbs,
    data: Inputs,
    model: ModelOrPath,
    out: Path | None,
    force: bool,
    jobs: int | None,
    options: Mapping[str, Any],
) -> Model:
    """What `lineside.power_equipment.update` and the command do."""
    options = dict(options)
    own = RunOptions.take(options)
    if not isinstance(model, Model):
        check_outputs([out, *verbs.outputs], [Path(model)])
    if out:
        protect(out, force)
    old = model_for(verbs.asset, model)
    method = copy(old.learner)
    if not isinstance(method, Updatable):
        raise UsageError(f"A model of the method {old.method} cannot be updated. Train a new one.")
    method.device, method.seed = own.device, own.seed

    naming = {key: options.pop(key, None) for key in ("name_pattern", "settings")}
    reader = replace(verbs, outputs=[*verbs.outputs, out])
    with _as_manifests(data, reader.outputs) as inputs, limited_to(jobs):
        dataset = reader.read(inputs, options, jobs=jobs, **naming)
        chosen = select(dataset, labelled=True)
        chosen.prepare([method], [method])
        confirmed = examples_of(whole(dataset.for_training(method, chosen.samples)), None)
        known = {str(one.label).casefold(): one.label for one in method.kept}
        confirmed = [
            e._replace(label=known.get(str(e.label).casefold(), e.label)) for e in confirmed
        ]
        method.healthy = method.healthy or dataset.healthy_label(own.healthy_label)
        new, record = _guarded(method, confirmed)

    if record["confirmed_accuracy_before"] < 0.5:
        chosen.warnings.append(
            Message(
                "The old model agreed with only {share:.0%} of these labels. "
                "Unless they are corrections or new states, check them.",
                share=record["confirmed_accuracy_before"],
            )
        )
    simulated = [sample.case.simulated for sample in chosen.samples]
    labels = Counter(old.training["labels"]) + Counter(str(one.label) for one in confirmed)
    updated = replace(
        old,
        learner=new,
        simulated=old.simulated and all(simulated),
        calibrated=old.calibrated and getattr(new, "temperature", None) is not None,
        training={
            **old.training,
            "n_cases": old.training["n_cases"] + len(confirmed),
            "n_simulated": old.training["n_simulated"] + sum(simulated),
            "labels": dict(sorted(labels.items())),
            "updates": [*old.training.get("updates", ()), record],
        },
        seen=old.seen.union(*map(marks, chosen.samples)),
        evaluation=Evaluation(
            asset=old.asset,
            split=None,
            seed=method.seed,
            simulated=any(simulated),
            results=(),
            warnings=tuple(chosen.warnings),
            skipped=tuple(chosen.skipped),
        ),
    )
    if out:
        updated.save(out, force=force)
    return updated


def _guarded(old: Updatable, confirmed: Sequence[Example]) -> tuple[Updatable, dict[str, Any]]:
    """The updated method and the figures of its check, or a refusal."""
    new = old.revised(confirmed, old.kept)
    before, after = _accuracy(old, old.kept), _accuracy(new, old.kept)
    # A method may have learnt by heart what it went over. So each half of the old units is also
    # scored by a trial update that went over the other half alone.
    labels, groups = zip(*((str(one.label), one.group) for one in old.kept), strict=True)
    halves = group_folds(labels, groups, n_folds=2, seed=old.seed)
    lost, usual = 0.0, []
    for half in np.unique(halves) if halves.any() else ():
        held = [one for one, own in zip(old.kept, halves, strict=True) if own == half]
        rest = [one for one, own in zip(old.kept, halves, strict=True) if own != half]
        untaught = old.revised([], rest) if old.starts_afresh else old
        usual.append(_accuracy(untaught, held))
        change = usual[-1] - _accuracy(old.revised(confirmed, rest), held)
        lost += change * len(held) / len(old.kept)
    # The trials learn from few units, so one case may turn by chance.
    lost = max(lost - 1 / len(old.kept), before - after)
    if lost > MOST_LOST + 1e-9:
        _refuse(
            f"it loses {100 * lost:.1f} points of accuracy on {len(old.kept)} cases of the model's "
            f"old units, and the limit is {100 * MOST_LOST:.0f}"
        )
    if why := objection(old, confirmed, float(np.mean(usual or [before]))):
        _refuse(why)
    new.keep([*old.kept, *confirmed])
    return new, {
        "n_confirmed": len(confirmed),
        "confirmed_accuracy_before": _accuracy(old, confirmed),
        "confirmed_accuracy_after": _accuracy(new, confirmed),
        "n_kept": len(old.kept),
        "kept_accuracy_before": before,
        "kept_accuracy_after": after,
        "lost": lost,
    }


def _refuse(why: str) -> NoReturn:
    raise LinesideError(
        f"The update was refused, and nothing was written: {why}. Check the new labels. If they "
        "are right, train a model on the old and the new data together."
    )


def _accuracy(method: Updatable, examples: Sequence[Example]) -> float:
    found = [method.assess([one.prepared])[0].candidates for one in examples]
    right = [bool(c) and c[0].label == one.label for c, one in zip(found, examples, strict=True)]
    return float(np.mean(right))


@contextmanager
def _as_manifests(data: Inputs, outputs: Sequence[Path | None]) -> Iterator[list[Any]]:
    """The inputs, with a manifest in place of each sheet of findings."""
    inputs: list[Any] = [data] if isinstance(data, str | PathLike) else list(data)  # type: ignore[arg-type]
    with TemporaryDirectory() as folder:
        for index, item in enumerate(inputs):
            if isinstance(item, str | PathLike) and role_of(Path(item)) == "results":
                check_outputs(outputs, [Path(item)])
                inputs[index] = Path(folder, f"{index}.csv")
                write_sheet(inputs[index], confirmed_rows(Path(item)))
        yield inputs
