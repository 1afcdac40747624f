"""A judgement in words, probabilities and evidence."""

import math

import numpy as np

from lineside.bearing.advice import NO_ACTION, PART_NAMES, fault_advice, weak_lines
from lineside.bearing.bench.judge import ALARM, Judgement
from lineside.dsp.combs import HARMONICS
from lineside.dsp.whitening import centred
from lineside.evidence import Curves, Evidence, Mark, Measurement, Series, Sound, Tone
from lineside.finding import Assessment, Candidate
from lineside.message import Message
from lineside.recording import Array

_SOUND_S = 3.0


def explain(judgement: Judgement, samples: Array, sample_rate: float) -> Assessment:
    """The assessment of the stretch of `samples` on which `judgement` was made."""
    summary, advice = _words(judgement)
    excerpt = samples[: int(_SOUND_S * sample_rate)]
    return Assessment(
        verdict=judgement.verdict,
        reason=judgement.reason,
        summary=summary,
        advice=advice,
        label=judgement.label,
        candidates=_candidates(judgement),
        severity=judgement.severity,
        evidence=(
            *_measurements(judgement),
            _spectrum(judgement),
            Sound("sound", Message("Sound"), centred(excerpt), sample_rate),
        ),
    )


def _words(judgement: Judgement) -> tuple[Message, Message]:
    """Why we think so, and what to do."""
    if judgement.verdict == "no_fault":
        return Message("No strong impacts repeat at the rates of this bearing's parts."), NO_ACTION
    if judgement.reason == "unsteady":
        return (
            Message("The level comes and goes, unlike that of a bearing at a steady speed."),
            Message("Listen to it. Record again at a steady speed, away from voices and tools."),
        )
    if judgement.reason == "masked":
        return (
            Message("Its level varies so much at random that a fault could be hidden."),
            Message("Listen for a rattle. Record again for longer, away from other knocks."),
        )
    if judgement.reason == "only_tones" or judgement.comb is None:
        return (
            Message("It holds only pure tones, and none of the noise that any bearing makes."),
            Message("Check that this is the sensor's channel, and not a test or speed signal."),
        )
    rate, label = judgement.comb.rate_hz, judgement.label
    if label == "combined":
        first, second = judgement.blamed[:2]
        summary = Message(
            "Impacts at {rate:.1f} Hz point to the {first}, and others at {other:.1f} Hz to the "
            "{second}.",
            rate=rate,
            first=PART_NAMES[first.part],
            other=second.comb.rate_hz,
            second=PART_NAMES[second.part],
        )
        return summary, fault_advice(label, judgement.severity)
    if label:
        summary = Message(
            "Impacts at {rate:.1f} Hz point to the {part}.", rate=rate, part=PART_NAMES[label]
        )
        if label == "roller" and judgement.blamed[0].at_cage_rate:
            summary = Message(
                "A rattle that swells with each turn of the cage ({rate:.1f} Hz) points to the "
                "rollers.",
                rate=rate,
            )
        return summary, fault_advice(label, judgement.severity)
    if judgement.reason == "weak_fault_lines":
        return (
            weak_lines(judgement.blamed[0].part, rate),
            Message("Record again soon, for longer and nearer to the bearing."),
        )
    if judgement.reason == "machine_impacts":
        return (
            Message("Impacts at {rate:.1f} Hz keep time with the shaft or the mains.", rate=rate),
            Message(
                "Look for a wheel flat, a loose fit, a rub or an electrical fault. They can hide "
                "a bearing fault, so record again at another speed."
            ),
        )
    summary = Message("Impacts at {rate:.1f} Hz match no part at the speed given.", rate=rate)
    if judgement.blamed:
        return summary, Message(
            "Check the speed and the geometry: at {rpm:.0f} rpm they would point to the {part}. "
            "If both are right, look for the source nearby.",
            rpm=60 * judgement.blamed[0].shaft_hz,
            part=PART_NAMES[judgement.blamed[0].part],
        )
    return summary, Message("Check the speed and the geometry, then look for the source nearby.")


