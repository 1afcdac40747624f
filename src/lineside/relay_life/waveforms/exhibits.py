"""Plots of measured operations, with their instants marked, and of the features over a life."""

from collections.abc import Iterable, Mapping
from itertools import groupby, islice
from typing import Any

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError
from lineside.evidence import MAX_CURVE_POINTS, Curves, Evidence, Mark, Series
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.waveforms.cutting import Window
from lineside.relay_life.waveforms.life_test import LifeTest
from lineside.relay_life.waveforms.operation import FAILURES, REASONS, Operation
from lineside.relay_life.waveforms.options import FEATURES
from lineside.relay_life.waveforms.source import Measured, operations
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Cell, Table

TITLES = {
    "contact_resistance_ohm": Message("contact resistance (Ω)"),
    "pickup_time_ms": Message("pick-up time (ms)"),
    "bounce_time_ms": Message("bounce time (ms)"),
    "overtravel_time_ms": Message("overtravel time (ms)"),
    "release_time_ms": Message("release time (ms)"),
    "arc_energy_j": Message("arc energy (J)"),
    "arc_time_ms": Message("arc time (ms)"),
    "release_voltage_v": Message("release voltage (V)"),
}
_INSTANTS = {
    "coil_on": Message("t1 coil on"),
    "touch": Message("t2 first touch"),
    "bounce_end": Message("t3 bounce ends"),
    "seated": Message("t4 armature seated"),
    "coil_off": Message("t5 coil off"),
    "arc_start": Message("t6 contacts part"),
    "arc_end": Message("t7 arc out"),
}
_ROLES = {
    "coil_voltage": Message("coil voltage"),
    "coil_current": Message("coil current"),
    "contact_voltage": Message("contact voltage"),
    "contact_current": Message("contact current"),
}
_STATUSES = {
    "ok": Message("made and broke"),
    "failed_to_make": Message("failed to make"),
    "failed_to_break": Message("failed to break"),
    "incomplete": Message("only partly recorded"),
    "cannot_assess": Message("not assessed"),
}
_MOST_PLOTTED = 8  # of the operations that failed, and of the others
_MOST_LISTED = 200
_MOST_UNITS = 8


