from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lineside.errors import InputError
from lineside.io.recordings import describe, read_recording, read_signal

N = 300
A, B = np.random.default_rng(0).normal(size=(2, N)).round(4)
START = datetime(2027, 1, 4, 23, 59, 59, 900_000)


def rows(template, comma=False):
    """N lines of two signals at 1 kHz, from a template."""
    text = "".join(
        template.format(
            i=i,
            n=i + 1,
            t=i / 1000,
            us=1000 * i,
            a=a,
            b=b,
            d=START + timedelta(milliseconds=i),
            epoch=1_799_000_000_000 + i,
            ms=(900 + i) % 1000,
        )
        + "\n"
        for i, (a, b) in enumerate(zip(A, B, strict=True))
    )
    return text.replace(".", ",") if comma else text


def write(tmp_path, text, encoding="utf-8", name="export.csv"):
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
    return path


TWO = {
    "no header": rows("{t},{a},{b}"),
    "plain": "time,a,b\n" + rows("{t},{a},{b}"),
    "letters": "t,a,v\n" + rows("{t},{a},{b}"),
    "milliseconds": "Time (ms),a,b\n" + rows("{i},{a},{b}"),
    "unit in the name": "time_us,a,b\n" + rows("{us},{a},{b}"),
    "unit after a slash": "t/ms;a;b\n" + rows("{i};{a};{b}", comma=True),
    "units row": "Time\ta\tb\nµs\tg\tg\n" + rows("{us}\t{a}\t{b}"),
    "unknown language": "Czas [ms];a;b\n" + rows("{i};{a};{b}"),
    "time last": "a,b,Time [s]\n" + rows("{a},{b},{t}"),
    "a time for each": "Time (s),a,Time (s),b\n" + rows("{t},{a},{t},{b}"),
    "index and time": "No.,Time(s),a,b\n" + rows("{n},{t},{a},{b}"),
    "data frame": ",time,a,b\n" + rows("{i},{t},{a},{b}"),
    "data frame without names": "0,1,2\n" + rows("{t},{a},{b}"),
    "data frame with index only": "fs=1000\n,0,1\n" + rows("{i},{a},{b}"),
    "index and rate": "Sample Rate: 1 kHz\nIndex,a,b\n" + rows("{i},{a},{b}"),
    "grouped rate": "Sampling rate: 1,000 Hz\na,b\n" + rows("{a},{b}"),
    "rate in cells": "Device,X1\nSample Rate,1000,Hz\n\na,b\n" + rows("{a},{b}"),
    "rate for each channel": "Sample rate (Hz),1000,1000\nSample,a,b\n" + rows("{n},{a},{b}"),
    "rate in a remark": "# rig 3, sampling frequency 1000 Hz\n# a b\n" + rows("{a} {b}"),
    "interval": "Sampling interval;1ms\na;b\n" + rows("{a};{b}", comma=True),
    "interval in the names row": "CH1V,CH2V,t0 =-6e-03, tInc = 1e-03,\n" + rows("{a},{b},,"),
    "horizontal resolution": '"Model","D1"\n"TraceName","CH1","CH2"\n'
    '"VUnit","V","V"\n"HResolution",1.0E-03,1.0E-03\n"HUnit","s","s"\n' + rows(",{a},{b}"),
    "stamps over midnight": "Timestamp,a,b\n" + rows("{d:%Y-%m-%d %H:%M:%S.%f},{a},{b}"),
    "iso stamps": "when,a,b\n" + rows("{d:%Y-%m-%dT%H:%M:%S.%f}+08:00,{a},{b}"),
    "twelve-hour stamps": "when,a,b\n" + rows("{d:%m/%d/%Y %I:%M:%S.%f %p},{a},{b}"),
    "date and time apart": "Date;Time;a;b\n" + rows("{d:%d/%m/%Y};{d:%H:%M:%S.%f};{a};{b}", True),
    "stamps among spaces": "Date Time a b\n" + rows("{d:%Y-%m-%d %H:%M:%S.%f} {a} {b}"),
    "milliseconds apart": "No.,Time,ms,a,b\n" + rows("{n},{d:%Y/%m/%d %H:%M:%S},{ms},{a},{b}"),
    "minutes and seconds": "Time,a,b\n" + rows("{d:%M:%S.%f},{a},{b}"),
    "stamps and elapsed time": "Clock,Elapsed (s),a,b\n" + rows("{d:%H:%M:%S},{t},{a},{b}"),
    "unix milliseconds": "timestamp,a,b\n" + rows("{epoch},{a},{b}"),
    "trailing separators and a footer": "t,a,b,\n"
    + rows("{t},{a},{b},")
    + "\nMax,1.5,2.5\nEnd of data\n",
    "chinese": "设备：测振仪\n时间(ms),通道1(g),通道2(g)\n" + rows("{i},{a},{b}"),
    "chinese rate": "采样频率：1000Hz\n序号,通道1,通道2\n" + rows("{n},{a},{b}"),
    "aligned": "  Time (s)   Left (g)   Right (g)\n" + rows("{t:10.3f} {a:10.4f} {b:10.4f}"),
    "spaces and decimal commas": rows("{t} {a} {b}", comma=True),
    "quoted": '"t","a","b"\n' + rows('"{t}","{a}","{b}"'),
    "quoted decimal commas": '"t","a","b"\n' + rows('"{t}"|"{a}"|"{b}"', True).replace("|", ","),
    "comma and tab": "t,\ta,\tb\n" + rows("{t},\t{a},\t{b}"),
    "exponents": rows("{t:+.6E};{a:+.6E};{b:+.6E}", comma=True),
    "a column of remarks": "t,a,state,b\n" + rows("{t},{a},all well,{b}"),
    "double spaced": "t,a,b\n\n" + rows("{t},{a},{b}\n"),
    "values missing at first": "x-axis,1,2\nsecond,Volt,Volt\n-0.002,,\n-0.001,,\n"
    + rows("{t},{a},{b}"),
    "long header": "".join(f"Setting {chr(65 + i % 26)},{i}\n" for i in range(500))
    + "t,a,b\n"
    + rows("{t},{a},{b}"),
    "a line for each channel": "fs,1000\n"
    + "".join(f"{name},{','.join(map(str, values))}\n" for name, values in (("a", A), ("b", B))),
    "rate in every row": "a,b,fs\n" + rows("{a},{b},1000"),
    "rate in the first row": "a,b,Fs,rpm\n" + rows("{a},{b},,").replace(",,", ",1000,600", 1),
    "rate below its label": "Device,Sample rate\nX1,1 kHz\na,b\n" + rows("{a},{b}"),
    "thinned since sampling": "Sample rate: 20 kHz\ntime,a,b\n" + rows("{t},{a},{b}"),
    "time repeated, unnamed": rows("{t},{a},{t},{b}"),
    "time named for its plot": "Time - Plot 0;a;Time - Plot 1;b\n" + rows("{t};{a};{t};{b}"),
    "four header rows": "Logger,7\nTIMESTAMP,RECORD,a,b\nTS,RN,g,g\n,,Smp,Smp\n"
    + rows('"{d:%Y-%m-%d %H:%M:%S.%f}",{i},{a},{b}'),
    "full-width commas": "时间/s，甲，乙\n" + rows("{t}，{a}，{b}"),
    "no last line break": "t,a,b\n" + rows("{t},{a},{b}").rstrip(),
}


