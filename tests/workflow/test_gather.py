from datetime import datetime

import pytest
from threadpoolctl import threadpool_info

from lineside import UsageError
from lineside.bearing.asset import ASSET
from lineside.workflow.batch import batch_map
from lineside.workflow.gather import Rejected, gather


@pytest.fixture
def manifest(tmp_path):
    def write(text):
        for name in "a.wav", "b.wav", "c.wav":
            (tmp_path / name).touch()
        (tmp_path / "list.csv").write_text(text, encoding="utf-8")
        return tmp_path / "list.csv"

    return write


def test_a_row_wins_over_a_flag_and_that_over_the_settings(manifest, tmp_path):
    settings = tmp_path / "site.toml"
    settings.write_text('rpm = 100\nsite = "north"\nspeed-tolerance-pct = 9\ngeometry = [9, 8, 39]')
    given = manifest("file,rpm,speed_kmh,bearing\na.wav,300,,\nb.wav,,,6203\nc.wav,,96,\n")
    cases = gather(ASSET, given, {"rpm": 200, "wheel_diameter_m": 0.84}, settings=settings)
    assert [round(case.options.shaft_rpm) for case in cases] == [300, 200, 606]
    assert [case.options.bearing_geometry.rollers for case in cases] == [9, 8, 9]
    assert {(case.site, case.options.speed_tolerance_pct) for case in cases} == {("north", 9)}


@pytest.mark.parametrize("text", ["rmp = 600", "rpm = = 600", "rpm = -1"])
def test_a_wrong_setting_names_its_file(manifest, tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(UsageError, match=r"^site\.toml: "):
        gather(ASSET, manifest("file\na.wav\n"), {}, settings=tmp_path / "site.toml")


def test_simulated_files_stay_simulated_however_that_is_spelt(manifest):
    cases = gather(ASSET, manifest("file,simulated\na.wav,1.0\nb.wav,是\nc.wav,\n"), {})
    assert [case.simulated for case in cases] == [True, True, False]


def test_a_wrong_row_rejects_only_itself(manifest):
    first, second = gather(ASSET, manifest("file,rpm,unit\na.wav,-3,W1\nb.wav,600,W2\n"), {})
    assert isinstance(first, Rejected)
    assert (first.case.unit, first.error.reason) == ("W1", "bad_option")
    assert "--rpm cannot be '-3'" in str(first.error)
    assert second.options.rpm == 600


def test_identity_and_other_columns_are_kept(manifest):
    text = "File;Unit;Time;RPM;Note\na.wav;007;2027-01-04 08:15;600,5;new grease\n"
    (case,) = gather(ASSET, manifest(text), {})
    assert (case.unit, case.group, case.options.rpm) == ("007", "007", 600.5)
    assert (case.time, case.columns) == (datetime(2027, 1, 4, 8, 15), {"note": "new grease"})


@pytest.mark.parametrize(
    ("name", "pattern", "unit"),
    [
        ("W12_20270104_0815.wav", "{unit}_{time}", "W12"),
        ("W1.2_20270104_0815.wav", "{unit}_{time}", "W1.2"),
        ("轴3/take1-20270104T0815.WAV", "{unit}/{}-{time}", "轴3"),
    ],
)
def test_a_name_gives_the_unit_and_the_time(tmp_path, name, pattern, unit):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    for given in tmp_path, tmp_path / name:
        (case,) = gather(ASSET, given, {}, name_pattern=pattern)
        assert (case.unit, case.time) == (unit, datetime(2027, 1, 4, 8, 15))


def test_a_name_with_no_time_in_it_rejects_only_itself(tmp_path):
    (tmp_path / "W12_spare.wav").touch()
    (rejected,) = gather(ASSET, tmp_path, {}, name_pattern="{unit}_{time}")
    assert "spare" in str(rejected.error)


def test_a_unit_is_never_guessed(tmp_path):
    (tmp_path / "W12.wav").touch()
    (case,) = gather(ASSET, tmp_path, {}, name_pattern="{unit}_{time}")
    assert case.unit is None
    assert "--name-pattern" in str(case.warnings[0])


@pytest.mark.parametrize(("inputs", "cause"), [([], "at least one"), ([0.1, 0.2], "Recording")])
def test_inputs_are_paths_or_recordings(inputs, cause):
    with pytest.raises(UsageError, match=cause):
        gather(ASSET, inputs, {})


@pytest.mark.parametrize("options", [{"jobs": 1}, {}, {"processes": True}])
def test_a_batch_keeps_its_order_and_shows_progress(capsys, options):
    assert list(batch_map(abs, range(-40, 0), progress="Work", **options)) == list(range(40, 0, -1))
    assert capsys.readouterr().err == "Work: 20 of 40\nWork: 40 of 40\n"


def test_one_job_means_one_thread_and_only_meanwhile():
    def blas_threads(_):
        return min(pool["num_threads"] for pool in threadpool_info())

    before = threadpool_info()
    assert list(batch_map(blas_threads, [0], jobs=1)) == [1]
    assert threadpool_info() == before
