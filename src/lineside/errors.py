"""The exceptions that lineside raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager

from lineside.message import Message


class LinesideError(Exception):
    """The root of lineside's exceptions. Raised as itself, the run failed (exit status 3)."""


class UsageError(LinesideError):
    """The call is wrong, whatever the inputs hold (exit status 2)."""


class InputError(LinesideError):
    """One input cannot be used. In a batch it becomes a `cannot_assess` finding.

    Parameters
    ----------
    reason
        A stable code, such as ``"no_sample_rate"``.
    message
        The cause and the remedy.
    source
        The file's name. `naming` fills it in for code that does not know it.
    """

    def __init__(self, reason: str, message: Message, source: str | None = None) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: {self.message}" if self.source else str(self.message)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Name `source` in any `InputError` raised inside that names no file yet."""
    try:
        yield
    except InputError as error:
        error.source = error.source or source
        raise
