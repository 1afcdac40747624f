import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside import InputError, UsageError, bearing
from lineside.io.settings import read_toml


def read(folder, text):
    (folder / "a.toml").write_text(text, "utf-8")
    return read_toml(folder / "a.toml")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r'"data\new\track.toml"', r"data\new\track.toml"),
        (r'"\\server\share\"  # on site', "\\\\server\\share\\"),
        (r'"C:\\data\\new"', r"C:\data\new"),
        (r'"\u8f74 \"7\""', '轴 "7"'),
        ("007", "007"),
        ("No#3 # the third", "No#3"),
        ("[\n  1.5,  # x = 1\n  2,\n]", [1.5, 2]),
    ],
)
def test_values_as_they_are_typed(tmp_path, typed, meant):
    assert read(tmp_path, f"key = {typed}") == {"key": meant}


SCALARS = st.one_of(st.booleans(), st.integers(), st.floats(-1e9, 1e9), st.text(" a轴#;=,.[]'1"))


@given(st.dictionaries(st.text("abc", min_size=1), SCALARS | st.lists(SCALARS, max_size=3)))
def test_valid_toml_keeps_its_meaning(tmp_path_factory, values):
    text = "".join(f"{key} = {json.dumps(value)} # a remark\n" for key, value in values.items())
    assert read(tmp_path_factory.mktemp("toml"), text) == tomllib.loads(text) == values


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Depot 3\nrpm = 600", "line 1.* title or a remark with #"),
        ("rpm = 600\nRPM = 700", "'RPM' is given twice"),
        ('site = "Depot', "not valid TOML"),
    ],
)
def test_doubt_is_an_error(tmp_path, text, words):
    with pytest.raises(InputError, match=f"a.toml: .*{words}"):
        read(tmp_path, text)


def test_a_number_that_could_be_two_is_refused(tmp_path):
    read(tmp_path, "rpm = 1,800")
    with pytest.raises(UsageError, match=r"a\.toml: --rpm cannot be '1,800'"):
        bearing.diagnose("a.wav", settings=tmp_path / "a.toml")
