"""From what was heard of each bearing of a pass to its verdict, in words and figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lineside.bearing.advice import PART_NAMES, fault_advice
from lineside.bearing.trackside.alarm import ALARM, BOTH_RACES, Bar, Reading, leading
from lineside.bearing.trackside.doubts import ODD, doubt_about
from lineside.bearing.trackside.exhibits import draw_train
from lineside.bearing.trackside.hearing import Hearing
from lineside.bearing.trackside.oddities import KNOCKS
from lineside.bearing.trackside.rhythm import FLAT, OTHER, PARTS, RACES
from lineside.evidence import Measurement, Tone
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment, Candidate
from lineside.message import Message

_TONES: dict[str, Tone] = {"no_fault": "good", "unknown": "doubt", "fault": "bad"}
# Blows this loud, relative to the rest of the axle's sound, call for action.
_ACT_DB = -3.0
_FAINTEST_DB = -17.0
# In nats from the alarm: blows that are fainter are not worth a doubt about whose they are.
_NEAR_ALARM = -2.0


def assess_pass(hearings: Sequence[Hearing], site: Mapping[str, Bar]) -> list[Assessment]:
    """Judge the bearings of one pass, given the bars of a calibrated `site`, if any."""
    assessments = [_assess(hearing, site) for hearing in hearings]
    tones = {
        (hearing.number, hearing.side): _TONES[assessment.verdict]
        for hearing, assessment in zip(hearings, assessments, strict=True)
    }
    if len(hearings[0].train) == 1:
        return assessments
    train = draw_train(hearings[0].train, tones)
    return [replace(one, evidence=(*one.evidence, train)) for one in assessments]


def _assess(hearing: Hearing, site: Mapping[str, Bar]) -> Assessment:
    margins = _margins(hearing, site)
    knocks = margins.pop(KNOCKS)
    margin = max(margins.values())
    part = max(margins, key=margins.__getitem__)
    if margin > 0:
        # What the train or the site shows everywhere does not name this axle's defect.
        part = leading(
            {
                part: hearing.readings[part].evidence if its > 0 else its + ALARM
                for part, its in margins.items()
            }
        )
    reading = hearing.readings[part]
    severity = _severity(margin, reading)
    label = "healthy" if margin <= 0 else "combined" if _both_races(hearing, margins) else part
    assessment = _quiet(hearing) if margin <= 0 else _alarm(hearing, label, reading, severity)
    disputed = any(
        _margin(hearing, site, part, first) > _NEAR_ALARM
        for part, first in hearing.disputed.items()
        if part != KNOCKS
    )
    if doubt := doubt_about(
        assessment, hearing, reading, margin, knocking=knocks > 0, disputed=disputed
    ):
        assessment = doubt
        if margin > 0 or doubt.reason in ODD:  # it ranks above every quiet axle
            clearness = margin if margin > 0 else max(knocks, 0)
            severity = SEVERITY_INSPECT * (1 - 0.001 / (1 + clearness))
    summary = assessment.summary
    if hearing.side:
        summary = Message("Side {side}: {summary}", side=hearing.side, summary=summary)
    return replace(
        assessment,
        summary=summary,
        severity=severity,
        candidates=_candidates(margins, label),
        evidence=(*_measurements(hearing, reading, margin), *hearing.evidence),
    )


def _margin(hearing: Hearing, site: Mapping[str, Bar], part: str, reading: Reading) -> float:
    return min(bar.margin(reading) for bar in (hearing.bars[part], site.get(part, Bar())))


def _margins(hearing: Hearing, site: Mapping[str, Bar]) -> dict[str, float]:
    """By how much each kind of defect clears the highest of its bars."""
    readings = hearing.readings
    margins = {part: _margin(hearing, site, part, reading) for part, reading in readings.items()}
    # Chance knocks and machinery pass for these more easily than for a bearing's own rates.
    for part in (FLAT, OTHER):
        margin = min(margins[part] - 1.5, readings[part].level_db - _FAINTEST_DB)
        margins[part] = min(margin, 1.5 * margin)
    # A plain rhythm also fits multiples and fractions of its rate; only the best fit counts.
    if leading({part: reading.evidence for part, reading in readings.items()}) != OTHER:
        return margins | {OTHER: -math.inf}
    if hearing.bars[OTHER].margin(readings[OTHER]) > 0:
        return margins | {part: min(margins[part], margins[OTHER] - 1, -0.1) for part in PARTS}
    return margins


def _both_races(hearing: Hearing, margins: Mapping[str, float]) -> bool:
    weaker, stronger = sorted(hearing.readings[part].evidence for part in RACES)
    return min(margins["outer"], margins["inner"]) > 2 and weaker > BOTH_RACES * stronger


def _severity(margin: float, reading: Reading) -> float:
    """Below the alarm it follows the evidence; above it, how loud the blows are."""
    if margin <= 0:
        return 0.999 * SEVERITY_INSPECT * math.exp(max(margin, -600) / 3)
    urgent = (SEVERITY_ACT - SEVERITY_INSPECT) / (1 - SEVERITY_ACT)
    odds = urgent * 10 ** (min(reading.level_db - _ACT_DB, 60) / 12)
    return SEVERITY_INSPECT + (1 - SEVERITY_INSPECT) * odds / (1 + odds)


def _quiet(hearing: Hearing) -> Assessment:
    shared = [
        reading
        for part, reading in hearing.readings.items()
        if part != KNOCKS
        and reading.evidence > ALARM
        and hearing.bars[part].evidence > max(reading.evidence, 2 * ALARM)
    ]
    if shared:
        return Assessment(
            verdict="unknown",
            reason="shared_by_train",
            summary=Message(
                "Impacts at {rate:.1f} Hz are heard from most axles of this train alike.",
                rate=max(shared).rate_hz,
            ),
            advice=Message(
                "Look for their cause in the track or the equipment. They can hide a faint fault."
            ),
        )
    return Assessment(
        verdict="no_fault",
        reason="no_fault_lines",
        label="healthy",
        summary=Message("No impacts stand out at the rates of this bearing's parts."),
        advice=Message("No action is needed."),
    )


def _alarm(hearing: Hearing, label: str, reading: Reading, severity: float) -> Assessment:
    if label == OTHER:
        return Assessment(
            verdict="unknown",
            reason="unmatched_impacts",
            summary=Message(
                "Impacts at {rate:.1f} Hz match no part of this bearing.", rate=reading.rate_hz
            ),
            advice=Message(
                "Check this axle's wheel diameter and geometry, which --consist can give. If both "
                "are right, inspect the wheelset."
            ),
        )
    if label == FLAT:
        return Assessment(
            verdict="fault",
            reason="wheel_flat",
            label=label,
            summary=Message(
                "One blow a turn ({rate:.1f} Hz) points to a wheel flat, not to the bearing.",
                rate=reading.rate_hz,
            ),
            advice=Message("Inspect the wheel's tread as soon as your rules allow.")
            if severity >= SEVERITY_ACT
            else Message("Plan an inspection of the wheel's tread."),
        )
    summary = Message(
        "Impacts at {rate:.1f} Hz point to the {part}.",
        rate=reading.rate_hz,
        part=PART_NAMES[label],
    )
    if label == "combined":
        summary = Message(
            "Impacts at {outer:.1f} Hz and at {inner:.1f} Hz point to both races.",
            outer=hearing.readings["outer"].rate_hz,
            inner=hearing.readings["inner"].rate_hz,
        )
    twins = [
        PART_NAMES[part]
        for part in PARTS
        if part != label
        and hearing.readings[part].evidence > ALARM
        and abs(hearing.readings[part].rate_hz / reading.rate_hz - 1) < 0.02
    ]
    return Assessment(
        verdict="fault",
        reason="fault_lines",
        label=label,
        summary=summary,
        advice=fault_advice(label, severity),
        warnings=tuple(
            Message("In this bearing, a defect of the {part} strikes at the same rate.", part=twin)
            for twin in twins
            if label != "combined"
        ),
    )


def _candidates(margins: Mapping[str, float], label: str) -> tuple[Candidate, ...]:
    """Uncalibrated odds: a defect is level with ``healthy`` at the alarm, and `label` leads."""
    scores = {"healthy": 0.0} | {part: margins[part] for part in (*PARTS, FLAT)}
    if label != OTHER:
        scores[label] = max(scores.values()) + (scores.get(label) != max(scores.values()))
    top = max(scores.values())
    odds = {name: math.exp((score - top) / 2) + 1e-3 for name, score in scores.items()}
    ranked = sorted(scores, key=lambda name: (name != label, -scores[name]))
    return tuple(Candidate(name, odds[name] / sum(odds.values())) for name in ranked)


def _measurements(hearing: Hearing, reading: Reading, margin: float) -> list[Measurement]:
    low, high = reading.band_hz
    heard = reading.evidence > ALARM / 2
    found = [
        Measurement("speed_kmh", Message("Speed"), hearing.speed_kmh, "km/h"),
        Measurement("evidence", Message("Evidence for a rhythm"), reading.evidence, "nats"),
        Measurement("margin", Message("Above the alarm by"), margin, "nats"),
        Measurement(
            "impact_rate_hz", Message("Impact rate"), reading.rate_hz if heard else None, "Hz"
        ),
        Measurement(
            "level_db", Message("Impacts over the rest"), reading.level_db if heard else None, "dB"
        ),
        Measurement("band_low_hz", Message("Band, from"), low, "Hz"),
        Measurement("band_high_hz", Message("Band, to"), high, "Hz"),
    ]
    if hearing.fixed:
        title = Message("Blows set aside, of a source at rest")
        found.append(Measurement("fixed_source_hz", title, hearing.fixed.rate_hz, "Hz"))
    return found + [
        Measurement("louder_axle", Message("Blows set aside, of axle"), number)
        for number in hearing.louder
    ]
