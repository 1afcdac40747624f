"""The options of the relay-life verbs."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from lineside.io.values import readings
from lineside.options import CaseOptions, Options
from lineside.workflow.options import RunOptions


class Limit(NamedTuple):
    """The `value` of `feature` that ends a unit's life; `upper` is None unless the user said."""

    feature: str
    value: float
    upper: bool | None

    @classmethod
    def parse(cls, text: str) -> "Limit":
        """Read ``FEATURE=VALUE``, ``FEATURE>VALUE`` or ``FEATURE<VALUE``."""
        parts = re.fullmatch(r"([^=<>]+)([<>]=?|=)(.+)", text.strip())
        values = readings(parts[3]) if parts else {}
        value = values.get(".", values.get(",", math.nan))
        if not parts or not math.isfinite(value) or ("," in parts[3] and len(values) > 1):
            raise ValueError("write FEATURE=VALUE with a plain number, as in resistance=0.5")
        return cls(parts[1].strip(), value, {">": True, "<": False}.get(parts[2][0]))


class TableOptions(CaseOptions):
    """How a table of histories is laid out."""

    unit_column: Annotated[
        str | None, Field(description="The column that names the unit, if not 'unit'.")
    ] = None
    cycle_column: Annotated[
        str | None,
        Field(description="The column of ages, if not 'cycle'. Lives are in its unit."),
    ] = None
    failed_column: Annotated[
        str | None,
        Field(description="The column that is 0 for a unit still working, if not 'failed'."),
    ] = None
    rul_column: Annotated[
        str | None, Field(description="The column of true remaining life, if not 'rul'.")
    ] = None


class RelayLifeOptions(TableOptions):
    """What describes a table of histories, and when its units are due."""

    features: Annotated[
        tuple[str, ...],
        Field(description="Use only these columns as features; by default, all numeric ones."),
    ] = ()
    ignore: Annotated[tuple[str, ...], Field(description="Columns that are not features.")] = ()
    limit: Annotated[
        tuple[str, ...],
        Field(
            description="FEATURE=VALUE: extrapolate to this limit, which needs no model. Write "
            "> or < for = to say which side is worn out. May be repeated."
        ),
    ] = ()
    horizon: Annotated[
        float | None,
        Field(
            ge=0,
            description="A unit that may fail within this many cycles is a fault. By default, a "
            "tenth of the median life in training or, with --limit, of the unit's age.",
        ),
    ] = None
    operations_per_day: Annotated[
        float | None,
        Field(gt=0, description="For a replace-by date; by default, from the 'time' column."),
    ] = None

    @field_validator("features", "ignore", "limit", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return [f"{feature}={value}" for feature, value in given.items()]
        texts = given if isinstance(given, list | tuple) else [given]
        # A comma separates names, but may also be the decimal mark of a limit.
        parts = (re.split(r"[,;](?!\d+$|\d+[,;])", str(text)) for text in texts)
        return [part.strip() for some in parts for part in some if part.strip()]

    @field_validator("limit")
    @classmethod
    def _readable(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            Limit.parse(text)
        return texts

    @property
    def limits(self) -> list[Limit]:
        """The limits that were given."""
        return [Limit.parse(text) for text in self.limit]


class FailureOptions(Options):
    """What tells a life from an age, for the verbs that learn from lives."""

    all_failed: Annotated[
        bool,
        Field(description="Each unit failed at its last row, where the table does not say."),
    ] = False


class WeibullOptions(FailureOptions):
    """How lives are fitted."""

    shape: Annotated[
        float | None,
        Field(
            ge=0.2,
            le=50,
            description="Assume this Weibull shape, known from earlier fleets. With fewer than "
            "two failures it cannot be fitted, and 1 (no ageing) is assumed.",
        ),
    ] = None


class RelayLifeTrainOptions(FailureOptions, RunOptions):
    """How a life model is trained."""

    max_remaining: Annotated[
        float | None,
        Field(
            gt=0,
            description="Cap the remaining life, as predicted and as scored, at this many cycles.",
        ),
    ] = None


class RelayLifeEvaluateOptions(RelayLifeTrainOptions):
    """How life methods are scored."""

    split: Annotated[
        Literal["group", "manifest", "file", "paper"] | None,
        Field(
            description="'manifest' (the split column; the default if there is one), 'group' "
            "(whole units held out; otherwise the default), 'file' (each file is one unit) or "
            "'paper' (each unit cut 70/15/15 in time, which leaks its life)."
        ),
    ] = None
    repeats: Annotated[
        int, Field(ge=1, le=1000, description="Runs to average, each with the next seed.")
    ] = 1
