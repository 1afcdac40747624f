"""The `weibull` verb: a fleet's distribution of lives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError, UsageError
from lineside.evidence import Curves, Evidence, Series, json_number
from lineside.io.columns import Columns
from lineside.io.output import check_outputs
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.asset import ASSET
from lineside.relay_life.cases import cases_in, flags, no_cycles, open_table
from lineside.relay_life.dataset import UNSAID, fleet_of, require_usable
from lineside.relay_life.intervals import LEVEL
from lineside.relay_life.options import WeibullOptions
from lineside.relay_life.weibull_fit import Weibull, life_interval
from lineside.workflow.dataset import Skipped
from lineside.workflow.gather import Inputs, Rejected, files_of, gather
from lineside.workflow.table import Table

_LIFE_COLUMNS = ("life", "life_cycles", "lifetime", "寿命")
_SHARES = {"b1": 0.01, "b10": 0.1, "median": 0.5}
_PLAUSIBLE_SHAPES = (1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True, eq=False)
class FleetLife:
    """What `weibull` returns. Lives are in the table's cycles.

    Attributes
    ----------
    ages, failed
        Each unit's age when it failed or was last seen working, and which of the two.
    shape, scale
        Of the Weibull distribution. The scale is None if no unit failed.
    lives
        For ``b1``, ``b10`` and ``median``: the age by which 1%, 10% and half of the units have
        failed, and the ends of its 90% interval. None where the data sets no value.
    """

    ages: Array
    failed: Array
    shape: float
    shape_assumed: bool
    scale: float | None
    lives: dict[str, tuple[float | None, ...]]
    simulated: bool
    warnings: tuple[Message, ...]
    skipped: tuple[Skipped, ...]

    @property
    def b10(self) -> float | None:
        """The age by which a tenth of the units have failed."""
        return self.lives["b10"][0]

    def to_row(self) -> dict[str, Any]:
        """The figures as one row of a sheet."""
        return {
            "n_units": len(self.ages),
            "n_failed": int(self.failed.sum()),
            "n_censored": int((~self.failed).sum()),
            "shape": json_number(self.shape),
            "shape_assumed": self.shape_assumed,
            "scale": json_number(self.scale),
            "mean": self.scale and json_number(Weibull(self.shape, self.scale).mean),
            **{
                name + end: value
                for name, values in self.lives.items()
                for end, value in zip(("", "_low", "_high"), values, strict=True)
            },
            "simulated": self.simulated,
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values."""
        return self.to_row() | {
            "warnings": [str(warning) for warning in self.warnings],
            "skipped": [skipped.to_dict() for skipped in self.skipped],
        }

    def table(self) -> Table:
        """The lives and their intervals."""
        row = self.to_row()
        title = Message(
            "Weibull life of {n} units, of which {failed} failed; the shape is {shape:.3g}.",
            n=row["n_units"],
            failed=row["n_failed"],
            shape=self.shape,
        )
        columns = Message("life"), Message("cycles"), Message("90% from"), Message("to")
        rows = [(name.title(), *values) for name, values in self.lives.items()]
        rows += [(name.title(), row[name], None, None) for name in ("mean", "scale") if self.scale]
        return Table("lives", title, columns, tuple(rows))

    def exhibits(self) -> list[Evidence]:
        """The table, and the fitted share of failures beside the Kaplan-Meier estimate."""
        if self.scale is None:
            return [self.table()]
        order = np.lexsort((~self.failed, self.ages))
        failed, grid = self.failed[order], np.linspace(0, 1.1 * self.ages.max(), 200)
        observed = 1 - np.cumprod(1 - failed / np.arange(len(failed), 0, -1))
        fitted = -np.expm1(-((grid / self.scale) ** self.shape))
        series = (
            Series(self.ages[order][failed], 100 * observed[failed], Message("observed"), True),
            Series(grid, 100 * fitted, Message("fitted")),
        )
        title = Message("Share of the units that have failed")
        return [self.table(), Curves("failures", title, Message("Cycle"), Message("%"), series)]


