"""Choosing channels by name, number or pattern."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from lineside.errors import InputError
from lineside.message import Message

Choice: TypeAlias = str | int | Sequence[str | int] | None

_LISTED = 24


def choose(names: Sequence[str], channel: Choice) -> list[int]:
    """The indices of the channels that `channel` means; all of them for None."""
    if channel is None:
        return list(range(len(names)))
    wanted = (
        channel if isinstance(channel, Sequence) and not isinstance(channel, str) else [channel]
    )
    return [index for one in wanted or [""] for index in _matches(names, one)]


def listing(names: Sequence[str], indices: Sequence[int]) -> str:
    """Channels as a message lists them, with the numbers that choose them."""
    shown = [f"{index + 1} '{names[index]}'" for index in indices[:_LISTED]]
    return ", ".join(shown) + (", ..." if len(indices) > _LISTED else "")


def _matches(names: Sequence[str], wanted: str | int) -> list[int]:
    text = str(wanted).strip()
    folded = text.casefold()
    lower = [name.casefold() for name in names]
    found: list[int] = []
    if isinstance(wanted, str):
        found = [i for i, name in enumerate(names) if name == text]
        found = found or [i for i, name in enumerate(lower) if name == folded]
    if not found and text.lstrip("-").isdecimal():
        found = [int(text) - 1] if 1 <= int(text) <= len(names) else []
    elif not found and ("*" in text or "?" in text):
        pattern = folded.replace("[", "[[]")
        found = [i for i, name in enumerate(lower) if fnmatchcase(name, pattern)]
    elif not found and text:
        found = [i for i, name in enumerate(lower) if folded in name]
        if len(found) > 1:
            message = Message(
                "'{wanted}' fits several channels. Choose one with --channel: {choices}.",
                wanted=text,
                choices=listing(names, found),
            )
            raise InputError("several_signals", message)
    if not found:
        message = Message(
            "There is no channel '{wanted}'. Choose one with --channel: {choices}.",
            wanted=text,
            choices=listing(names, range(len(names))),
        )
        raise InputError("no_such_channel", message)
    return found
