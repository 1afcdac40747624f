"""What gets one finding: a reading of a section's channels, however it was made."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lineside.asset import Case
from lineside.errors import InputError
from lineside.recording import Array, Recording
from lineside.track_circuit.section import Section

if TYPE_CHECKING:
    from lineside.track_circuit.episodes import Episode
    from lineside.track_circuit.fsk import Signal


@dataclass(frozen=True, eq=False)
class Reading:
    """A row of a table, an episode of a timed one, or a recording.

    Attributes
    ----------
    values
        RMS volts or amperes in the order of `channels.NAMES`, which starts with M1 to M6; NaN
        where a channel was not measured.
    section
        The design, if the user gave it.
    reference
        The section's healthy readings, shape ``(n_readings, n_channels)``, if there are any.
    waveform, signals
        A recording in volts, whose channels are named as in `channels.NAMES`, and what each holds.
    doubt
        Why a recording's voltages cannot be judged, although it could be decoded.
    episode
        What the readings of a timed table add up to.
    """

    values: Array
    section: Section | None = None
    reference: Array | None = None
    waveform: Recording | None = None
    signals: "tuple[Signal, ...]" = ()
    doubt: InputError | None = None
    episode: "Episode | None" = None

    @property
    def sample_rate(self) -> float | None:
        """The recording's rate in Hz."""
        return self.waveform.sample_rate if self.waveform else None


def data_of(case: Case) -> Any:
    """A case's `Reading` or `Curve`. What is wrong with just its row or section is raised here."""
    if isinstance(case.data, InputError):
        raise case.data.with_traceback(None)
    return case.data
