"""The advice, the early warning and the evidence of the paper's findings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lineside.dsp.mel import mel_edges
from lineside.evidence import Curves, Deferred, Evidence, Image, Measurement, Series
from lineside.finding import SEVERITY_INSPECT, Assessment
from lineside.io.photos import resized
from lineside.message import Message
from lineside.power_equipment.advice import advice_for
from lineside.power_equipment.paper.inputs import BAND_SHARE, BANDS, GRID, LOW_HZ, SIDE, Visit
from lineside.power_equipment.paper.loop import Reading, Trace
from lineside.recording import Array
from lineside.workflow.verdicts import Doubt, withdrawn

ONE_MISSING = Doubt(
    "uncertain",
    Message("No fault was found, but some show only in the input that is missing."),
    Message("Give both a photo and a sound of it."),
)
_ENLARGING = resized(np.eye(GRID, dtype=np.float32), SIDE, GRID)


def advised(found: Assessment) -> Assessment:
    """`found`, with the advice for its defect."""
    return (
        replace(found, advice=advice_for(str(found.label))) if found.verdict == "fault" else found
    )


def warned(found: Assessment, sign: str, defect: str, times: int) -> Assessment:
    """`found` as an early warning, unless it names a fault or is unfamiliar."""
    if found.verdict == "fault" or found.reason == "unfamiliar":
        return found
    summary = Message(
        "It shows faint signs of {sign}. {times} times before, {defect} was confirmed after them.",
        sign=sign,
        defect=defect,
        times=times,
    )
    advice = Message("Bring its next inspection forward, and look for {defect}.", defect=defect)
    severity = max(found.severity or 0.0, 0.8 * SEVERITY_INSPECT)
    return withdrawn(found, Doubt("early_warning", summary, advice), severity=severity)


def evidence(
    visit: Visit, reading: Reading, group: Sequence[Trace], places: Array, rate_hz: float
) -> list[Evidence]:
    """What the first stage saw and heard, and how much each input counted for its answer."""
    second, first = np.argsort(group[0].signs)[-2:]
    margins = np.maximum(reading.scores[:, first] - reading.scores[:, second], 0)
    photo, sound = (margins / (margins.sum() or 1) * 100).tolist()
    shown: list[Evidence] = [
        Measurement("photo_share", Message("How much the photo counted"), photo, "%"),
        Measurement("sound_share", Message("How much the sound counted"), sound, "%"),
        Measurement(
            "group_size", Message("Similar visits to this unit, with this one"), len(group)
        ),
    ]
    if visit.photo is not None:
        heat = np.maximum(_ENLARGING @ places[0, first].reshape(GRID, GRID) @ _ENLARGING.T, 0)
        lit = visit.photo * (0.4 + 0.6 / heat.max() * heat).repeat(3).reshape(SIDE, SIDE, 3)
        title = Message("The photo as the network saw it, brighter where it counted")
        shown.append(Image("heat_map", title, lit.astype(np.uint8)))
    if visit.frames is not None:
        series = Deferred(partial(_spectrum, reading.spectrum, rate_hz))
        axes = Message("Frequency (Hz)"), Message("Share of the power (dB)")
        shown.append(Curves("spectrum", Message("The sound's mel spectrum"), *axes, series))
    return shown


def _spectrum(logarithms: Array, rate_hz: float) -> list[Series]:
    hz = mel_edges(BANDS, LOW_HZ, BAND_SHARE * rate_hz)[1:-1]
    return [Series(hz, logarithms * 10 / np.log(10))]
