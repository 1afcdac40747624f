"""Findings as bytes and back: compressed JSON and raw arrays, never pickle.

Stored findings outlive releases. So a tag or a field may be added, with a default, but one that is
renamed needs a migration.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any

import numpy as np

from lineside import evidence
from lineside.finding import Candidate, Finding
from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.table import Table

_KINDS: dict[str, Any] = {
    "finding": Finding,
    "measurement": evidence.Measurement,
    "curves": evidence.Curves,
    "series": evidence.Series,
    "mark": evidence.Mark,
    "image": evidence.Image,
    "schematic": evidence.Schematic,
    "part": evidence.Part,
    "sound": evidence.Sound,
    "table": Table,
}
_TAGS = {kind: tag for tag, kind in _KINDS.items()}


def pack(value: object) -> bytes:
    """Compress a finding, or evidence, with any arrays in it."""
    planes = bytearray()
    text = json.dumps(_plain(value, planes), separators=(",", ":"))
    return zlib.compress(text.encode() + b"\n" + planes, 1 if planes else 6)


def unpack(data: bytes) -> Any:
    """What `pack` was given, with tuples for lists."""
    text, _, planes = zlib.decompress(data).partition(b"\n")
    return _restored(json.loads(text), planes)


def split(finding: Finding) -> tuple[bytes, bytes | None]:
    """The finding without its plots and sounds, and all its evidence if it has any of those."""
    light = finding.without_bulk()
    has_bulk = any(a is not b for a, b in zip(light.evidence, finding.evidence, strict=True))
    return pack(light), pack(finding.evidence) if has_bulk else None


def joined(record: bytes, bulk: bytes | None) -> Finding:
    """The finding that `split` took apart. If its bulk is gone, it keeps its measurements."""
    finding: Finding = unpack(record)
    if bulk:
        return replace(finding, evidence=unpack(bulk))
    kept = [item for item in finding.evidence if item.without_bulk() is item]
    return replace(finding, evidence=tuple(kept))


def _plain(value: Any, planes: bytearray) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | int() | float() | str():
            return value
        case Message():
            return {"message": [value.template, _plain(value.params, planes)["map"]]}
        case Candidate():
            return {"candidate": [str(value.label), float(value.probability)]}
        case list() | tuple():
            return [_plain(item, planes) for item in value]
        case Mapping():
            return {"map": {str(name): _plain(item, planes) for name, item in value.items()}}
        case datetime():
            return {"time": value.isoformat()}
        case date():
            return {"date": value.isoformat()}
        case np.ndarray():
            return {"array": _set_aside(value, planes)}
    if type(value) not in _TAGS:
        return str(value)
    given = {field.name: _plain(getattr(value, field.name), planes) for field in fields(value)}
    return {_TAGS[type(value)]: given}


def _set_aside(array: Array, planes: bytearray) -> list[Any]:
    """Lay all the first bytes of the numbers together, then all the second: they shrink better."""
    little = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    start = len(planes)
    planes += little.view(np.uint8).reshape(-1, little.itemsize).T.tobytes()
    return [little.dtype.str, array.shape, start, len(planes)]


def _restored(value: Any, planes: bytes) -> Any:
    if isinstance(value, list):
        return tuple(_restored(item, planes) for item in value)
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    match tag:
        case "message":
            return Message(content[0], **_restored({"map": content[1]}, planes))
        case "candidate":
            return Candidate(*content)
        case "time":
            return datetime.fromisoformat(content)
        case "date":
            return date.fromisoformat(content)
        case "array":
            kind, shape, start, end = np.dtype(content[0]), *content[1:]
            laid = np.frombuffer(planes[start:end], np.uint8).reshape(kind.itemsize, -1)
            return np.frombuffer(laid.T.tobytes(), kind).reshape(shape)
    given = {name: _restored(item, planes) for name, item in content.items()}
    return given if tag == "map" else _KINDS[tag](**given)
