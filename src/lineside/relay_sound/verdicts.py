"""Rules that every way of judging a relay shares."""

from lineside.finding import SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.clips import ClipSettings, Heard
from lineside.workflow.verdicts import Doubt, withdrawn

_ENOUGH_HZ = 16_000
# Among fewer clips than this, none can be told to be a stray.
FEW = 8


NO_CLICK = Doubt(
    "no_click",
    Message("No click was heard."),
    Message("Record it again from closer by. If the relay is silent, have it inspected."),
)
NOISE = Doubt(
    "unfamiliar",
    Message("This sounds like plain noise or a tone."),
    Message("Check that the right thing was recorded. If so, have it inspected."),
)
BORDERLINE = Doubt(
    "uncertain",
    Message("It lies at the edge of the healthy recordings."),
    Message("Record it again, and have it inspected if the doubt remains."),
)
NOT_COMPARABLE = Doubt(
    "not_comparable",
    Message(
        "It sounds too unlike the healthy recordings to tell a small fault from another room or "
        "recorder."
    ),
    Message(
        "Record it with the same recorder and from the same place as the healthy ones. "
        "If it was, have it inspected."
    ),
)
TOO_NOISY = Doubt(
    "too_noisy",
    Message("The background is too loud for a small fault to be heard."),
    Message("Record it again from closer by, or when the room is quieter."),
)


def odd_few(suspect: Array) -> Doubt:
    """Most clips sound healthy, and the `suspect` ones do not."""
    return Doubt(
        "intermittent",
        Message(
            "{count} of its {total} sounds are not like healthy ones.",
            count=int(suspect.sum()),
            total=len(suspect),
        ),
        Message("Listen to them. If they are the relay's own, have it inspected."),
    )


def doubted(found: Assessment, doubt: Doubt) -> Assessment:
    """`found` as ``unknown``, ranked among those to inspect."""
    return withdrawn(found, doubt, severity=max(found.severity or 0, SEVERITY_INSPECT))


def too_many(suspect: Array) -> bool:
    """Whether the suspect clips are more than a stray knock or two would explain.

    One is forgiven among eight or more, and one in fifty among many.
    """
    return bool(suspect.sum() > (max(1, len(suspect) // 50) if len(suspect) >= FEW else 0))


def with_rate_checked(found: Assessment, heard: Heard, settings: ClipSettings) -> Assessment:
    """A recording without most of the band that was learnt sounds dull, as some faults do."""
    needed_hz = min(settings.rate_hz or 0, _ENOUGH_HZ)
    if heard.sample_rate >= 0.9 * needed_hz:
        return found
    summary = Message(
        "At {rate:g} samples a second it lacks frequencies that the model listens to.",
        rate=heard.sample_rate,
    )
    advice = Message("Record it at {needed} samples a second or more.", needed=needed_hz)
    return doubted(found, Doubt("sample_rate_too_low", summary, advice))