@pytest.mark.parametrize("layout", TWO)
def test_layouts_give_the_same_signals(tmp_path, layout):
    recording = read_recording(write(tmp_path, TWO[layout]))
    np.testing.assert_allclose(recording.samples, [A, B], rtol=1e-12)
    assert recording.sample_rate == pytest.approx(1000, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (rows("{a}"), None),
        (rows("{a}", comma=True), None),
        ("accel\n" + rows("{a}", comma=True), None),
        ("Sample rate = 25.6 kHz\n" + rows("{a}"), 25600),
        ("Abtastrate: 25,6 kHz\n" + rows("{a}", comma=True), 25600),
        ("Sample Rate,48000\n" + rows("{a}"), 48000),
        ("Sample Rate,48000\n" + rows("{i},{a}"), 48000),
        (rows("{i},{a}"), None),
        ("XInc,0.001\nCoupling,DC\n" + rows("{t},{a}"), 1000),
        ("time,a\n" + rows("{us},{a}"), None),
        ("Trigger interval: 5 ms\na\n" + rows("{a}"), None),
    ],
    ids=range(11),
)
def test_single_signals(tmp_path, text, rate):
    recording = read_recording(write(tmp_path, text))
    np.testing.assert_array_equal(recording.samples, [A])
    assert recording.sample_rate == rate


