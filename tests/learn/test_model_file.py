import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from lineside.errors import UsageError
from lineside.learn.model_file import read_model_file, write_model_file

CONTENT = {
    "name": "外圈",
    "state": {"weights": np.arange(6.0).reshape(2, 3).T, "more": [np.array(3), np.float32(0.5)]},
    "mask": np.array([True, False]),
}


@pytest.fixture
def path(tmp_path):
    write_model_file(tmp_path / "模型.model", CONTENT)
    return tmp_path / "模型.model"


def rewrite(path, **changes):
    with safe_open(path, framework="numpy") as file:
        header = json.loads(file.metadata()["lineside"])
    target = path.with_name("changed.model")
    save_file(load_file(path), target, {"lineside": json.dumps(header | changes)})
    return target


def test_a_tree_reads_back_and_is_always_the_same_bytes(path):
    np.testing.assert_equal(read_model_file(path), CONTENT)
    write_model_file(path.with_name("again"), read_model_file(path))
    assert path.with_name("again").read_bytes() == path.read_bytes()
    np.testing.assert_equal(read_model_file(rewrite(path)), CONTENT)


def test_every_truncation_and_every_changed_byte_is_refused(path):
    whole = path.read_bytes()
    damaged = [whole[:length] for length in range(len(whole))] + [whole + b"\0"]
    for bit in 1, 128:
        damaged += [whole[:i] + bytes([b ^ bit]) + whole[i + 1 :] for i, b in enumerate(whole)]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(UsageError, match=r"模型\.model (is truncated|was altered)"):
            read_model_file(path)


def test_altered_metadata_is_refused(path):
    with pytest.raises(UsageError, match="checksum does not match"):
        read_model_file(rewrite(path, name="inner"))


def test_a_newer_format_asks_for_an_upgrade(path):
    with pytest.raises(UsageError, match=r"format 2, newer .* Upgrade lineside"):
        read_model_file(rewrite(path, format_version=2))


def test_other_kinds_of_file_are_refused(tmp_path):
    save_file({"weights": np.ones(3)}, tmp_path / "foreign")
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": [1, 2, 3]}))
    for name in "foreign", "pickled":
        with pytest.raises(UsageError, match="not a lineside model file"):
            read_model_file(tmp_path / name)
    with pytest.raises(UsageError, match="no model file absent"):
        read_model_file(tmp_path / "absent")


def test_objects_cannot_be_stored_and_leave_the_old_file_as_it_was(path):
    with pytest.raises(TypeError, match="JSON values and numeric arrays"):
        write_model_file(path, {"labels": np.array([object()])})
    assert list(path.parent.iterdir()) == [path]
    assert read_model_file(path)["name"] == "外圈"
