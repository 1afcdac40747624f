"""From the states' probabilities to a verdict, in words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import takewhile

import numpy as np

from lineside.errors import InputError
from lineside.evidence import Evidence, Tone
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit import exhibits, words
from lineside.track_circuit.atlas import Atlas, Estimate
from lineside.track_circuit.channels import CHANNELS, INDEX, NAMES
from lineside.track_circuit.drawing import draw_section
from lineside.track_circuit.episodes import Episode
from lineside.track_circuit.mistakes import find_mistake
from lineside.track_circuit.section import CLEAR_V, Section
from lineside.track_circuit.states import BROKEN_RAIL, CAPACITOR, HEALTHY, POOR_SHUNT, TRAIN
from lineside.track_circuit.weighing import RIVAL, Weighed, weigh
from lineside.workflow.verdicts import Doubt, withdrawn

_DECISIVE = 0.04  # A channel tells two states apart if they differ by this much there.
_SOON_DAYS = 60
_MEASURABLE = INDEX["receiver"]


def which_capacitor(section: Section, estimate: Estimate) -> Message:
    """The likeliest capacitor, and the next if that is not sure."""
    (metres, probability), *others = estimate.places
    first = Message(
        "C{number} of {count}, {metres:.0f} m from the receiving end",
        number=section.capacitor_at(metres),
        count=section.capacitors,
        metres=metres,
    )
    if probability > 1 - RIVAL:
        return first
    second = section.capacitor_at(others[0][0])
    return Message(
        "{first} ({p:.0%}), or else C{second}", first=first, p=probability, second=second
    )


def judge(
    atlas: Atlas, values: Array, episode: Episode | None = None
) -> list[Assessment | InputError]:
    """Assess readings, shape ``(n, n_channels)``, or the episode that a single one stands for.

    A reading whose unit seems wrong, or two of whose columns seem swapped, gets that error.
    """
    found: list[Assessment | InputError] = []
    for reading in weigh(atlas, values, episode):
        mistake = None if reading.explained else find_mistake(atlas, np.array(reading.values))
        found.append(mistake or _with_drift(_Case(atlas, reading, episode).verdict(), episode))
    return found


class _Case:
    """One reading, with the states that come nearest to it."""

    def __init__(self, atlas: Atlas, reading: Weighed, episode: Episode | None) -> None:
        self.belief, self.episode = atlas.belief, episode
        self.values, self.expected, self.changes = reading.values, reading.expected, reading.changes
        self.candidates, self.estimates = reading.candidates, reading.estimates
        self.explained, self.receiver_v = reading.explained, reading.receiver_v
        self.by_margin = reading.severity
        self.label = self.candidates[0].label
        self.estimate = self.estimates[self.label]

    def verdict(self) -> Assessment:
        found = partial(Assessment, candidates=self.candidates, evidence=self._evidence())
        severity = self._severity()
        doubt = partial(found, verdict="unknown", severity=severity)
        millivolts = 1e3 * self.receiver_v
        if not self.explained:
            return doubt(reason="unexplained", summary=self._unexplained(), advice=_UNEXPLAINED)
        if self.label == TRAIN:
            unfinished = self.episode and self.episode.passage
            summary = _UNFINISHED if unfinished else _NO_PASSAGE if self.episode else _SHUNTED
            reason = "collapse" if self.episode and not unfinished else "shunted"
            severity = SEVERITY_ACT if reason == "collapse" else SEVERITY_INSPECT
            return doubt(reason=reason, summary=summary, advice=self._advice(), severity=severity)
        if self.label == POOR_SHUNT:
            summary = Message(
                "Poor shunting: the rails are shunted as by a train, yet {mv:.0f} mV is left, "
                "against a limit of 140.",
                mv=millivolts,
            )
            return found(
                verdict="fault",
                reason="poor_shunt",
                label=POOR_SHUNT,
                severity=1.0,
                summary=summary,
                advice=self._advice(),
            )
        if self.label == HEALTHY and self.receiver_v < CLEAR_V:
            summary = Message(
                "No part looks faulty, but the receiver has only {mv:.0f} mV of the 240 it needs.",
                mv=millivolts,
            )
            advice = Message("Check the receive level against the section's adjustment table.")
            return doubt(reason="below_limit", summary=summary, advice=advice)
        if self.label == HEALTHY:
            return self._healthy(found)
        rivals = [label for label in self.estimates if label != self.label]
        return found(
            verdict="fault",
            reason="ambiguous" if rivals else "identified",
            label=self.label,
            severity=severity,
            summary=self._named(rivals),
            advice=self._advice(rivals),
        )

    def _healthy(self, found: "partial[Assessment]") -> Assessment:
        advice = words.ADVICE[HEALTHY]
        if rival := next((label for label in self.estimates if label != HEALTHY), None):
            advice = Message(
                "No action is needed, but this is not ruled out: {state}. {test}",
                state=words.titled(rival),
                test=self._deciding(rival),
            )
        if self.belief.departure:
            summary = Message(
                "F1: the voltages are unchanged since the reference, on ballast of {ballast:.0f} "
                "Ω·km.",
                ballast=self.estimate.ballast,
            )
        else:
            summary = Message(
                "F1: the voltages show no large fault, on ballast of {ballast:.0f} Ω·km.",
                ballast=self.estimate.ballast,
            )
        return found(
            verdict="no_fault",
            reason="healthy",
            label=HEALTHY,
            severity=0.49 * (1 - self.candidates[0].probability),
            summary=summary,
            advice=advice,
        )

    def _severity(self) -> float:
        """It follows the margin to the limit, except where a train could go unseen."""
        if self.explained and self.label == BROKEN_RAIL:
            return 1.0
        if self.explained and self.label == "F2":
            return min(SEVERITY_INSPECT + self.estimate.size - 1, 0.95)
        return self.by_margin

    def _state(self, label: str) -> Message:
        if label != CAPACITOR:
            return words.titled(label)
        which = which_capacitor(self.belief.section, self.estimates[label])
        return Message("{state}: {which}", state=words.titled(label), which=which)

    def _named(self, rivals: Sequence[str]) -> Message:
        state = self._state(self.label)
        if rivals:
            state = Message(
                "{state}. It could also be {rival} ({p:.0%})",
                state=state,
                rival=words.titled(rivals[0]),
                p=self.candidates[1].probability,
            )
        if self.receiver_v < CLEAR_V:
            return Message(
                "{state}. The receiver has {mv:.0f} mV, under the 240 mV limit.",
                state=state,
                mv=1e3 * self.receiver_v,
            )
        return Message("{state}.", state=state)

    def _advice(self, rivals: Sequence[str] = ()) -> Message:
        advice = words.ADVICE[self.label]
        if rivals:
            advice = Message("{first} {then}", first=advice, then=self._deciding(rivals[0]))
        elif self.label == CAPACITOR and self.estimate.places[0][1] < 1 - RIVAL:
            advice = Message("{first} {then}", first=advice, then=_INSPECTION_CAR)
        possible = takewhile(lambda one: one.probability > RIVAL / 5, self.candidates[1:])
        if BROKEN_RAIL in dict(possible):
            return Message("First rule out a broken rail. {advice}", advice=advice)
        return advice

    def _deciding(self, rival: str) -> Message:
        """The measurement that would tell the likeliest state from `rival`."""
        own, other = self.estimate.logs, self.estimates[rival].logs
        gaps = (np.isnan(self.values) * np.abs(own - other))[:_MEASURABLE]
        if gaps[index := int(gaps.argmax())] > _DECISIVE:
            values = self.belief.values(np.array([own, other]))[:, index].tolist()
            return Message(
                "To decide, measure {name} ({channel}): about {own:.3g} {unit} means {label}, and "
                "{other:.3g} {unit} means {rival}.",
                name=NAMES[index],
                channel=CHANNELS[NAMES[index]].title,
                unit=CHANNELS[NAMES[index]].unit,
                own=values[0],
                other=values[1],
                label=self.label,
                rival=rival,
            )
        if HEALTHY in (self.label, rival) and not self.episode:
            return Message("To decide, take 30 readings in a row, with their times.")
        if CAPACITOR in (self.label, rival):
            return _INSPECTION_CAR
        return Message(
            "No voltage decides between {label} and {rival}, but this does: {check}",
            label=self.label,
            rival=rival,
            check=words.ADVICE[self.label if rival == HEALTHY else rival],
        )

    def _unexplained(self) -> Message:
        measured, expected = self.belief.logs(np.array([self.values, self.expected]))
        gaps = np.nan_to_num(measured - expected)
        worst = int(np.abs(gaps).argmax())
        return Message(
            "No single fault explains these readings. {name} is furthest from healthy, by "
            "{gap:+.0%}. The nearest state is {state}.",
            name=NAMES[worst],
            gap=math.expm1(gaps[worst]),
            state=words.titled(self.label),
        )

    def _evidence(self) -> tuple[Evidence, ...]:
        section = self.belief.section
        tones: dict[str, Tone] = dict.fromkeys(self.estimates, "doubt")
        if self.explained and self.label != TRAIN:
            tones[self.label] = "bad"
        places = {label: one.places[0][0] for label, one in self.estimates.items() if one.places}
        return (
            draw_section(section, tones, places, self.changes),
            *exhibits.margin(self.receiver_v, self.label in (TRAIN, POOR_SHUNT)),
            *(exhibits.estimates(section, self.label, self.estimate) if self.explained else ()),
            *exhibits.voltages(self.values, self.expected),
            *(exhibits.course(self.episode) if self.episode else ()),
        )


def limit_date(episode: Episode) -> str | None:
    """The day on which a drift would reach the limit, in ISO 8601."""
    if not episode.drift:
        return None
    return (episode.until + timedelta(days=episode.drift.days_left)).date().isoformat()


def _with_drift(found: Assessment, episode: Episode | None) -> Assessment:
    if not (episode and episode.drift):
        return found
    drift = Message(
        "The receiver's voltage drifts down by {rate:.3g} mV a day, and would reach the 240 mV "
        "limit on {date}.",
        rate=1e3 * episode.drift.volts_per_day,
        date=limit_date(episode),
    )
    if found.verdict != "no_fault":
        return replace(found, summary=Message("{first} {then}", first=found.summary, then=drift))
    if episode.drift.days_left > _SOON_DAYS:
        return replace(found, warnings=(drift,))
    advice = Message("Inspect the ballast and the section's equipment before that date.")
    return withdrawn(found, Doubt("drift", drift, advice), severity=SEVERITY_INSPECT)


_UNEXPLAINED = Message(
    "Inspect the section: it may have several faults, or one of another kind, or a faulty meter. "
    "Check too that the section file and the reference are this section's."
)
_SHUNTED = Message("The rails are shorted, as by a train. One reading cannot show if one passed.")
_UNFINISHED = Message("The voltage has collapsed as under a train, and the readings end there.")
_NO_PASSAGE = Message("The voltage collapsed, and no train's passage explains it.")
_INSPECTION_CAR = Message(
    "An inspection car's shunt-current curve would show which capacitor, if any."
)