def _candidates(judgement: Judgement) -> tuple[Candidate, ...]:
    """Uncalibrated odds: the leading part passes ``healthy`` once its lines are in doubt."""
    odds = {"healthy": 1.0} | dict.fromkeys(PART_NAMES, 0.002)
    leading = judgement.blamed or judgement.suspects
    if leading:
        lead = judgement.search.support(leading[0])
        shares = {s.part: min(judgement.search.support(s) / lead, 0.95) for s in judgement.suspects}
        level = judgement.level
        if judgement.reason == "weak_fault_lines":
            # Such lines mostly come from a damaged bearing, but often not from their own part.
            level, odds = 1.2, odds | dict.fromkeys(("outer", "inner", "roller"), 0.5)
        for part, share in (shares | {leading[0].part: 1.0}).items():
            odds[part] = max((share * level) ** 3, odds[part])
    if judgement.label == "combined":
        odds["combined"] = 4 * max(odds.values())
    total = sum(odds.values())
    ranked = sorted(odds, key=lambda label: -odds[label])
    return tuple(Candidate(label, odds[label] / total) for label in ranked)


def _measurements(judgement: Judgement) -> list[Evidence]:
    search, comb = judgement.search, judgement.comb
    low, high = search.combs.spectra.bands_hz[_band(judgement)].tolist()
    found = _shaft_hz(judgement)
    rate_hz, strength = (comb.rate_hz, comb.strength) if comb else (None, 0.0)
    return [
        Measurement("rpm_given", Message("Speed given"), 60 * search.shaft_hz, "rpm"),
        Measurement("rpm_found", Message("Speed found"), found and 60 * found, "rpm"),
        Measurement("impact_rate_hz", Message("Impact rate"), rate_hz, "Hz"),
        Measurement("strength_pct", Message("Impact strength"), 100 * strength, "%"),
        Measurement("band_low_hz", Message("Band, from"), low, "Hz"),
        Measurement("band_high_hz", Message("Band, to"), high, "Hz"),
    ]


def _spectrum(judgement: Judgement) -> Curves:
    search, band = judgement.search, _band(judgement)
    spectra = search.combs.spectra
    shaft_hz = _shaft_hz(judgement) or search.shaft_hz
    rates = {part: order * shaft_hz for part, order in search.orders.items()}
    top = (HARMONICS + 0.3) * max(rates.values())
    fitting = judgement.blamed if judgement.reason != "unmatched_impacts" else ()
    tone: Tone = "bad" if judgement.verdict == "fault" else "doubt"

    def row(rate: float, count: int = HARMONICS) -> tuple[float, ...]:
        return tuple(k * rate for k in range(1, count + 1) if k * rate < top)

    marks = {
        part: Mark(Message("{part}, {rate:.1f} Hz", part=PART_NAMES[part], rate=rate), row(rate))
        for part, rate in rates.items()
    }
    for suspect in fitting:
        part, rate = "cage" if suspect.at_cage_rate else suspect.part, suspect.comb.rate_hz
        label = Message("{part}, {rate:.1f} Hz", part=PART_NAMES[part], rate=rate)
        marks[part] = Mark(label, row(rate, 8), tone)
    if judgement.verdict == "unknown" and judgement.comb and not fitting:
        rate = judgement.comb.rate_hz
        marks["other"] = Mark(Message("unmatched, {rate:.1f} Hz", rate=rate), row(rate), tone)
    highest_hz = max(top, 1.1 * (judgement.comb.rate_hz if judgement.comb else 0))
    depths = 100 * np.sqrt(spectra.power[band, : math.ceil(highest_hz / spectra.step_hz)])
    low, high = spectra.bands_hz[band].tolist()
    return Curves(
        "envelope_spectrum",
        Message("Envelope spectrum of {low:.0f} to {high:.0f} Hz", low=low, high=high),
        x_label=Message("Impacts a second (Hz)"),
        y_label=Message("Depth (%)"),
        series=(Series(np.arange(len(depths), dtype=float) * spectra.step_hz, depths),),
        marks=tuple(marks.values()),
    )


def _band(judgement: Judgement) -> int:
    """The band of the comb in question, or else the widest."""
    if judgement.comb:
        return judgement.comb.band
    return len(judgement.search.combs.spectra.bands_hz) - 1


def _shaft_hz(judgement: Judgement) -> float | None:
    """The shaft's rate as the signal shows it: by its own lines if they agree, or by a fault's."""
    shaft = judgement.search.shaft
    heard = shaft.rate_hz if shaft and shaft.strength > ALARM / 4 else None
    if judgement.verdict != "fault":
        return heard
    suspect = judgement.blamed[0]
    if heard and abs(heard / suspect.shaft_hz - 1) < 0.03:
        return heard
    low, high = judgement.search.span(1)
    return suspect.shaft_hz if low <= suspect.shaft_hz <= high else None
