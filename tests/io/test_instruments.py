import struct

import numpy as np
import pytest
import scipy.io
from nptdms import ChannelObject, GroupObject, TdmsWriter

from lineside.errors import InputError
from lineside.io.recordings import describe, read_recording

X = np.random.default_rng(0).normal(size=2000)
T = np.arange(2000) / 500


def cells(*items):
    array = np.empty(len(items), dtype=object)
    array[:] = items
    return array


MAT = {
    "rate and speed": ({"DE_time": X, "RPM": 1797, "Fs": 500}, {"DE_time": 500}),
    "interval": ({"x": X[:, None], "dt": 0.002}, {"x": 500}),
    "rate as text": ({"x": X, "SampleRate": "0.5 kHz"}, {"x": 500}),
    "no rate": ({"time_series": X, "geometry": [9, 7.9, 39]}, {"time_series": None}),
    "rates that disagree": ({"x": X, "fs": 500, "dt": 0.5}, {"x": None}),
    "time vector": ({"t": T, "x": X}, {"x": 500}),
    "time in milliseconds": ({"time_ms": T * 1000, "x": X}, {"x": 500}),
    "time with a gap": ({"t": T + (T > 1), "x": X, "fs": 500}, {"x": None}),
    "time in a column": ({"m": np.c_[T, X]}, {"m[:,1]": 500}),
    "channels in rows": ({"m": np.c_[X, X].T, "sr": 500}, {"m[0,:]": 500, "m[1,:]": 500}),
    "shaft rate": ({"bearing": {"gs": X, "sr": 500, "rate": 25}}, {"bearing.gs": 500}),
    "rate in a header": ({"x": X, "info": {"sample_rate": 500}}, {"x": 500}),
    "a rate for each struct": (
        {"a": {"x": X, "fs": 500}, "b": {"x": X, "fs": 250}, "c": {"x": X}},
        {"a.x": 500, "b.x": 250, "c.x": None},
    ),
    "struct array": (
        {"s": np.array([(X, 500), (X[:900], 250)], dtype=[("v", object), ("fs", object)])},
        {"s.v[0]": 500, "s.v[1]": 250},
    ),
    "simulink": ({"out": {"time": T, "signals": {"values": X}}}, {"out.signals.values": 500}),
    "axis in a struct": ({"r": {"X": {"Data": T}, "Y": {"Data": X}}}, {"r.Y.Data": 500}),
    "cells": ({"c": cells(X, X[:900]), "fs": 500}, {"c[0]": 500, "c[1]": 500}),
    "beside its spectrum": ({"x": X, "f": T[:999], "p": X[:999], "fs": 500}, {"x": 500}),
}


@pytest.mark.parametrize("layout", MAT)
def test_mat_layouts(tmp_path, layout):
    variables, rates = MAT[layout]
    scipy.io.savemat(tmp_path / "a.mat", variables)
    found = describe(tmp_path / "a.mat")
    assert dict(zip(found["channels"], found["sample_rates"], strict=True)) == rates
    np.testing.assert_array_equal(read_recording(tmp_path / "a.mat", channel=1).samples, [X])


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"c": cells(X, X[:900])}, "differ in length or rate.*--channel"),
        ({"freq": T, "psd": X}, "spectrum"),
        ({"rpm": 600, "name": "rig"}, "no vector"),
    ],
)
def test_mat_refusals(tmp_path, variables, words):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    with pytest.raises(InputError, match=words):
        read_recording(tmp_path / "a.mat")


STAMPS = np.datetime64("2027-01-04") + np.arange(2000) * np.timedelta64(2000, "us")
LINEAR = {
    "NI_Number_Of_Scales": 1,
    "NI_Scale[0]_Scale_Type": "Linear",
    "NI_Scale[0]_Linear_Slope": 2.0,
    "NI_Scale[0]_Linear_Y_Intercept": 1.0,
    "wf_increment": 0.002,
}


@pytest.mark.parametrize(
    "objects",
    [
        [ChannelObject("g", "x", (X - 1) / 2, LINEAR)],
        [ChannelObject("g", "x", X, {"wf_increment": 2.0, "wf_xunit_string": "ms"})],
        [ChannelObject("g", "Time", T), ChannelObject("g", "x", X)],
        [ChannelObject("g", "when", STAMPS), ChannelObject("g", "x", X)],
        [GroupObject("g", {"Sample Rate": 500}), ChannelObject("g", "x", X)],
    ],
)
def test_tdms_scaling_and_time_bases(tmp_path, objects):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(objects)
    recording = read_recording(tmp_path / "a.tdms")
    np.testing.assert_allclose(recording.samples, [X], atol=1e-12)
    assert recording.sample_rate == pytest.approx(500)


def comtrade(folder, rates, revision=",1999"):
    stamp = "01/01/2027,08:00:00.000000"
    channel = "1,u,,,V,2,1,0,-99,99,1,1,S"
    lines = [
        f"rig,1{revision}",
        "1,1A,0D",
        channel,
        "50",
        len(rates),
        *rates,
        stamp,
        stamp,
        "ASCII",
    ]
    (folder / "A.CFG").write_text("\n".join(map(str, lines)))
    (folder / "A.DAT").write_text("1,0,5\n2,1,99999\n3,2,-1\n4,3,0\n")
    return folder / "A.DAT"


