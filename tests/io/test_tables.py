from datetime import UTC, datetime

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lineside import bearing
from lineside.errors import InputError
from lineside.io.tables import parse_time, read_table, read_text

CLEAN = "file,speed_kmh,time\n轴承1.wav,80.5,2027-01-04 08:15\nb.wav,1200,2027-01-13 09:00\n"
TIMES = [datetime(2027, 1, 4, 8, 15), datetime(2027, 1, 13, 9)]
SEMICOLONS = CLEAN.replace(",", ";").replace("80.5", "80,5")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "grouped": SEMICOLONS.replace("1200", "1.200"),
    "grouped and quoted": CLEAN.replace("1200", '"1,200"'),
    "tabs": CLEAN.replace(",", "\t"),
    "full-width commas": CLEAN.replace(",", "，"),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "title": 'File,"list, March"\n\n,,\n' + CLEAN,
    "case and spaces": CLEAN.replace("file,speed_kmh,time", " FILE ,Speed (km/h), Time"),
    "stray spaces": CLEAN.replace(",", " ,\xa0"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "units row": CLEAN.replace("time\n", "time\n,(km/h),[local]\n"),
    "day count": CLEAN.replace("2027-01-04 08:15", "46391.34375"),
    "header again": CLEAN + CLEAN.partition("\n")[0],
    "day first": CLEAN.replace("2027-01-04", "04/01/2027").replace("2027-01-13", "13/01/2027"),
    "month first": CLEAN.replace("2027-01-04", "1/4/27").replace("2027-01-13", "1/13/27"),
}


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv", expect=["file"])


def assert_clean(found):
    assert found.texts("file") == ["轴承1.wav", "b.wav"]
    np.testing.assert_array_equal(found.numbers("speed_kmh"), [80.5, 1200])
    assert found.times("time") == TIMES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_table(tmp_path, spelling, encoding):
    assert_clean(table(tmp_path, SPELLINGS[spelling].replace("\n", "\r\n"), encoding))


def test_a_workbook_gives_the_clean_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "m/d/yy"}) as book:
        book.add_worksheet().write(0, 0, "Cover")
        sheet = book.add_worksheet()
        sheet.write_row(3, 1, ["File", "Speed-kmh", "Time"])
        sheet.write_row(4, 1, ["轴承1.wav", "80,5", TIMES[0]])
        sheet.write_row(6, 1, ["b.wav", "1.200", TIMES[1]])
    found = read_table(tmp_path / "t.xlsx", expect=["file"])
    assert_clean(found)
    assert [row.line for row in found.rows] == [5, 7]
    assert found.columns["speed_kmh"] == "Speed-kmh"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file;x\na;1,234\n", "Line 2, column 'x': '1,234' could be 1.234 or 1234"),
        ("file;x\na;1.234\n", "could be 1.234 or 1234"),
        ("file,x\n\na,fast\n", "Line 3, column 'x': 'fast' is not a number"),
        ("file,x\na,1e999\n", "not a number"),
        ("file,x\na,1,5\n", "Line 2 has more cells"),
        ("file,x,X\na,1,2\n", "two values for 'x'"),
        ('file,x\n"a,1\nb,2\n', "Line 2 opens a quote"),
        ("file,y\na,1\n", "no column named 'x'"),
        ("name,x\na,1\n", "no column named 'file'"),
    ],
)
def test_doubt_is_an_error_with_the_line(tmp_path, text, words):
    with pytest.raises(InputError, match=f"t.csv: .*{words}"):
        table(tmp_path, text).numbers("x")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("file,x\na,21.384\n", 21.384),
        ("file;x;y\na;21,384;0,5\n", 21.384),
        ("file,x\na,\n", np.nan),
    ],
)
def test_other_cells_settle_a_number(tmp_path, text, value):
    np.testing.assert_array_equal(table(tmp_path, text).numbers("x"), [value])


@pytest.mark.parametrize(
    "text",
    [
        "20270104_0815", "20270104T081500", "202701040815", "2027-01-04_08-15-00", "2027/1/4 8:15",
        "2027年1月4日 8时15分", "2027/1/4 上午8:15", "4 Jan 2027 8:15 AM", "04.01.2027 08:15",
        "January 4, 2027 08:15", "2027.01.04 08:15",
    ],
)  # fmt: skip
def test_spellings_of_a_time(text):
    assert parse_time(text) == TIMES[0]


@pytest.mark.parametrize(
    "text", ["2027-01-04T00:15Z", "2027-01-04 08:15+08:00", "2027-01-04 08:15 UTC+8"]
)
def test_zones(text):
    assert parse_time(text) == datetime(2027, 1, 4, 0, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2027",
        "27-01-04",
        "08:15",
        "Jan 2027",
        "2027/13/01",
        "46391",
        "",
        "2027-01-04 08:15 CST",
        "270104",
    ],
)
def test_a_time_is_never_guessed(text):
    with pytest.raises(ValueError, match="Write it"):
        parse_time(text)


@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)))
def test_iso_times_read_back(time):
    assert parse_time(time.isoformat()) == time


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (f'site = "{name}"\n', "gbk")
            for name in ("一号", "北京", "轴", "杭州东站", "上行/轴箱3")
        ),
        *((f"a ({name})\n", "cp1252") for name in ("µs", "°C", "m/s²", "Größe", "café")),
        *((f"a ({name})\n", "utf-8") for name in ("µs", "°C", "Größe", "轴")),
    ],
)
def test_short_texts_keep_their_letters(tmp_path, text, encoding):
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.toml") == text


@pytest.mark.parametrize(
    ("column", "formula", "shown", "words"),
    [
        ("rpm", "=1/0", "#DIV/0!", "'#DIV/0!' is not a number"),
        ("rpm", "=60*10", "", "'=60*10' is not a number"),
        ("unit", "=NA()", "#N/A", "'#N/A' is a formula's error"),
    ],
)
def test_no_flag_fills_in_for_a_failed_formula(tmp_path, column, formula, shown, words):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["file", column])
        sheet.write(1, 0, "a.wav")
        sheet.write_formula(1, 1, formula, value=shown)
    (found,) = bearing.diagnose(tmp_path / "t.xlsx", rpm=600, bearing="6205", unit="7")
    assert words in str(found.advice)


def test_an_error_in_a_date_is_a_message(tmp_path):
    with pytest.raises(InputError, match="2027-01-02 or 2027-02-01") as caught:
        table(tmp_path, "file,time\na,01/02/2027\n").times("time")
    assert caught.value.message.params["problem"].params["text"] == "01/02/2027"
