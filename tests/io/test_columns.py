from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lineside.errors import InputError
from lineside.io.columns import read_columns
from lineside.io.tables import read_table

CLEAN = "unit,x,time\n轴1,80.5,2027-01-04 08:15\nb,1200,2027-01-13 09:00\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("80.5", "80,5")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "grouped": SEMICOLONS.replace("1200", "1.200"),
    "grouped by a space": SEMICOLONS.replace("1200", "1 200"),
    "grouped and quoted": CLEAN.replace("1200", '"1,200"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(" ", "T").replace(",", "  "),
    "full-width commas": CLEAN.replace(",", "，"),
    "title": 'Unit,"list, March"\n\n,,\n' + CLEAN.replace("unit", " UNIT"),
    "stray spaces": CLEAN.replace(",", " ,\xa0"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n\n"),
    "units and a remark": CLEAN.replace("time\n", "time\n,(km/h),[local]\n# checked\n"),
    "formula guard": CLEAN.replace("b,", '="b",'),
    "day count": CLEAN.replace("2027-01-04 08:15", "46391.34375"),
    "header again": CLEAN + CLEAN.partition("\n")[0],
    "month first": CLEAN.replace("2027-01-04", "1/4/27").replace("2027-01-13", "1/13/27"),
}


def columns(folder, text, encoding="utf-8"):
    (folder / "t.csv").write_bytes(text.encode(encoding))
    return read_columns(folder / "t.csv", expect=["unit"])


def assert_clean(path):
    found = read_columns(path, expect=["unit"])
    names, codes = found.categories("unit")
    assert [names[code] for code in codes] == ["轴1", "b"]
    assert found.numbers("x").tolist() == [80.5, 1200]
    times = found.times("time")
    assert [times.at(0), times.at(1)] == [datetime(2027, 1, 4, 8, 15), datetime(2027, 1, 13, 9)]
    assert found.lines.tolist() == [row.line for row in read_table(path, expect=["unit"]).rows]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_columns(tmp_path, spelling):
    columns(tmp_path, SPELLINGS[spelling].replace("\n", "\r\n"), "gb18030")
    assert_clean(tmp_path / "t.csv")


def test_a_workbook_gives_the_clean_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "m/d/yy"}) as book:
        book.add_worksheet().write(0, 0, "Cover")
        sheet = book.add_worksheet()
        sheet.write_row(3, 1, ["Unit", "X", "Time"])
        sheet.write_row(4, 1, ["轴1", 80.5, datetime(2027, 1, 4, 8, 15)])
        sheet.write_row(6, 1, ["b", 1200, datetime(2027, 1, 13, 9)])
    assert_clean(tmp_path / "t.xlsx")


def test_gaps_and_infinities_are_kept(tmp_path):
    found = columns(tmp_path, "unit,x,y\na,,low\na,N/A,1\na,-inf,up\na,#DIV/0!,\na,2,\n")
    np.testing.assert_array_equal(found.numbers("x"), [np.nan, np.nan, -np.inf, np.nan, 2])
    assert (found.holds_numbers("x"), found.holds_numbers("y")) == (True, False)
    np.testing.assert_array_equal(found.numbers("y", text_is_gap=True)[:2], [np.nan, 1])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("unit;x\na;1,234\n", "Line 2, column 'x': '1,234' could be 1.234 or 1234"),
        ("unit,x\n\na,fast\n", "Line 3, column 'x': 'fast' is not a number"),
        ("unit,x\na,1,5\n", "Line 2 has more cells"),
        ("unit,x\na,0.5,7\nb,0.5\n", "Line 2 has more cells"),
        ("unit,x\n" + "a,0.5\n" * 300 + "b,0,5\n", "Line 302 has more cells"),
        ("unit,x\n" + "a,0.5\n" * 300 + "b,0.5 V\n", "Line 302, column 'x'"),
        ("unit,x,X\na,1,2\n", "two values for 'x'"),
        ('unit,x\n"a,1\nb,2\n', "Line 2 opens a quote"),
        ("name,x\na,1\n", "no column named 'unit'"),
    ],
)
def test_doubt_is_an_error_with_the_line(tmp_path, text, words):
    with pytest.raises(InputError, match=f"t.csv: .*{words}"):
        columns(tmp_path, text).numbers("x")


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f+08:00", "%d.%m.%Y %H:%M", "%Y%m%d%H%M%S",
        "%m/%d/%Y %I:%M:%S %p", "%Y%m%d_%H%M", "%Y-%m-%d_%H-%M-%SZ", "%d %b %Y", "%Y/%m/%d %H:%M",
    ],
)  # fmt: skip
def test_times_are_those_of_the_reader_of_rows(tmp_path, spelling):
    times = [datetime(2027, 1, 11) + step * timedelta(seconds=7777.25) for step in range(40)]
    found = columns(tmp_path, "unit,time\nb,\n" + "".join(f"a,{t:{spelling}}\n" for t in times))
    expected = read_table(tmp_path / "t.csv", expect=["unit"]).times("time")
    assert list(map(found.times("time").at, range(41))) == expected


def test_times_with_and_without_a_zone_have_no_order(tmp_path):
    with pytest.raises(InputError, match=r"Line 3.*some times have a zone"):
        columns(tmp_path, "unit,time\na,2027-01-04 08:15\na,2027-01-04 08:16Z\n").times("time")


def test_a_date_and_a_clock_in_two_columns(tmp_path):
    found = columns(tmp_path, "unit,date,time\na,2027年1月4日,8:15:30\n")
    assert found.times("date", clock_column="time").at(0) == datetime(2027, 1, 4, 8, 15, 30)


@given(st.lists(st.integers(-3_000_000, 3_000_000), min_size=1, max_size=8), st.sampled_from(".,"))
def test_numbers_read_back(tmp_path_factory, thousandths, mark):
    values = [0.5, *(value / 1000 for value in thousandths)]
    text = "unit;x\n" + "".join(f"a;{value}\n".replace(".", mark) for value in values)
    assert columns(tmp_path_factory.mktemp("t"), text).numbers("x").tolist() == values


_DECIMALS = st.sampled_from(["0.50", "-2.25", "1.234", "7", "1e-3", "", " 3.5", "4.5 "])
_NAMES = st.sampled_from(["a", "b", "", " a", "b\t", "'=c", "轴", "1.50"])
_ROWS = st.tuples(_NAMES, _DECIMALS, _DECIMALS).map(",".join)
_ODD_ROWS = st.sampled_from(["", ",,", "a", "a,0.5", "a,0.5,1,", "unit,x,y", ",(V),(A)", "# seen"])


@given(st.lists(_ROWS | _ROWS | _ODD_ROWS, max_size=6), st.sampled_from(["", "Title\n\n"]))
def test_columns_of_decimals_mean_what_their_rows_do(tmp_path_factory, rows, title):
    folder = tmp_path_factory.mktemp("t")
    found = columns(folder, title + "\n".join(["unit,x,y", *rows, "z,0.25,1.5"]))
    table = read_table(folder / "t.csv", expect=["unit"])
    assert found.lines.tolist() == [row.line for row in table.rows]
    for name in "xy":
        np.testing.assert_array_equal(found.numbers(name), np.array(table.numbers(name), float))
    for name in table.columns:
        texts, codes = found.categories(name)
        assert [texts[code] for code in codes] == table.texts(name)