def fleet_life(
    inputs: Inputs,
    options: dict[str, Any],
    outputs: Sequence[Path | None] = (),
) -> FleetLife:
    """Fit the lives in `inputs`, none of which may be among the `outputs` to be written."""
    own = WeibullOptions.take(options := dict(options))
    gathered = gather(ASSET, inputs, options)
    check_outputs(outputs, files_of(gathered))
    histories: list[Case] = []
    lives, skipped, simulated = [], [], False
    for item in gathered:
        if isinstance(item, Rejected):
            skipped.append(Skipped.because(*item))
            continue
        try:
            table, roles = open_table(item, *_LIFE_COLUMNS)
            if (listed := _listed(item, table, roles, own)) is None:
                histories += cases_in(item, table, roles, with_truth=True)
            else:
                lives += listed
                simulated |= item.simulated
        except InputError as error:
            skipped.append(Skipped.because(item, error))
    require_usable([*lives, *histories], skipped)
    fleet = fleet_of(histories, skipped, all_failed=own.all_failed)
    lives += [(entry.unit.life, not entry.unit.censored) for entry in fleet.entries]
    simulated |= any(case.simulated for case in histories)

    ages, failed = np.array([life for life, _ in lives]), np.array([end for _, end in lives])
    if not ages.any() or not ages[failed].all():
        raise UsageError("A life of 0 cannot be fitted. Leave out units that never worked.")
    ages, failed = ages[ages > 0], failed[ages > 0]
    shape, warnings = own.shape, fleet.warnings
    shapes = [shape]
    if shape is None and len(np.unique(ages[failed])) < 2:
        shape, shapes = 1.0, list(_PLAUSIBLE_SHAPES)
        warnings.append(
            Message(
                "With fewer than two different lives the shape cannot be fitted, so 1 (no ageing) "
                "is assumed, and the intervals allow for any up to {most:g}. Give --shape if it "
                "is known.",
                most=shapes[-1],
            )
        )
    fit = Weibull.fit(ages, failed, shape) if failed.any() else None

    def life(share: float) -> tuple[float | None, ...]:
        lows, highs = zip(
            *(life_interval(ages, failed, share, LEVEL, one) for one in shapes), strict=True
        )
        return tuple(map(json_number, (fit and fit.life(share), min(lows), max(highs))))

    return FleetLife(
        ages=ages,
        failed=failed,
        shape=fit.shape if fit else shape or 1.0,
        shape_assumed=shape is not None,
        scale=fit and fit.scale,
        lives={name: life(share) for name, share in _SHARES.items()},
        simulated=simulated,
        warnings=tuple(warnings),
        skipped=tuple(skipped),
    )


def _listed(
    case: Case, table: Columns, roles: Mapping[str, str], options: WeibullOptions
) -> list[tuple[float, bool]] | None:
    """The lives in a table with a row for each unit; None if it is a table of histories."""
    column = roles.get("cycle") or next(name for name in _LIFE_COLUMNS if name in table.columns)
    if "unit" in roles:
        is_list = "cycle" not in roles and len(table.categories(roles["unit"])[0]) == len(table)
    else:  # Rows with readings beside their ages are one unit's history.
        others = table.columns.keys() - {*roles.values(), "simulated"}
        is_list = "cycle" not in roles or not (case.unit or any(map(table.holds_numbers, others)))
    if not is_list and "cycle" not in roles:
        raise no_cycles("cycle")
    if not is_list:
        return None
    if "failed" not in roles and not options.all_failed:
        raise UsageError(f"{case.source}: {UNSAID}")
    ages = table.numbers(column)
    failed = flags(table, roles["failed"]) if "failed" in roles else np.ones(len(ages))
    for name, wrong in (
        (column, ~np.isfinite(ages) | (ages < 0)),
        (roles.get("failed"), np.isnan(failed)),
    ):
        if name and wrong.any():
            problem = Message("every unit needs its age, and whether it failed.")
            raise table.bad_cell(table.lines[wrong.argmax()], name, problem)
    return list(zip(ages, failed == 1, strict=True))
