"""What every reader shares: limits, refusals, and bytes turned into text."""

import os.path
import re
import threading
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path

from lineside.errors import InputError, naming
from lineside.message import Message

MAX_CHANNELS = 4096
MAX_LOADED_BYTES = 2**31
MAX_TEXT_BYTES = 2**29
MAX_CELLS = 2**27
MAX_DEPTH = 32

_COMMON_HANZI = re.compile(rb"[\xb0-\xd7][\xa1-\xfe]")
_root: ContextVar[Path | None] = ContextVar("root", default=None)


@contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    """Inside, and in this thread alone, no file outside `folder` seems to exist."""
    token = _root.set(folder.resolve())
    try:
        yield
    finally:
        _root.reset(token)


class _Quiet:
    """Ignores warnings while any thread is inside: their filters belong to the whole process."""

    def __init__(self) -> None:
        self._turn, self._inside, self._ignoring = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._turn:
            if not self._inside:
                self._ignoring.enter_context(warnings.catch_warnings(action="ignore"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._inside -= 1
            if not self._inside:
                self._ignoring.close()


_QUIET = _Quiet()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong inside into an `InputError` that names the file, not its folder."""
    with _QUIET, naming(path.name):
        try:
            if not _within_reach(path):
                raise not_found()
            yield
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError) as error:
            raise not_found() from error
        except MemoryError as error:
            message = Message("The file does not fit in memory. Split it into shorter ones.")
            raise InputError("too_large", message) from error
        except ImportError:
            raise
        except Exception as error:  # Libraries raise every kind of error on a damaged file.
            cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
            for spelling in (path.absolute(), path):
                cause = cause.replace(repr(str(spelling))[1:-1], path.name)
                cause = cause.replace(str(spelling), path.name)
            raise unreadable(cause.splitlines()[0][:200].rstrip(". ")) from error


def check_file(path: Path, *, max_bytes: float = float("inf")) -> None:
    """Refuse what is missing, not a file, empty or larger than `max_bytes`."""
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("unreadable", Message("This is not a file. Name a file in its place."))
    if size == 0:
        raise empty()
    check_size(size, max_bytes)


def check_size(n_bytes: float, max_bytes: float = MAX_LOADED_BYTES) -> None:
    """Refuse to hold more than `max_bytes` in memory."""
    if n_bytes > max_bytes:
        message = Message(
            "The file holds {size:.0f} MB, and the limit for its kind is {limit:.0f} MB. "
            "Split it into smaller files.",
            size=n_bytes / 2**20,
            limit=max_bytes / 2**20,
        )
        raise InputError("too_large", message)


def check_channels(n_channels: int) -> None:
    """Refuse more than `MAX_CHANNELS` channels."""
    if n_channels > MAX_CHANNELS:
        message = Message(
            "The file holds {count} channels, and the limit is {limit}. Export fewer.",
            count=n_channels,
            limit=MAX_CHANNELS,
        )
        raise InputError("too_large", message)


def check_cells(n_rows: int, n_columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table whose rectangle has more than `max_cells`: empty cells take memory too."""
    if n_rows * n_columns > max_cells:
        message = Message(
            "The table spans {rows} rows and {columns} columns, and the limit is {limit} cells. "
            "Split it, or delete stray cells far from the rest.",
            rows=n_rows,
            columns=n_columns,
            limit=max_cells,
        )
        raise InputError("too_large", message)


def exists(path: Path) -> bool:
    """Whether anything is at `path`. Unlike `Path.exists`, it never raises on a strange name."""
    return _within_reach(path) and os.path.exists(path)  # noqa: PTH110


def is_folder(path: Path) -> bool:
    """Whether `path` is a folder, without raising."""
    return _within_reach(path) and os.path.isdir(path)  # noqa: PTH112


def _within_reach(path: Path) -> bool:
    # By name alone: on Windows, resolving a network path would already contact its host.
    root = _root.get()
    return root is None or Path(os.path.abspath(path)).is_relative_to(root)  # noqa: PTH100


def companion(path: Path, suffix: str) -> Path | None:
    """The file beside `path` that has the same stem and `suffix`, in either letter case."""
    others = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper(), suffix.title()))
    return next((other for other in others if exists(other)), None)


def configuration_of(path: Path) -> Path | None:
    """The .cfg file that stands for `path`, if that is the .dat half of a COMTRADE record."""
    return companion(path, ".cfg") if path.suffix.lower() == ".dat" else None


def not_found(source: str | None = None) -> InputError:
    """The error for a path at which nothing is."""
    message = Message("There is no such file. Check its name and folder.")
    return InputError("not_found", message, source)


def empty() -> InputError:
    """The error for a file with nothing in it."""
    return InputError("empty", Message("The file holds no data. Record or export it again."))


def truncated() -> InputError:
    """The error for a file that stops before its own structure says it should."""
    message = Message("The file is cut short: its end is missing. Copy or export it again.")
    return InputError("truncated", message)


def too_deep() -> InputError:
    """The error for more than `MAX_DEPTH` levels of nesting."""
    return unreadable(Message("it is nested more than {depth} deep", depth=MAX_DEPTH))


def unreadable(cause: str | Message) -> InputError:
    """The error for a file that is damaged or not what its suffix says."""
    message = Message(
        "The file cannot be read ({cause}). Check that it is complete and of the type that its "
        "name says, or export it again.",
        cause=cause,
    )
    return InputError("unreadable", message)


def read_text(path: str | PathLike[str]) -> str:
    """Read a text file in whichever encoding it was saved.

    Returns
    -------
    str
        The text, without a byte-order mark and with every line ending in ``\\n``.
    """
    path = Path(path)
    with reading(path):
        check_size(path.stat().st_size, MAX_TEXT_BYTES)
        return decode(path.read_bytes())


def decode(raw: bytes) -> str:
    """Turn bytes into text, as `read_text` does."""
    from charset_normalizer import from_bytes

    matches = from_bytes(raw, cp_isolation=_encodings(raw), threshold=1)
    best = next((one for one in matches if one.encoding == "utf_8"), matches.best())
    if best is None:
        raise unreadable(Message("it is not text"))
    text = str(best).lstrip("\ufeff").rstrip("\x1a")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encodings(raw: bytes) -> list[str]:
    """The encodings to offer: given all, the library misjudges a lone ``µs`` or ``轴承``."""
    if raw.startswith((b"\xff\xfe", b"\xfe\xff")) or raw[:4096].count(0) > len(raw[:4096]) / 8:
        return ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
    raw = raw.removeprefix(BOM_UTF8)
    pairs = [] if raw.isascii() else re.findall(rb"[\x80-\xff][\x80-\xff]", raw[: 2**24])
    if sum(bool(_COMMON_HANZI.match(pair)) for pair in pairs) > len(pairs) / 2:
        return ["utf_8", "gb18030"]
    return ["ascii", "utf_8", "cp1252", *(["gb18030", "cp1251"] if pairs else [])]
