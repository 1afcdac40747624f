import numpy as np
import polars as pl
import pytest

from lineside.track_circuit.channels import SIX

CHINESE = """
[columns]
M1 = "发送电压"
M6 = "接收电压"
time = "采样时刻"
unit = "设备"
[units]
M6 = "mV"
"""


def said(findings):
    return [(f.unit, f.verdict, f.label) for f in findings]


def test_an_exports_own_names_and_units(site):
    frame = site.frame([site.read(40), site.read(40, ("F3", 0.7))], step_s=1)
    frame = frame.select(
        设备=pl.lit("1234G"), 采样时刻="time", 发送电压="M1", 接收电压=1000 * pl.col("M6")
    )
    text = "集中监测导出\n\n" + frame.write_csv(separator=";", datetime_format="%Y/%m/%d %H:%M:%S")
    (path := site.folder / "export.csv").write_bytes(text.encode("gbk"))
    site.section.write_text(site.section.read_text() + CHINESE, "utf-8")
    assert said(site.diagnose(path)) == [("1234G", "no_fault", "F1"), ("1234G", "fault", "F3")]


def test_headers_may_carry_units_and_the_usual_chinese_names(site):
    frame = site.frame([site.read(1), site.read(1, ("F8", 2))])
    plain = site.diagnose(site.write("plain.csv", frame.to_numpy()))
    named = frame.with_columns(pl.col("M6") * 1000)
    named.rename({"M1": "功出电压(V)", "M3": "m3 [V]", "M6": "主轨入电压（mV）"}).write_excel(
        path := site.folder / "named.xlsx"
    )
    findings = site.diagnose(path)
    assert said(findings) == said(plain)
    assert findings[1].confidence == pytest.approx(plain[1].confidence)


@pytest.fixture
def two(site):
    """Two sections' readings, of which the second fails after 40, and the sheet for them."""
    frames = {
        "A1G": site.frame(site.read(80), step_s=1),
        "B2-G": site.frame([site.read(40), site.read(40, ("F14", 2))], step_s=1),
    }
    design = site.design.model_dump(exclude_defaults=True)
    pl.DataFrame([{"Section": name} | design for name in frames]).write_csv(site.folder / "all.csv")
    return frames


def long(frames):
    return pl.concat(f.with_columns(section=pl.lit(name)) for name, f in frames.items()).sort(
        "time"
    )


def wide(frames):
    first, second = (f.rename({m: f"{name} {m}" for m in SIX}) for name, f in frames.items())
    return first.join(second, on="time")


def tall(frames):
    rows = long(frames).unpivot(SIX, index=["time", "section"], variable_name="channel")
    return rows.with_columns(value=1000 * pl.col("value"), unit=pl.lit("mV"))


@pytest.mark.parametrize("layout", [long, wide, tall])
def test_many_sections_with_a_healthy_period(site, two, layout):
    layout(two).write_csv(path := site.folder / "export.csv")
    options = {"section": site.folder / "all.csv", "reference": None}
    findings = site.diagnose(path, options | {"reference_until": "2027-03-01 00:00:35"})
    assert said(findings) == [
        ("A1G", "no_fault", "F1"),
        ("B2-G", "no_fault", "F1"),
        ("B2-G", "fault", "F14"),
    ]
    assert findings[-1].time.second == 40


def test_one_sections_trouble_does_not_stop_the_others(site, two):
    long(two | {"C3G": two["A1G"]}).write_csv(path := site.folder / "export.csv")
    options = {"section": None, "sections": site.folder / "all.csv", "reference": path}
    reasons = {f.unit: f.reason for f in site.diagnose(path, options)}
    assert reasons == {"A1G": "healthy", "B2-G": "faulty_reference", "C3G": "unknown_section"}


def test_gaps_cost_only_their_own_cells(site):
    values = site.read(3, ("F3", 0.7))
    values[0, 2], values[1], values[2, 3] = np.nan, np.nan, -9999
    findings = site.diagnose(values)
    assert [f.label or f.reason for f in findings] == ["F3", "empty", "F3"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2300", "2400", "carrier_hz cannot be 2400"),
        ("= 45", "= 450", "receive_level cannot be 450. Give a number from 1 to 200"),
        ("length_m", "lenght_m", "no value called 'lenght_m'"),
        ("capacitors = 10\n", "", "lacks capacitors"),
        ("cable_laid_km = 6", "cable_laid_km = 12", "cannot be more than"),
        ("= 46", "46", "not valid TOML"),
        ("= 45\n", '= 45\n[units]\nM6 = "kV"', "cannot be 'kV'"),
        ("= 45\n", '= 45\n[columns]\nM9 = "x"', "under [columns]"),
    ],
)
def test_a_wrong_section_file_says_what_is_wrong(site, old, new, words):
    site.section.write_text(site.section.read_text().replace(old, new))
    (finding,) = site.diagnose(site.read(2))
    assert finding.reason == "bad_section"
    assert str(finding.advice).startswith("section.toml")
    assert words in str(finding.advice)


def test_a_table_without_channels_lists_their_names(site):
    (path := site.folder / "other.csv").write_text("time,volts\n2027-01-04 08:00,3\n")
    (finding,) = site.diagnose(path)
    assert finding.reason == "missing_column"
    assert "M1, M2" in str(finding.advice)
