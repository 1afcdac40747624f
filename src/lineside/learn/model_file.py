"""A tree of JSON values and arrays as one safetensors file, with a format version and a checksum.

Reading one runs no code and imports nothing that it names.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from lineside.errors import UsageError
from lineside.io.output import writing
from lineside.recording import Array

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2**31

_KEY = "lineside"
_ARRAY = "$array"


def write_model_file(path: Path, content: Mapping[str, Any]) -> None:
    """Write `content` whole or not at all. The same content always gives the same bytes."""
    arrays: dict[str, Array] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"A model file holds JSON values and numeric arrays, not {value!r}.")
        name = str(len(arrays))
        arrays[name] = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
        return {_ARRAY: name}

    tree = {"format_version": FORMAT_VERSION, **content}
    header = json.loads(json.dumps(tree, default=set_aside, allow_nan=False))
    header["checksum"] = _checksum(header, arrays)
    with writing(path) as draft:
        draft.write_bytes(save(arrays, {_KEY: json.dumps(header)}))


def read_model_file(path: Path) -> dict[str, Any]:
    """Read back what `write_model_file` was given; tuples have become lists.

    Raises
    ------
    UsageError
        If the file is missing, of another kind or a newer format, cut short or altered.
    """
    if not path.is_file():
        raise UsageError(f"There is no model file {path.name}. `train --out` writes one.")
    check_model_size(path)
    remedy = "Copy it again from where it came, or train a new one."
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata[_KEY])
            if (version := header["format_version"]) > FORMAT_VERSION:
                raise UsageError(
                    f"{path.name} has model format {version}, newer than the format "
                    f"{FORMAT_VERSION} that this lineside reads. Upgrade lineside."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        checksum = header.pop("checksum")
    except (SafetensorError, LookupError, ValueError, TypeError, RecursionError):
        raise UsageError(
            f"{path.name} is truncated or damaged, or is not a lineside model file. {remedy}"
        ) from None
    if len(metadata) > 1 or checksum != _checksum(header, arrays):
        raise UsageError(
            f"{path.name} was altered or damaged after it was written: "
            f"its checksum does not match. {remedy}"
        )
    del header["format_version"]
    return json.loads(
        json.dumps(header), object_hook=lambda node: arrays.get(node.get(_ARRAY), node)
    )


def check_model_size(path: Path) -> None:
    """Refuse, before it is loaded, a file that is larger than any model."""
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise UsageError(
            f"{path.name} is over {MAX_MODEL_BYTES >> 30} GB, which no model is. "
            "Name a file that `train --out` wrote."
        )


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
