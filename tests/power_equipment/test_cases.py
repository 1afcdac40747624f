import numpy as np
import pytest
import soundfile
from PIL import Image

from lineside import power_equipment
from lineside.power_equipment.asset import ASSET
from lineside.power_equipment.cases import cases
from lineside.power_equipment.distortion import distorted
from lineside.power_equipment.options import PowerEquipmentSimulateOptions
from lineside.power_equipment.simulator import draw_units
from lineside.workflow.gather import gather


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(0, 255, (600, 1200, 3), np.uint8)).save(tmp_path / "view.jpg")
    Image.new("RGB", (64, 64)).save(tmp_path / "dark.png")
    soundfile.write(tmp_path / "hum.wav", rng.normal(0, 0.1, (8000, 2)), 8000)
    soundfile.write(tmp_path / "short.wav", rng.normal(0, 0.1, 800), 8000)
    return tmp_path


@pytest.mark.parametrize(
    ("manifest", "photo", "sound", "warning"),
    [
        ("Photo;Sound\nview.jpg;HUM.wav", True, True, ""),
        ("photo,sound\nhum.wav,view.jpg", True, True, ""),
        ("file,photo\nhum.wav,view.jpg", True, True, ""),
        ("photo,sound\nview.jpg,", True, False, ""),
        ("photo,sound\n,hum.wav", False, True, ""),
        ("file\nview.jpg", True, False, ""),
        ("photo,sound\nlost.jpg,hum.wav", False, True, "lost.jpg was not used. There is no such"),
        ("photo,sound\ndark.png,hum.wav", False, True, "dark.png was not used. The photo is blank"),
        ("photo,sound\nview.jpg,short.wav", True, False, "short.wav was not used. It is shorter"),
    ],
)
def test_a_row_gives_what_can_be_read_of_it(folder, manifest, photo, sound, warning):
    (folder / "m.csv").write_text(manifest)
    (case,) = cases(*gather(ASSET, folder / "m.csv", {}))
    assert (case.data.photo is not None, case.data.sound is not None) == (photo, sound)
    assert not photo or case.data.photo.shape == (256, 512, 3)
    assert [str(one)[: len(warning)] for one in case.warnings] == [warning] * bool(warning)


def test_a_flag_pairs_files_of_different_names(folder):
    (case,) = cases(*gather(ASSET, folder / "hum.wav", {"photo": folder / "view.jpg"}))
    assert case.data.photo is not None


def test_what_cannot_be_judged_says_why(folder):
    (folder / "a.gif").write_bytes(b"GIF89a")
    found = power_equipment.diagnose([folder / n for n in ("view.jpg", "dark.png", "a.gif")])
    assert [one.reason for one in found] == ["needs_model", "blank", "unsupported_format"]


def test_an_unexamined_photo_gets_no_all_clear(tmp_path):
    power_equipment.simulate(tmp_path, units=1, recordings=1, seconds=1).unlink()
    (pair,) = power_equipment.diagnose(tmp_path / "bird_nest")
    (sound,) = power_equipment.diagnose(tmp_path / "bird_nest" / "*.wav")
    assert (pair.reason, sound.verdict) == ("photo_not_examined", "no_fault")
    assert pair.simulated


def test_some_defects_show_in_one_input_only():
    for unit in draw_units(PowerEquipmentSimulateOptions(units=1)):
        faulty, healthy = (
            unit.observe(np.random.default_rng(0), seconds=0.5, severity=s) for s in (1, 0)
        )
        if unit.label in ("line_damage", "bird_nest"):
            assert np.array_equal(faulty.sound, healthy.sound)
            assert not np.array_equal(faulty.photo, healthy.photo)
        if unit.label in ("dc_bias", "loose_core"):
            assert np.array_equal(faulty.photo, healthy.photo)
            assert not np.array_equal(faulty.sound, healthy.sound)


@pytest.mark.parametrize(("level", "snr_db", "light"), [(0.5, 6.02, 0.65), (1, 0, 0.3)])
def test_a_distortion_has_its_stated_strength(level, snr_db, light):
    rng = np.random.default_rng(0)
    pair = next(draw_units(PowerEquipmentSimulateOptions())).observe(rng)
    worse = distorted(pair, level, rng)
    ratio = pair.sound.std() / (worse.sound - pair.sound).std()
    assert 20 * np.log10(ratio) == pytest.approx(snr_db, abs=0.1)
    assert worse.photo.mean() / pair.photo.mean() == pytest.approx(light, rel=0.1)
