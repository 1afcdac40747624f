"""Fit a life method, and score it by the held-out predictions that calibrated its interval."""

import time

from threadpoolctl import threadpool_limits

from lineside.errors import UsageError
from lineside.message import Message
from lineside.relay_life.dataset import LifeData, fleet_of
from lineside.relay_life.intervals import FEWEST_UNITS
from lineside.relay_life.method import LifeMethod
from lineside.relay_life.options import RelayLifeTrainOptions
from lineside.relay_life.result import Forecast, LifeEvaluation
from lineside.relay_life.scoring import Outcome, Trial, cautions, result_of
from lineside.workflow.methods import seeded
from lineside.workflow.model import Model


def train(data: LifeData, method: LifeMethod, options: RelayLifeTrainOptions) -> Model:
    """Fit `method` to all the units that a `split` column does not keep for testing."""
    fleet = fleet_of(data.cases, data.unreadable, all_failed=options.all_failed)
    if n_test := sum(entry.is_test for entry in fleet.entries):
        note = Message("{n} units that the split column keeps for testing were left out.", n=n_test)
        fleet.warnings.append(note)
    fleet.entries = [entry for entry in fleet.entries if not entry.is_test]
    if not fleet.entries:
        raise UsageError("The split column keeps every unit for testing.")
    fleet = fleet.screened(fleet.entries)
    units = [entry.unit for entry in fleet.entries]
    method = seeded(method, options.seed)
    method.cap = fleet.capped_at(method.cap)
    start = time.perf_counter()
    with threadpool_limits(data.jobs):
        method.fit_units(units)
    seconds = time.perf_counter() - start

    route, held_out = next(iter(method.held_out.items()))
    calibrated, results = route in method.intervals, []
    if calibrated:
        forecasts = []
        for unit, rows, predicted in held_out:
            found = method.with_interval(route, unit.history.cycles[rows], predicted)
            forecasts.append(Forecast.of(unit, rows, found, method.cap, method.mean_life))
        outcome = Outcome(forecasts, calibrated, seconds, 0, (), ())
        trial = Trial(method, [], units)
        results.append(result_of(method.name, trial, [outcome], method.cap, data.seconds))
        caveat = Message(
            "These held-out units also tuned the model and its interval, so the scores flatter it "
            "a little. `evaluate` scores it on units that it never met."
        )
    else:
        caveat = Message(
            "The interval is uncalibrated, and only a wide guess. Calibration needs at least {n} "
            "held-out units that failed.",
            n=FEWEST_UNITS,
        )
    warnings = (*fleet.warnings, *method.notes, *cautions(results, fleet.entries, None), caveat)
    simulated = [entry.case.simulated for entry in fleet.entries]
    evaluation = LifeEvaluation(
        asset=data.asset.name,
        split="group" if results else None,
        seed=options.seed,
        simulated=any(simulated),
        results=tuple(results),
        warnings=warnings,
        skipped=tuple(fleet.skipped),
    )
    return Model(
        asset=data.asset.name,
        learner=method,
        simulated=all(simulated),
        calibrated=calibrated,
        training={
            "n_cases": len(units),
            "n_simulated": sum(simulated),
            "n_units": len({unit.group for unit in units}),
            "n_censored": sum(unit.censored for unit in units),
            "features": list(method.names),
            "max_remaining": method.state()["cap"],
            "split": evaluation.split,
            "score": results[0].summary() if results else None,
            "warnings": [str(warning) for warning in warnings],
        },
        seen=frozenset(entry.mark for entry in fleet.entries),
        evaluation=evaluation,
    )
