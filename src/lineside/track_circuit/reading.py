"""What gets one finding: a reading of a section's channels, however it was made."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from lineside.asset import Case
from lineside.errors import InputError
from lineside.finding import Assessment
from lineside.recording import Array, Recording
from lineside.track_circuit.section import Section

if TYPE_CHECKING:
    from lineside.track_circuit.episodes import Episode
    from lineside.track_circuit.fsk import Signal


class Reference(NamedTuple):
    """A section's healthy readings, shape ``(n, n_channels)``.

    `suspect` is any fault that they suggest, and `possible` are those that they do not rule out.
    """

    readings: Array
    suspect: str | None = None
    possible: tuple[str, ...] = ()


@dataclass(eq=False)
class Rows:
    """One section's readings in a table. A method that judges them together keeps that here."""

    values: Array
    judged: list[Assessment | InputError] | None = None


@dataclass(eq=False, slots=True)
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
        The section's healthy readings, if there are any.
    waveform, signals
        A recording in volts, whose channels are named as in `channels.NAMES`, and what each holds.
    doubt
        Why a recording's voltages cannot be judged, although it could be decoded.
    episode
        What the readings of a timed table add up to.
    rows, index
        For a row of a table: the readings that it is one of, and which.
    """

    values: Array
    section: Section | None = None
    reference: Reference | None = None
    waveform: Recording | None = None
    signals: "tuple[Signal, ...]" = ()
    doubt: InputError | None = None
    episode: "Episode | None" = None
    rows: Rows | None = None
    index: int = 0

    @property
    def sample_rate(self) -> float | None:
        """The recording's rate in Hz."""
        return self.waveform.sample_rate if self.waveform else None


def data_of(case: Case) -> Any:
    """A case's `Reading` or `Curve`. What is wrong with just its row or section is raised here."""
    if isinstance(case.data, InputError):
        raise case.data.with_traceback(None)
    return case.data
