import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from torch import nn

from lineside import relay_life
from lineside.errors import UsageError
from lineside.nets import Network
from lineside.nets.onnx_file import in_onnx, read_onnx_model, write_onnx_model

RNG = np.random.default_rng(0)
SEQUENCES, EXTRAS = RNG.normal(size=(5, 6, 3)).astype("f4"), RNG.normal(size=(5, 2)).astype("f4")


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cells = nn.LSTM(3, 4, batch_first=True, bidirectional=True)
        self.head = nn.Linear(10, 2)

    def forward(self, sequences, extras):
        states = self.cells(sequences)[0].mean(1)
        return self.head(torch.cat([states, extras], 1)), states


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    large, small = Network(Recurrent), Network(lambda: nn.Linear(2, 1))
    expected = large.predict((SEQUENCES, EXTRAS)), small.predict(EXTRAS)
    state = {"small": [small.state()], "large": large.state(), "scale": np.arange(3)}
    write_onnx_model(path, in_onnx({"method": "paper", "state": state}))
    return path, expected


def test_each_network_predicts_as_before_in_batches_of_any_size(exported):
    path, (large, small) = exported
    state = read_onnx_model(path)["state"]
    found = Network.restore(state["large"], None).predict((SEQUENCES, EXTRAS), batch_size=4)
    for ours, theirs in zip(found, large, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
    assert Network.restore(state["small"][0], None).predict(EXTRAS) == pytest.approx(
        small, abs=1e-5
    )
    assert state["scale"].tolist() == [0, 1, 2]


def test_the_file_is_plain_onnx_and_names_no_path(exported):
    path, (large, _) = exported
    onnx.checker.check_model(path)
    found = ReferenceEvaluator(str(path)).run(None, {"sequences": SEQUENCES, "extras": EXTRAS})
    assert found[0] == pytest.approx(large[0], abs=1e-5)
    assert b".py" not in path.read_bytes()


def test_running_it_imports_neither_torch_nor_telemetry(exported):
    script = """
import pathlib, sys, numpy
from lineside.nets import Network
from lineside.nets.onnx_file import read_onnx_model
state = read_onnx_model(pathlib.Path(sys.argv[1]))["state"]["small"][0]
Network.restore(state, None).predict(numpy.ones((1, 2)))
print([name for name in sys.modules if name == "torch" or "telemetry" in name])
"""
    run = subprocess.run(
        [sys.executable, "-c", script, exported[0]], capture_output=True, text=True
    )
    assert run.stdout.strip() == "[]", run.stderr


def test_eight_bits_quarter_the_file_and_move_each_weight_by_half_a_step_at_most():
    network = Network(lambda: nn.Linear(200, 100, bias=False))
    with torch.no_grad():
        network.module.weight *= torch.logspace(-3, 3, 100)[:, None]
        network.module.weight[0] = 0
    exact = network.predict(np.eye(200))
    state = in_onnx({"state": network.state()}, int8=True)["state"]
    assert len(state["onnx"]) < 0.28 * exact.nbytes
    onnx.checker.check_model(graph := onnx.load_from_string(state["onnx"].tobytes()))
    (plain,) = ReferenceEvaluator(graph).run(None, {"input": np.eye(200, dtype="f4")})
    half_steps = np.abs(exact).max(axis=0) / 254
    for found in plain, Network.restore(state, None).predict(np.eye(200)):
        assert np.all(np.abs(found - exact) <= 1.01 * half_steps)
    assert not [name for name in sys.modules if name.startswith(("onnxruntime", "nncf"))]


def test_an_export_of_the_first_release_gives_the_findings_of_its_model():
    folder = Path(__file__).parents[1] / "stored" / "relay-life-paper-1"
    then = json.loads((folder / "expected.json").read_text("utf-8"))["findings"]
    now = relay_life.diagnose(folder / "manifest.csv", model=folder.with_suffix(".onnx"), jobs=1)
    assert [one.verdict for one in now] == [one["verdict"] for one in then]
    assert [one.remaining for one in now] == pytest.approx([f["remaining"] for f in then], 1e-3)


def test_a_damaged_file_is_refused(exported, tmp_path):
    data, path = exported[0].read_bytes(), tmp_path / "damaged.onnx"
    path.write_bytes(data[:-40])
    with pytest.raises(UsageError, match="truncated or damaged"):
        read_onnx_model(path)
    path.write_bytes(data.replace(b"pytorch", b"pyt0rch"))
    with pytest.raises(UsageError, match="checksum"):
        read_onnx_model(path)


def test_a_graph_with_weights_in_another_file_is_refused(exported, tmp_path):
    graph = onnx.load(exported[0])
    onnx.save(graph, tmp_path / "split.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(UsageError, match="reads other files"):
        Network.restore({"onnx": np.fromfile(tmp_path / "split.onnx", np.uint8)}, None)


def test_a_model_without_a_network_has_nothing_to_export():
    with pytest.raises(UsageError, match="holds no torch network"):
        in_onnx({"method": "vote", "state": {}})