@pytest.mark.parametrize(
    ("layout", "encoding", "names", "units"),
    [
        ("chinese", "gbk", ("通道1", "通道2"), ("g", "g")),
        ("chinese", "utf-16", ("通道1", "通道2"), ("g", "g")),
        ("units row", "cp1252", ("a", "b"), ("g", "g")),
        ("aligned", "utf-8-sig", ("Left", "Right"), ("g", "g")),
        ("letters", "ascii", ("a", "v"), ("", "")),
        ("no header", "ascii", ("ch1", "ch2"), ("", "")),
        ("horizontal resolution", "ascii", ("CH1", "CH2"), ("V", "V")),
        ("rate in a remark", "ascii", ("a", "b"), ("", "")),
    ],
)
def test_names_and_units(tmp_path, layout, encoding, names, units):
    recording = read_recording(write(tmp_path, TWO[layout].replace("\n", "\r\n"), encoding))
    assert (recording.channels, recording.units) == (names, units)
    assert recording.sample_rate == pytest.approx(1000)


def test_two_columns_of_counts_are_not_one_with_a_decimal_comma(tmp_path):
    counts = (2048 + 100 * np.array([A, B])).astype(int)
    path = write(tmp_path, "".join(f"{a},{b}\n" for a, b in counts.T))
    np.testing.assert_array_equal(read_recording(path).samples, counts)


def test_axes_of_an_accelerometer_are_not_time(tmp_path):
    recording = read_recording(write(tmp_path, "X,Y\n" + rows("{a},{b}")))
    assert (recording.channels, recording.sample_rate) == (("X", "Y"), None)


@pytest.mark.parametrize("header", ["t,a\n", "", "Sample rate: 1000\nindex,a\n"])
def test_a_gap_is_never_silent(tmp_path, header):
    lines = rows("{i},{a}" if "index" in header else "{t},{a}").splitlines(keepends=True)
    path = write(tmp_path, header + "".join(lines[:100] + lines[101:]))
    with pytest.raises(InputError, match=r"near sample 101.*--sample-rate") as caught:
        read_signal(path, block_s=1)
    assert caught.value.reason == "no_sample_rate"
    (block,) = read_signal(path, sample_rate=1000, block_s=1)
    assert "not evenly spaced" in str(block.warnings[0])


def test_time_without_a_unit_is_flagged_and_yields_to_the_user(tmp_path):
    path = write(tmp_path, TWO["plain"])
    assert "seconds are assumed" in str(read_recording(path).warnings[0])
    recording = read_recording(path, sample_rate=1e6)
    assert (recording.sample_rate, recording.warnings) == (1e6, ())


def test_overrange_and_missing_values_pass_as_not_finite(tmp_path):
    path = write(tmp_path, "t (s),a,b\n0,1,2\n1,∞,2\n2,,2\n3,NaN,2\n4,OVER,2\n5,-inf,2\n6,7,2\n")
    expected = [1, np.inf, np.nan, np.nan, np.nan, -np.inf, 7]
    np.testing.assert_array_equal(read_recording(path).samples[0], expected)
    assert describe(path)["rms"] == [5, 2]


def test_a_stray_cell_does_not_hide_the_rows_above_it(tmp_path):
    path = write(tmp_path, "t (s),a\n0,1\n1,OVER\n" + "".join(f"{i},1\n" for i in range(2, 9)))
    assert (describe(path)["channels"], describe(path)["n_samples"]) == (["a"], 9)


def test_a_channel_may_end_sooner(tmp_path):
    lines = rows("{t},{a},{b}").splitlines()[:50] + rows("{t},{a},").splitlines()[50:]
    path = write(tmp_path, "t,a,b\n" + "\n".join(lines) + "\n")
    assert describe(path)["lengths"] == [N, 50]


