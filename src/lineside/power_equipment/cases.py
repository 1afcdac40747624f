"""What gets one finding: a photo, a sound, or one of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lineside.asset import Case
from lineside.errors import InputError, naming
from lineside.io import photos, recordings
from lineside.io.listening import read_sound
from lineside.message import Message
from lineside.power_equipment.options import PowerEquipmentOptions
from lineside.recording import Array, Recording

PHOTO_SIDE = 512
SHORTEST_S = 0.5

_FEWEST_PIXELS = 16
_LEAST_CONTRAST = 1.5


@dataclass(frozen=True, eq=False)
class Pair:
    """What was seen and heard of one unit at one time. One of the two may be None.

    Attributes
    ----------
    photo
        Upright RGB, ``uint8`` of shape ``(rows, columns, 3)``, at most `PHOTO_SIDE` a side.
    sound
        Shape ``(n_samples,)``, at least `SHORTEST_S` long.
    sample_rate
        The sound's own, in Hz.
    """

    photo: Array | None = None
    sound: Array | None = None
    sample_rate: float | None = None


def cases(case: Case) -> Iterator[Case]:
    """Read an input and its partner. If one of two is unusable, the other stands with a warning."""
    options: PowerEquipmentOptions = case.options
    pair, simulated, warnings = Pair(), case.simulated, list(case.warnings)
    errors: list[InputError] = []
    for data in dict.fromkeys([case.data, *options.companions()]):
        try:
            with naming(data.name if isinstance(data, Path) else data.source):
                if isinstance(data, Path) and _is_photo(data, options) and pair.photo is None:
                    photo = _photo(data)
                    pair, simulated = (
                        replace(pair, photo=photo.pixels),
                        simulated or photo.simulated,
                    )
                elif not _is_photo(data, options) and pair.sound is None:
                    sound = _sound(data, options)
                    pair = Pair(pair.photo, sound.samples[0], sound.sample_rate)
                    simulated = simulated or sound.simulated
                    warnings += sound.warnings
                else:
                    message = Message("One finding takes one photo and one sound, and no more.")
                    raise InputError("bad_row", message)
        except InputError as error:
            errors.append(error)
    if pair.photo is None and pair.sound is None:
        raise errors[0]
    warnings += [
        Message("{file} was not used. {cause}", file=error.source, cause=error.message)
        for error in errors
    ]
    yield replace(case, data=pair, simulated=simulated, warnings=tuple(warnings))


def pair_of(case: Case) -> Pair:
    """The data of a case that `cases` gave."""
    assert isinstance(case.data, Pair)
    return case.data


def _is_photo(data: Path | Recording, options: PowerEquipmentOptions) -> bool:
    """By its suffix where that is known, and otherwise by its column."""
    if not isinstance(data, Path) or data.suffix.lower() in recordings.SUFFIXES:
        return False
    return photos.is_photo(data) or data != options.sound


def _photo(path: Path) -> photos.Photo:
    try:
        photo = photos.read_photo(path, longest=PHOTO_SIDE)
    except InputError as error:
        if photos.is_photo(path) or error.reason == "not_found":
            raise
        message = Message(
            "Files of type '{suffix}' are not read. Save a photo as JPEG or PNG, a sound as WAV.",
            suffix=path.suffix,
        )
        raise InputError("unsupported_format", message) from None
    if min(photo.pixels.shape[:2]) < _FEWEST_PIXELS:
        message = Message("The photo is too small or too narrow to show anything. Take it again.")
        raise InputError("too_small", message)
    if all(photo.pixels[::3, ::3, colour].std() < _LEAST_CONTRAST for colour in range(3)):
        message = Message("The photo is blank. Uncover the lens, or take it in better light.")
        raise InputError("blank", message)
    return photo


def _sound(data: Path | Recording, options: PowerEquipmentOptions) -> Recording:
    sound = read_sound(data, channel=options.channel, sample_rate=options.sample_rate)
    assert sound.sample_rate is not None
    if sound.n_samples < SHORTEST_S * sound.sample_rate:
        message = Message("It is shorter than half a second. Record two seconds or more.")
        raise InputError("too_short", message)
    return sound
