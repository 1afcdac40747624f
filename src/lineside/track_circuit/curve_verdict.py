"""What a shunt-current curve says about a section's capacitors."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lineside.errors import InputError
from lineside.evidence import Curves, Evidence, Mark, Measurement, Series, Tone
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.track_circuit import exhibits, words
from lineside.track_circuit.atlas import Estimate, likeliest
from lineside.track_circuit.curves import Curve, CurveFit, fit_curve
from lineside.track_circuit.drawing import draw_section
from lineside.track_circuit.judge import which_capacitor
from lineside.track_circuit.section import Section, nominal_carrier
from lineside.track_circuit.states import CAPACITOR, HEALTHY
from lineside.track_circuit.weighing import ranked

_NOISIEST = 0.2
_SUSPECT = 0.1


def judge_curve(curve: Curve, section: Section) -> Assessment:
    """Name the failed capacitor, if the curve's shape shows one."""
    fit = fit_curve(curve, section)
    if fit.gain > 100:
        message = Message(
            "The current is about a thousand times too large: it seems to be milliamperes given "
            "as amperes. Name the column current_ma."
        )
        raise InputError("wrong_unit", message)
    if fit.noise > _NOISIEST:
        message = Message("The current varies by {noise:.0%} from point to point.", noise=fit.noise)
        raise InputError("too_noisy", message)
    (candidates,) = ranked(list(fit.log_p), np.array([[*fit.log_p.values()]]))
    label, probability = candidates[0]
    metres = np.array([section.capacitor_m(index + 1) for index in range(section.capacitors)])
    (places,) = likeliest(metres, fit.capacitors[None])
    estimate = Estimate(fit.loss, fit.ballast, places, np.empty(0))
    least, needed = (
        float(fit.fitted.min()),
        0.45 if nominal_carrier(section.carrier_hz) > 2500 else 0.5,
    )
    found = partial(
        Assessment, candidates=candidates, evidence=tuple(_evidence(section, label, fit, estimate))
    )
    if fit.misfit > 1.3 * fit.noise + 0.015:
        return found(
            verdict="unknown",
            reason="unexplained",
            severity=SEVERITY_INSPECT,
            summary=Message("No single failed capacitor explains this curve."),
            advice=Message("Measure all the capacitors, and check the section file."),
        )
    if label != HEALTHY:
        state = words.titled(label)
        if label == CAPACITOR:
            state = Message(
                "{state}: {which}", state=state, which=which_capacitor(section, estimate)
            )
        return found(
            verdict="fault",
            reason="identified" if probability > 0.9 else "ambiguous",
            label=label,
            severity=float(np.interp(least / needed, [1, 2], [SEVERITY_ACT, SEVERITY_INSPECT])),
            summary=Message("{state}.", state=state),
            advice=words.ADVICE[label],
        )
    if least < needed:
        summary = Message(
            "The capacitors look sound, but the current falls to {least:.2f} A, and cab signals "
            "need {needed:g} A.",
            least=least,
            needed=needed,
        )
        advice = Message("Diagnose the section's voltages, and check the car's calibration.")
        return found(
            verdict="unknown",
            reason="below_limit",
            severity=SEVERITY_INSPECT,
            summary=summary,
            advice=advice,
        )
    advice = words.ADVICE[HEALTHY]
    if dict(candidates).get(CAPACITOR, 0) > _SUSPECT:
        advice = Message(
            "No action is needed, but compare the next run: {which} is not ruled out.",
            which=which_capacitor(section, estimate),
        )
    return found(
        verdict="no_fault",
        reason="healthy",
        label=HEALTHY,
        severity=0.49 * (1 - probability),
        summary=Message("F1, normal: the curve shows no failed capacitor."),
        advice=advice,
    )


def _evidence(
    section: Section, label: str, fit: CurveFit, estimate: Estimate
) -> Iterator[Evidence]:
    series = [
        Series(fit.position_m, fit.measured, Message("measured"), points=True),
        Series(fit.position_m, fit.healthy, Message("expected if healthy")),
    ]
    marks = [Mark(Message("capacitors"), tuple(fit.capacitors_m.tolist()))]
    if label != HEALTHY:
        series.append(Series(fit.position_m, fit.fitted, Message("with the fault")))
    if label == CAPACITOR:
        at = float(fit.capacitors_m[fit.capacitors.argmax()])
        marks.append(Mark(Message("failed capacitor"), (at,), "bad"))
        yield Measurement("capacitor_position_m", Message("Its position on the curve"), at, "m")
        yield from exhibits.estimates(section, label, estimate)
    yield Measurement("least_current_a", Message("Least current"), float(fit.fitted.min()), "A")
    axes = Message("Position (m)"), Message("Current (A)")
    yield Curves("shunt_current", Message("Shunt current"), *axes, tuple(series), tuple(marks))
    tones: dict[str, Tone] = {label: "bad"}
    places = {label: estimate.places[0][0]} if label == CAPACITOR else {}
    yield draw_section(section, tones, places, ())