def exhibits(test: LifeTest) -> list[Exhibit]:
    """A summary, the trends, and the waveforms of the first failures and of some others."""
    counts = test.counts()
    total = counts.total()
    spread = set(np.linspace(0, total - 1, _MOST_PLOTTED).round().astype(int).tolist())
    plotted: list[tuple[Case, int, dict[str, Any]]] = []
    unusual: list[tuple[Cell, ...]] = []
    sampled = []
    n_failures = 0
    for number, (case, index, row) in enumerate(test.located()):
        n_failures += (failed := row["status"] in FAILURES)
        if number in spread or (failed and n_failures <= _MOST_PLOTTED):
            plotted.append((case, index, row))
        if row["status"] != "ok" and len(unusual) < _MOST_LISTED:
            status = str(_STATUSES[row["status"]])
            unusual.append((row["source"], row["cycle"], status, row["notes"]))
        if number % (total // MAX_CURVE_POINTS + 1) == 0:
            sampled.append(row)

    rows = tuple((str(_STATUSES[status]), count) for status, count in counts.items())
    tables = [Table("statuses", Message("Operations"), (Message("status"), Message("count")), rows)]
    if unusual:
        columns = (Message("source"), Message("cycle"), Message("status"), Message("notes"))
        title = Message("The first operations that need a look")
        tables.append(Table("unusual", title, columns, tuple(unusual)))
    shown = [Exhibit("summary", Message("Summary"), tuple(tables))]
    if total > 1:
        shown.append(Exhibit("trends", Message("The features, cycle by cycle"), trends(sampled)))
    for _, same_input in groupby(plotted, lambda one: id(one[0])):
        shown += _waveforms(list(same_input))
    return shown


def trends(rows: Iterable[Mapping[str, Any]]) -> tuple[Curves, ...]:
    """Each feature against the cycle, for the first few units."""
    units: dict[str | None, list[Mapping[str, Any]]] = {}
    for row in rows:
        units.setdefault(row.get("unit"), []).append(row)
    curves = []
    for feature in FEATURES:
        series = []
        for unit, own in islice(units.items(), _MOST_UNITS):
            points = [(row["cycle"], row[feature]) for row in own if row[feature] is not None]
            if len(points) > 1:
                cycles, values = np.transpose(points)
                series.append(
                    Series(cycles, values, Message("{unit}", unit=unit) if unit else None)
                )
        if series:
            title = TITLES[feature]
            curves.append(Curves(feature, title, Message("cycle"), title, tuple(series)))
    return tuple(curves)


def _waveforms(wanted: list[tuple[Case, int, dict[str, Any]]]) -> list[Exhibit]:
    """Read one input again, up to the last operation wanted of it."""
    rows = {index: row for _, index, row in wanted}
    shown = []
    try:
        found = islice(operations(wanted[0][0], Measured()), max(rows) + 1)
        for index, (window, operation) in enumerate(found):
            if row := rows.get(index):
                title = Message(
                    "{source}, cycle {cycle}: {status}",
                    source=row["source"],
                    cycle=row["cycle"],
                    status=_STATUSES[operation.status],
                )
                evidence = (feature_table(operation), *marked(window, operation).values())
                shown.append(Exhibit("operation", title, evidence))
    except InputError:
        pass  # the summary says why
    return shown


def feature_table(operation: Operation) -> Table:
    """One operation's features, or why they are missing."""
    values = ((TITLES[name], operation.features[name]) for name in FEATURES)
    rows = tuple(
        (str(title), str(REASONS[value]) if isinstance(value, str) else f"{value:.4g}")
        for title, value in values
    )
    return Table("features", Message("Features"), (Message("feature"), Message("value")), rows)


def marked(window: Window, operation: Operation) -> dict[str, Evidence]:
    """The signals with the instants marked: ``whole``, and close up the ``make`` and ``break``."""
    instants = operation.instants
    n_samples = window.length
    peaks = {role: float(np.abs(x).max()) or 1.0 for role, x in window.signals.items()}
    views = {"whole": (Message("The whole operation"), slice(0, n_samples))}
    for name, title, shown in (
        ("make", Message("The make"), ("touch", "bounce_end", "seated")),
        ("break", Message("The break"), ("arc_start", "arc_end")),
    ):
        if found := [instants[instant] for instant in shown if instant in instants]:
            margin = max((max(found) - min(found)) // 3, int(window.sample_rate / 2000), 10)
            stop = min(max(found) + margin, n_samples)
            views[name] = title, slice(max(min(found) - margin, 0), stop)

    def milliseconds(places: Array) -> Array:
        return 1000 * np.array([window.seconds(place) - window.seconds(0) for place in places])

    plots: dict[str, Evidence] = {}
    for name, (title, span) in views.items():
        places = np.arange(span.start, span.stop, (span.stop - span.start) // MAX_CURVE_POINTS + 1)
        times = milliseconds(places)
        series = tuple(
            Series(times, x[places] / peaks[role], _label(role, peaks[role]))
            for role, x in window.signals.items()
        )
        marks = tuple(
            Mark(label, tuple(milliseconds(np.array([instants[instant]]))))
            for instant, label in _INSTANTS.items()
            if span.start <= instants.get(instant, -1) <= span.stop
        )
        axis = Message("ms after {start:.4f} s", start=window.seconds(0))
        plots[name] = Curves(name, title, axis, Message("share of peak"), series, marks)
    return plots


def _label(role: str, peak: float) -> Message:
    unit = "V" if role.endswith("voltage") else "A"
    return Message("{signal}, 1 = {peak:.3g} {unit}", signal=_ROLES[role], peak=peak, unit=unit)
