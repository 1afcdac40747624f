"""The default method: the circuit model, inverted. It needs no labels and no training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lineside.asset import Case, Example, Learner
from lineside.errors import InputError
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.track_circuit import exhibits
from lineside.track_circuit.claims import qualified
from lineside.track_circuit.curve_verdict import judge_curve
from lineside.track_circuit.curves import Curve
from lineside.track_circuit.fsk import agreed
from lineside.track_circuit.judge import judge
from lineside.track_circuit.reading import Reading, Rows, data_of
from lineside.track_circuit.reference import atlas_for
from lineside.track_circuit.section import Section
from lineside.track_circuit.states import HEALTHY
from lineside.workflow.verdicts import Doubt, withdrawn


class Inversion(Learner):
    """Asks which state of the section's own circuit would give what was measured.

    A case is prepared straight into its `Assessment`. The section file and the reference are all
    that it knows, so `fit` learns nothing.
    """

    name = "circuit-inversion"
    version = 1
    supervised = False
    saveable = True
    healthy = HEALTHY

    def prepare(self, case: Case) -> Assessment:
        data: Reading | Curve = data_of(case)
        assert data.section is not None
        if isinstance(data, Curve):
            return judge_curve(data, data.section)
        return (
            _of_recording(data, data.section) if data.waveform else _of_reading(data, data.section)
        )

    def assess(self, prepared: Sequence[Assessment]) -> list[Assessment]:
        return list(prepared)

    def without_bulk(self, prepared: Assessment) -> Any:
        return replace(prepared, evidence=())

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        pass


def _of_reading(reading: Reading, section: Section) -> Assessment:
    rows = reading.rows or Rows(reading.values[None])
    if rows.judged is None:
        atlas = atlas_for(section, reading.reference)
        found = judge(atlas, rows.values, reading.episode)
        rows.judged = qualified(found, rows.values, section, reading.reference, atlas.belief.level)
    if isinstance(own := rows.judged[reading.index], InputError):
        raise own
    return own


def _of_recording(reading: Reading, section: Section) -> Assessment:
    """What was decoded is given even where the voltages cannot be judged."""
    assert reading.waveform is not None
    decoded = tuple(exhibits.decoded(reading.waveform.channels, reading.signals))
    carrier, low = agreed(reading.signals)
    doubt = reading.doubt
    if carrier and abs(carrier - section.carrier_hz) > (1.6 if section.carrier_hz % 100 else 2):
        return Assessment(
            verdict="unknown",
            reason="wrong_carrier",
            severity=SEVERITY_INSPECT,
            summary=Message(
                "The recording carries {heard:g} Hz, and the section's carrier is {own:g} Hz.",
                heard=carrier,
                own=section.carrier_hz,
            ),
            advice=Message("Check that the section file is this section's, then the transmitter."),
            evidence=decoded,
        )
    if not carrier:
        message = Message(
            "No ZPW-2000A signal is heard on any channel. Check the recording's connections, and "
            "that the transmitter is working."
        )
        doubt = InputError("no_signal", message)
    try:
        if doubt:
            raise doubt
        found = _of_reading(reading, section)
    except InputError as error:
        summary = Message("Decoded, but its voltages could not be judged.")
        found = Assessment(
            verdict="cannot_assess", reason=error.reason, summary=summary, advice=error.message
        )
    if found.verdict == "no_fault" and low is None:
        summary = Message("The voltages are normal, but the carrier has no low-frequency code.")
        advice = Message("Check the transmitter's coding, or exchange it.")
        found = withdrawn(found, Doubt("no_code", summary, advice), severity=SEVERITY_ACT)
    return replace(found, evidence=(*found.evidence, *decoded))
