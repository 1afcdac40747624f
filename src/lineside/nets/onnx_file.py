"""A model as one ONNX file, which any ONNX runtime can run and lineside reads as a model.

The file's graph is the method's largest network. Its metadata holds an ordinary model file with
all the rest, smaller networks included, and with the graph's checksum.
"""

import hashlib
import logging
import warnings
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from lineside.errors import UsageError
from lineside.extras import require_extra
from lineside.io.output import writing
from lineside.learn.model_file import check_model_size, read_model_file, write_model_file
from lineside.nets.network import Network, NetworkState

_KEY = "lineside"


def require_onnx() -> None:
    """Say how to install what runs an exported model if it is missing."""
    require_extra("field", "An exported model", "onnx", "openvino")


class _Exported(dict[str, Any]):
    """The state of a network that has been turned into ONNX."""


def in_onnx(content: Mapping[str, Any], *, int8: bool = False) -> dict[str, Any]:
    """A model file's `content` with each network turned into ONNX, and with `int8` quantised."""
    if not _all_of(NetworkState, content):
        raise UsageError(
            f"This model of the method {content['method']} holds no torch network to export. "
            "It diagnoses without torch as it is."
        )
    require_extra("deep", "Exporting", "onnx", "onnxscript")
    from lineside.nets.int8 import in_int8

    def exported(state: NetworkState) -> _Exported:
        graph = _graph(state.network)
        return _Exported(onnx=np.frombuffer(in_int8(graph) if int8 else graph, np.uint8))

    return _replaced(content, NetworkState, exported)


def write_onnx_model(path: Path, content: Mapping[str, Any]) -> None:
    """Write what `in_onnx` gave."""
    import onnx

    largest = max(_all_of(_Exported, content), key=lambda state: len(state["onnx"]))
    graph = largest["onnx"].tobytes()
    checksum = {"onnx_sha256": hashlib.sha256(graph).hexdigest()}
    others = _replaced(content, _Exported, lambda one: checksum if one is largest else dict(one))
    with TemporaryDirectory() as folder:
        rest = Path(folder, "rest")
        write_model_file(rest, others | {"bytes": len(graph)})
        note = onnx.ModelProto(
            metadata_props=[{"key": _KEY, "value": b64encode(rest.read_bytes())}]
        )
    with writing(path) as draft:
        # Protocol buffers that follow each other read as one, so the graph's bytes stay in front.
        draft.write_bytes(graph + note.SerializeToString())


def read_onnx_model(path: Path) -> dict[str, Any]:
    """The content that `write_onnx_model` wrote, in the form of `read_model_file`."""
    if not path.is_file():
        raise UsageError(f"There is no model file {path.name}. `lineside export` writes one.")
    check_model_size(path)
    require_onnx()
    import onnx
    from google.protobuf.message import DecodeError

    data = path.read_bytes()
    try:
        notes = {note.key: note.value for note in onnx.load_from_string(data).metadata_props}
        with TemporaryDirectory() as folder:
            rest = Path(folder, path.name)
            rest.write_bytes(b64decode(notes[_KEY]))
            content = read_model_file(rest)
        graph = memoryview(data)[: content.pop("bytes")]
    except (DecodeError, KeyError, ValueError, TypeError):
        raise UsageError(
            f"{path.name} is truncated or damaged, or was not written by `lineside export`."
        ) from None

    def completed(node: dict[str, Any]) -> dict[str, Any]:
        if "onnx_sha256" not in node:
            return {key: _replaced(value, dict, completed) for key, value in node.items()}
        if node["onnx_sha256"] != hashlib.sha256(graph).hexdigest():
            raise UsageError(
                f"{path.name} was altered or damaged after it was written: "
                "its checksum does not match. Export the model again."
            )
        return {"onnx": np.frombuffer(graph, np.uint8)}

    return completed(content)


def _replaced(tree: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A copy of `tree` in which `change` has been applied to each outermost node of a `kind`."""
    if isinstance(tree, kind):
        return change(tree)
    if isinstance(tree, dict):
        return {key: _replaced(value, kind, change) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_replaced(value, kind, change) for value in tree]
    return tree


def _all_of(kind: type, tree: Any) -> list[Any]:
    found: list[Any] = []
    _replaced(tree, kind, found.append)
    return found


def _graph(network: Network) -> bytes:
    """The network in ONNX, for batches of any size."""
    import onnx_ir.passes.common as passes
    import torch

    # Two rows, as the exporter takes a size of one to be fixed.
    example = tuple(torch.tensor(row.repeat(2, 0)) for row in network.example)
    batches = torch.export.ShapesCollection()
    for tensor in example:
        batches[tensor] = {0: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        # Traced on the CPU, the graph is the same whatever the network was trained on.
        module = network.placed().eval()
        module = module if network.device.type == "cpu" else deepcopy(module).cpu()
        shapes = batches.dynamic_shapes(module, example)
        program = torch.onnx.export(module, example, dynamic_shapes=shapes, verbose=False)
    # The exporter notes the source line, with its absolute path, of every node.
    passes.ClearMetadataAndDocStringPass()(program.model)
    return program.model_proto.SerializeToString()
