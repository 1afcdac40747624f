"""Findings and evidence as bytes and back: compressed JSON and raw arrays, never pickle.

Stored findings outlive releases. So a tag or a field may be added, with a default, but one that is
renamed needs a migration.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import replace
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
_PLAIN = {type(None), bool, int, float, str}


def pack(value: object) -> bytes:
    """Compress a finding, or evidence, with any arrays in it."""
    planes = bytearray()
    text = json.dumps(_plain(value, planes), separators=(",", ":"), check_circular=False)
    # Sound and pictures repeat little but runs of one byte, which are found three times as fast.
    strategy = zlib.Z_RLE if len(planes) > 10 * len(text) else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(1 if planes else 6, strategy=strategy)
    return packer.compress(text.encode() + b"\n" + planes) + packer.flush()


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
    if type(value) in _PLAIN:
        return value
    if tag := _TAGS.get(type(value)):
        return {tag: _each(vars(value), planes)}
    match value:
        case Message():
            return {"message": [value.template, _each(value.params, planes)]}
        case Candidate():
            return {"candidate": [str(value.label), float(value.probability)]}
        case list() | tuple() | evidence.Deferred():
            return [_plain(item, planes) for item in value]
        case np.generic():
            return _plain(value.item(), planes)
        case np.ndarray():
            return {"array": _set_aside(value, planes)}
        case Mapping():
            return {"map": _each(value, planes)}
        case datetime():
            return {"time": value.isoformat()}
        case date():
            return {"date": value.isoformat()}
    return str(value)


def _each(values: Mapping[str, Any], planes: bytearray) -> dict[str, Any]:
    return {k: v if type(v) in _PLAIN else _plain(v, planes) for k, v in values.items()}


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
            code, shape, start, end = content
            kind = np.dtype(code)
            laid = np.frombuffer(planes[start:end], np.uint8).reshape(kind.itemsize, -1)
            return np.frombuffer(laid.T.tobytes(), kind).reshape(shape)
    given = {name: _restored(item, planes) for name, item in content.items()}
    return given if tag == "map" else _KINDS[tag](**given)