@pytest.mark.parametrize(
    ("text", "reason", "words"),
    [
        ("Frequency (Hz),dB\n" + rows("{i},{a}"), "not_a_time_signal", "spectrum"),
        ("Horizontal Units,Hz\n" + rows("{us},{a}"), "not_a_time_signal", "spectrum"),
        ("Notes on the rig.\nNothing more.\n", "not_a_time_signal", "no column of numbers"),
        ("\n \n", "empty", "no data"),
        ("t,a,b\n" + rows("{t},{a},{b}") + "0.3,1", "truncated", "cut short"),
        ("Record Length,900\nt,a\n" + rows("{t},{a}")[:-3], "truncated", "cut short"),
        ("a\n" + rows("{a}") + "second run\n" + rows("{a}"), "unreadable", "Line 302"),
        ("1,25\n1,75\n2,5\n1,125\n", "ambiguous", "decimal comma"),
        ("\0\1\2\3" * 99 + "\0", "unreadable", "not text"),
    ],
    ids=range(9),
)
def test_refusals(tmp_path, text, reason, words):
    with pytest.raises(InputError, match=f"export.csv: .*{words}") as caught:
        read_recording(write(tmp_path, text))
    assert caught.value.reason == reason


def test_a_workbook_keeps_every_digit(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write(0, 0, "Notes")
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["Time (s)", "Strain"])
        sheet.write_column(3, 1, np.arange(N) * 1e-10)
        sheet.write_column(3, 2, A * 1e-9)
    recording = read_recording(tmp_path / "book.xlsx")
    np.testing.assert_allclose(recording.samples, [A * 1e-9], rtol=1e-12)
    assert (recording.channels, recording.sample_rate) == (("Strain",), pytest.approx(1e10))


@given(
    separator=st.sampled_from([",", ";", "\t", "  ", "|"]),
    comma=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    form=st.sampled_from(["{:.6f}", "{:.9e}", "{!r}", '"{:.6f}"']),
    rate=st.sampled_from([100, 12000, 25600, 48000]),
    n_channels=st.integers(1, 5),
    n_samples=st.integers(20, 1500),
)
def test_any_spelling_reads_back(
    tmp_path_factory, separator, comma, newline, form, rate, n_channels, n_samples
):
    samples = np.random.default_rng(n_samples).normal(size=(n_channels, n_samples))
    mark = "," if comma and (separator != "," or '"' in form) else "."
    lines = [separator.join(["Time[s]", *"abcde"[:n_channels]])] + [
        separator.join(form.format(float(value)).replace(".", mark) for value in (i / rate, *row))
        for i, row in enumerate(samples.T)
    ]
    recording = read_recording(write(tmp_path_factory.mktemp("any"), newline.join(lines)))
    np.testing.assert_allclose(recording.samples, samples, atol=1e-6)
    assert recording.sample_rate == pytest.approx(rate, rel=2e-3)


def test_settings_in_the_samples_own_columns_are_not_samples(tmp_path):
    header = (
        '"TraceName","CH1","CH2"\n"SampleRate",2e4,2e4\n"HResolution",5e-5,5e-5\n"HOffset",-1,-1\n'
    )
    (tmp_path / "a.csv").write_text(header + "".join(f",{i % 7}.5,{i % 3}.25\n" for i in range(50)))
    recording = read_recording(tmp_path / "a.csv")
    assert (recording.channels, recording.sample_rate) == (("CH1", "CH2"), 20000)
    assert (recording.n_samples, recording.samples[0, 0]) == (50, 0.5)


@pytest.mark.parametrize("negative", ["({})", "{}-"])
@pytest.mark.parametrize("row", ["{x}", "{t};{x}"])
def test_accountants_negatives_and_failed_formulas_keep_their_place(tmp_path, negative, row):
    values = [-1.5, 2.25, -0.75, -3.0, np.nan, 0.5, -2.0, 1.0] * 3
    cells = [negative.format(-x) if x < 0 else str(x).replace("nan", "#DIV/0!") for x in values]
    lines = [row.format(t=t / 100, x=cell) for t, cell in enumerate(cells)]
    (tmp_path / "a.csv").write_text("\n".join([row.format(t="time (s)", x="a"), *lines, ""]))
    np.testing.assert_array_equal(read_recording(tmp_path / "a.csv").samples, [values])


def test_a_workbooks_clock_times_keep_their_milliseconds(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm:ss.000"})
        sheet.write_row(0, 0, ["time", "a"])
        for i in range(500):
            sheet.write(i + 1, 0, 46391.5 + i / 200 / 86_400, clock)
            sheet.write(i + 1, 1, np.sin(i))
    assert read_recording(tmp_path / "a.xlsx").sample_rate == pytest.approx(200)