def test_comtrade_opens_from_either_half_and_marks_missing_samples(tmp_path):
    recording = read_recording(comtrade(tmp_path, ["4800,4"]))
    np.testing.assert_array_equal(recording.samples, [[11, np.nan, -1, 1]])


def test_comtrade_with_two_rates_has_none(tmp_path):
    recording = read_recording(comtrade(tmp_path, ["4800,2", "1200,4"]))
    assert recording.sample_rate is None
    assert "near sample 3" in str(recording.warnings[0])


def lvm(folder, step, starts, names="X_Value\ta", row="\t{x}"):
    lines = ["LabVIEW Measurement", "***End_of_Header***"]
    for start in starts:
        lines += ["Channels\t1", "Samples\t50", f"X0\t{start}", f"Delta_X\t{step:.6f}", names]
        lines += [row.format(t=start + i * step, x=x) for i, x in enumerate(X[:50])]
    (folder / "a.lvm").write_text("\n".join(lines).replace(".", ",") + "\n")
    return read_recording(folder / "a.lvm")


def test_lvm_segments_with_a_pause_have_no_rate(tmp_path):
    assert lvm(tmp_path, 0.001, [0, 0.05]).sample_rate == 1000
    assert lvm(tmp_path, 0.001, [0, 1]).sample_rate is None


def test_lvm_owns_up_to_its_rounded_interval(tmp_path):
    assert "off by 2.5%" in str(lvm(tmp_path, 1 / 51200, [0]).warnings[0])
    timed = lvm(tmp_path, 1 / 51200, [0], row="{t:.6f}\t{x}")
    assert timed.sample_rate == pytest.approx(51200, rel=1e-3)


def test_lvm_with_a_time_column_for_each_channel(tmp_path):
    recording = lvm(tmp_path, 0.001, [0], "X_Value\ta\tX_Value\tb", "{t}\t{x}\t{t}\t{x}")
    assert (recording.channels, recording.sample_rate) == (("a", "b"), 1000)


def test_a_tdms_scale_that_is_not_known_is_not_left_out(tmp_path):
    for status in "scaled", "unscaled":
        scale = LINEAR | {"NI_Scale[0]_Scale_Type": "Reciprocal", "NI_Scaling_Status": status}
        with TdmsWriter(tmp_path / f"{status}.tdms") as writer:
            writer.write_segment([ChannelObject("g", "x", X, scale)])
    np.testing.assert_array_equal(read_recording(tmp_path / "scaled.tdms").samples, [X])
    with pytest.raises(InputError, match="scale of the kind 'Reciprocal'"):
        read_recording(tmp_path / "unscaled.tdms")


def test_tdms_stamps_finer_than_a_microsecond_give_the_rate(tmp_path):
    stamps = STAMPS[0] + np.round(np.arange(2000) * 1e6 / 51200).astype("timedelta64[us]")
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("g", "when", stamps), ChannelObject("g", "x", X)])
    assert read_recording(tmp_path / "a.tdms").sample_rate == pytest.approx(51200, rel=1e-4)


@pytest.mark.parametrize(("revision", "mark"), [("", "999999"), ("", ""), (",2013", "")])
def test_each_comtrade_revision_has_its_mark_for_missing(tmp_path, revision, mark):
    path = comtrade(tmp_path, ["4800,4"], revision)
    path.write_text(path.read_text().replace("99999", mark))
    np.testing.assert_array_equal(read_recording(path).samples, [[11, np.nan, -1, 1]])


def test_minus_one_is_a_value_in_binary_comtrade_of_1991(tmp_path):
    path = comtrade(tmp_path, ["4800,2"], "")
    (tmp_path / "A.CFG").write_text((tmp_path / "A.CFG").read_text().replace("ASCII", "BINARY"))
    path.write_bytes(struct.pack("<IIhIIh", 1, 0, 5, 2, 208, -1))
    np.testing.assert_array_equal(read_recording(path).samples, [[11, -1]])


@pytest.mark.parametrize(
    ("numbers", "words"), [([1, 2, 7, 8], "near sample 3"), (range(1, 99), "promises 4 samples")]
)
def test_comtrade_samples_that_skip_or_run_on_are_noticed(tmp_path, numbers, words):
    path = comtrade(tmp_path, ["4800,4"])
    path.write_text("".join(f"{number},,5\n" for number in numbers))
    assert words in str(read_recording(path).warnings[0])


@pytest.mark.parametrize(("at", "byte"), [(176, 14), (176, 99), (145, 8)])
def test_a_damaged_mat_tag_does_not_reach_scipy(tmp_path, at, byte):
    scipy.io.savemat(tmp_path / "a.mat", {"x": X, "y": X})
    raw = bytearray((tmp_path / "a.mat").read_bytes())
    raw[at] = byte
    (tmp_path / "a.mat").write_bytes(raw)
    with pytest.raises(InputError, match="structure is damaged"):
        describe(tmp_path / "a.mat")
