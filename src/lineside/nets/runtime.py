"""An exported network, run by OpenVINO without torch and without telemetry."""

import hashlib
import sys
import threading
from functools import cache
from typing import Any

from lineside.errors import UsageError
from lineside.nets.devices import CORES
from lineside.nets.network import Network
from lineside.nets.onnx_file import require_onnx
from lineside.recording import Array

# The last few compiled graphs, so that copies sent to a worker process are compiled there once.
_COMPILED: dict[tuple[bytes, bool], Any] = {}
_MOST_COMPILED = 4
_COMPILING = threading.Lock()


class ExportedNetwork(Network):
    """A `Network` that can only `predict`, from the bytes of an ONNX `graph`."""

    def __init__(self, graph: Array) -> None:
        require_onnx()
        import onnx
        from google.protobuf.message import DecodeError

        try:
            parsed = onnx.load_from_string(graph.tobytes())
        except DecodeError as error:
            raise ValueError("not ONNX") from error
        if _names_a_file(parsed):
            raise UsageError("Its network reads other files, so lineside did not write it.")
        self.graph = graph
        self.digest = hashlib.sha256(graph.data).digest()

    def use(self, device: str | None) -> None:
        if device not in (None, "auto", "cpu"):
            raise UsageError(f"--device {device}: an exported model runs on the CPU alone.")

    def state(self) -> dict[str, Any]:
        return {"onnx": self.graph}

    def _run(self, batch: tuple[Array, ...], coarse: bool) -> tuple[Array, ...]:
        with _COMPILING:
            if (key := (self.digest, coarse)) not in _COMPILED:
                if len(_COMPILED) == _MOST_COMPILED:
                    del _COMPILED[next(iter(_COMPILED))]
                _COMPILED[key] = self._compile(coarse)
            request = _COMPILED[key].create_infer_request()
        return request.infer(batch).to_tuple()

    def _compile(self, coarse: bool) -> Any:
        core = _core()
        settings: dict[str, Any] = {} if coarse else {"INFERENCE_PRECISION_HINT": "f32"}
        settings |= {"INFERENCE_NUM_THREADS": CORES.get() or 0, "ENABLE_CPU_PINNING": False}
        return core.compile_model(core.read_model(self.graph.tobytes()), "CPU", settings)


@cache
def _core() -> Any:
    # OpenVINO's model converter reports each import to Intel. It is optional, so keep it out.
    modules: dict[str, Any] = sys.modules
    blocked = modules.setdefault("openvino.tools.ovc", None) is None
    try:
        import openvino
    finally:
        if blocked:
            del modules["openvino.tools.ovc"]
    return openvino.Core()


def _names_a_file(message: Any) -> bool:
    """Whether a tensor anywhere in an ONNX message keeps its values outside it."""
    if message.DESCRIPTOR.name == "TensorProto":
        return bool(message.external_data or message.data_location)
    return any(
        _names_a_file(part)
        for field, value in message.ListFields()
        if field.message_type
        for part in ([value] if hasattr(value, "ListFields") else value)
    )
