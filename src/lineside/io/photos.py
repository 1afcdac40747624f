"""Photos as cameras and phones save them, read upright and no larger than they are needed."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lineside.errors import InputError
from lineside.io.files import check_file, reading, truncated
from lineside.io.output import writing
from lineside.message import Message
from lineside.recording import Array

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".avif", ".heic", ".heif"}
)
"""The suffixes of photos, in lower case."""

MAX_PIXELS = 160_000_000

# Pillow opens many more, some through other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF")
_SIMULATED = b"Simulated by lineside"


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture without its metadata.

    Attributes
    ----------
    pixels
        Upright RGB, ``uint8`` of shape ``(rows, columns, 3)``.
    simulated
        Whether a simulator drew it.
    """

    pixels: Array
    simulated: bool = False


def is_photo(path: Path) -> bool:
    """Whether the file's name says that it is a photo."""
    return path.suffix.lower() in SUFFIXES


def read_photo(path: str | PathLike[str], *, longest: int | None = None) -> Photo:
    """Read a photo, turned as its EXIF orientation says.

    Grey becomes RGB, and what is transparent becomes white. Grey of over 8 bits, as thermal cameras
    write it, is stretched from its darkest value to its brightest.

    Parameters
    ----------
    longest
        Shrink it to at most this many pixels on its longer side. A JPEG is then decoded at a
        fraction of its size, which is several times quicker.

    Raises
    ------
    InputError
        If the file cannot be read, or has more than `MAX_PIXELS`.
    """
    from PIL.Image import Resampling

    with _opened(Path(path)) as image:
        simulated = image.info.get("comment") == _SIMULATED
        if longest and (scale := longest / max(image.size)) < 1:
            image.draft(None, (math.ceil(scale * image.width), math.ceil(scale * image.height)))
        image.load()
        small = _eight_bits(image)
        if longest:
            small.thumbnail((longest, longest), Resampling.BICUBIC)
        return Photo(np.asarray(_on_white(_upright(small, image))), simulated)


def describe_photo(path: str | PathLike[str]) -> dict[str, Any]:
    """Say what is read from a photo, under the keys that `describe` gives a recording.

    ``n_samples`` counts pixels and ``rms`` is on a scale of 0 to 255. ``width`` and ``height`` are
    those of the upright picture.
    """
    photo = read_photo(path)
    height, width, _ = photo.pixels.shape
    squares = np.einsum("ijk,ijk->k", photo.pixels, photo.pixels, dtype=float)
    return {
        "format": f"photo, {width} x {height}",
        "channels": ["R", "G", "B"],
        "units": [""] * 3,
        "sample_rate": None,
        "n_samples": width * height,
        "seconds": None,
        "rms": np.sqrt(squares / (width * height)).tolist(),
        "width": width,
        "height": height,
        "simulated": photo.simulated,
        "warnings": [],
    }


def write_photo(path: Path, photo: Photo) -> None:
    """Write a JPEG. A simulated photo is tagged inside the file, and reads back as simulated."""
    from PIL.Image import fromarray

    with writing(path) as draft:
        comment = _SIMULATED if photo.simulated else b""
        fromarray(photo.pixels).save(draft, "JPEG", quality=90, comment=comment)


def resized(pixels: Array, rows: int, columns: int) -> Array:
    """RGB ``uint8`` pixels, or a ``float32`` map, at another size."""
    from PIL.Image import Resampling, fromarray

    return np.array(fromarray(pixels).resize((columns, rows), Resampling.BICUBIC))


@contextmanager
def _opened(path: Path) -> Iterator["Image"]:
    from PIL import Image, UnidentifiedImageError

    too_large = Message(
        "The photo has over {limit} megapixels. Save a smaller copy.", limit=MAX_PIXELS // 10**6
    )
    with reading(path):
        check_file(path)
        try:
            with Image.open(path, formats=_formats()) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise InputError("too_large", too_large)
                yield image
        except Image.DecompressionBombError:
            raise InputError("too_large", too_large) from None
        except UnidentifiedImageError:
            message = Message(
                "It is damaged, or no kind of photo that is read. Open it in a viewer, and export "
                "it as JPEG or PNG."
            )
            raise InputError("unreadable", message) from None
        except OSError as error:
            if "truncated" in str(error).lower():
                raise truncated() from None
            raise


@cache
def _formats() -> tuple[str, ...]:
    """Whatever the suffix: phones and chat programs leave HEIC in files named .jpg."""
    from pi_heif import register_heif_opener

    register_heif_opener()
    return (*_FORMATS, "HEIF")


def _eight_bits(image: "Image") -> "Image":
    """The image as L, RGB or RGBA, the modes that shrink smoothly."""
    from PIL.Image import fromarray

    if image.mode.startswith(("I", "F")):
        values = np.array(image, np.float32)
        finite = np.isfinite(values)
        values -= values.min(where=finite, initial=np.inf)
        values[~finite] = 0
        values *= 255 / (values.max() or 1)
        return fromarray(values.round(out=values).astype(np.uint8))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _upright(small: "Image", original: "Image") -> "Image":
    """Turn by the orientation alone: Pillow would fail on any other tag that a camera got wrong."""
    from PIL import ExifTags, ImageOps

    try:
        orientation = original.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # Viewers show such a photo as it is stored.
        return small
    if orientation in (None, 1):
        return small
    bare = small.copy()
    bare.info = {}
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(bare)


def _on_white(image: "Image") -> "Image":
    from PIL.Image import alpha_composite, new

    if image.mode == "RGBA":
        image = alpha_composite(new("RGBA", image.size, "white"), image)
    return image if image.mode == "RGB" else image.convert("RGB")
