import csv
import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from formats import write_aac

from lineside.errors import InputError, UsageError
from lineside.io.recordings import describe, read_recording, read_signal, write_sound
from lineside.recording import Recording

LOSSY = (".ogg", ".m4a", ".mp3", ".aac")


def reason_for(call, *args, **options):
    with pytest.raises(InputError) as caught:
        list(np.atleast_1d(call(*args, **options)))
    return caught.value.reason


def test_every_format_gives_the_samples(saved, tones):
    recording = read_recording(saved)
    assert recording.sample_rate == (None if saved.suffix == ".npy" else pytest.approx(8000))
    if saved.suffix == ".aac":  # A bare stream does not say how much its encoder added.
        np.testing.assert_allclose(recording.samples[:, 2024:4024], tones[:, 1000:3000], atol=0.1)
    elif saved.suffix in LOSSY:
        assert 4000 <= recording.n_samples < 4000 + 1024
        np.testing.assert_allclose(recording.samples[:, 1000:3000], tones[:, 1000:3000], atol=0.1)
    else:
        np.testing.assert_allclose(recording.samples, tones, atol=4e-5)


def test_the_padding_of_aac_in_m4a_is_dropped_at_both_ends(tmp_path):
    samples = np.zeros((2, 5001))
    samples[:, 3000] = 0.9
    write_aac(tmp_path / "a.m4a", samples)
    found = read_recording(tmp_path / "a.m4a").samples[0]
    assert (len(found), found.argmax()) == (5001, 3000)


def test_blocks_are_the_whole_cut_up(saved, monkeypatch):
    monkeypatch.setattr("lineside.io.contents.CHUNK_VALUES", 1000)
    blocks = list(read_signal(saved, channel=2, sample_rate=8000, block_s=0.15))
    assert {block.n_samples for block in blocks[:-1]} == {1200}
    joined = np.concatenate([block.samples for block in blocks], axis=1)
    np.testing.assert_array_equal(joined, read_recording(saved).samples[1:])


def damaged_copy(saved, folder, damage):
    path = shutil.copytree(saved.parent, folder, dirs_exist_ok=True) / saved.name
    target = path.with_suffix(".dat") if path.suffix == ".cfg" else path
    target.write_bytes(damage(target.read_bytes()))
    return path


@pytest.mark.parametrize("share", [0.41, 0.9])
def test_a_file_cut_short_is_refused(saved, tmp_path, share):
    def cut(raw):
        kept = raw[: int(len(raw) * share)]
        return kept.rpartition(b",")[0] if saved.suffix == ".csv" else kept

    assert reason_for(read_recording, damaged_copy(saved, tmp_path, cut)) == "truncated"


@pytest.mark.parametrize("seed", range(6))
def test_damage_never_escapes_as_another_error(saved, tmp_path, seed):
    def scramble(raw):
        rng = np.random.default_rng(seed)
        damaged = np.frombuffer(raw, np.uint8).copy()
        damaged[rng.integers(0, [100, 600, len(raw)][seed % 3], 8)] = rng.integers(0, 256, 8)
        return damaged.tobytes()

    try:
        text = json.dumps(describe(damaged_copy(saved, tmp_path, scramble)), allow_nan=False)
    except InputError as error:
        text = str(error)
    assert str(tmp_path) not in text


@pytest.mark.parametrize(
    "folder", ["compressed_audio", "comtrade", "lvm", "mat", "scope_csv", "tdms", "uff58", "wav"]
)
def test_public_files_read_as_expected(data, folder):
    with (data / "formats" / folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        path, names = data / "formats" / folder / row["file"], row["channel_names"].split("|")
        if "psd" in path.name:
            assert reason_for(read_recording, path) == "not_a_time_signal"
            continue
        # For MAT files the reference names just one of the vectors.
        found = describe(path, channel=names[0] if folder == "mat" else None)
        assert (len(found["channels"]), found["n_samples"]) == (
            len(names),
            int(row["sample_count"]),
        )
        recording = read_recording(path, channel=found["channels"][0])
        # Where only time stamps give the rate, the reference takes one step and we take their mean.
        tolerance = 1e-3 if folder == "comtrade" else 1e-7
        rate = float(row["sample_rate_hz"] or 0)
        assert (recording.sample_rate or 0) == pytest.approx(rate, rel=tolerance), path.name
        assert recording.samples[0, 0] == pytest.approx(float(row["first_value"]), rel=1e-6)
        assert found["rms"][0] == pytest.approx(float(row["rms"]), rel=1e-6), path.name


NAMED = Recording(np.arange(8.0).reshape(4, 2), None, ["X1_DE_time", "X1_FE_time", "2", "h[:,0]"])


@pytest.mark.parametrize(
    ("channel", "indices"),
    [
        ("x1_fe_TIME", [1]),
        ("2", [2]),
        (2, [1]),
        ("4", [3]),
        ("*_DE_time", [0]),
        ("*_time", [0, 1]),
        ("de", [0]),
        ("h[:,*]", [3]),
        (["FE", 1], [1, 0]),
    ],
)
def test_choosing_channels(channel, indices):
    chosen = read_recording(NAMED, channel=channel)
    np.testing.assert_array_equal(chosen.samples, NAMED.samples[indices])


@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        ({}, "several_signals", "--sample-rate.*--channel: 1 'X1_DE_time', 2 'X1_FE_time'"),
        ({"sample_rate": 10}, "several_signals", "--channel"),
        ({"channel": "DE"}, "no_sample_rate", "--sample-rate"),
        ({"channel": "time"}, "several_signals", "fits several"),
        ({"channel": 0}, "no_such_channel", "X1_DE_time"),
        ({"channel": "BA"}, "no_such_channel", "X1_DE_time"),
    ],
)
def test_a_signal_needs_one_channel_and_a_rate(options, reason, words):
    with pytest.raises(InputError, match=words) as caught:
        read_signal(NAMED, block_s=1, **options)
    assert caught.value.reason == reason


def test_the_rate_in_the_file_wins_with_a_warning():
    recording = read_recording(Recording([1, 2], 8000), sample_rate=12000)
    assert recording.sample_rate == 8000
    assert "12000 Hz given" in str(recording.warnings[0])


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.wav", None, "not_found"),
        ("a.wav", b"", "empty"),
        ("a.wav", b"Not a sound, but long enough to be tried. " * 9, "unreadable"),
        ("a.mp3", b"ffconcat version 1.0\nfile other.wav\n", "unreadable"),
        ("a.mat", b"Not MATLAB's, but long enough to be tried. " * 9, "unreadable"),
        ("a.cfg", b"rig,1,1999\n", "not_found"),
        ("a.pdf", b"%PDF", "unsupported_format"),
    ],
    ids=range(7),
)
def test_refusals_name_the_file_but_not_its_folder(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{name}: ") as caught:
        read_recording(tmp_path / name)
    assert caught.value.reason == reason
    assert str(tmp_path) not in str(caught.value)


@pytest.mark.parametrize("placeholder", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_reads_to_its_end(tmp_path, tones, placeholder):
    soundfile.write(tmp_path / "a.wav", tones.T, 8000)
    raw = bytearray((tmp_path / "a.wav").read_bytes())
    raw[4:8] = raw[40:44] = placeholder.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(raw)
    np.testing.assert_allclose(read_recording(tmp_path / "a.wav").samples, tones, atol=4e-5)


def test_a_wav_is_not_read_only_as_far_as_a_stale_header(tmp_path, tones):
    soundfile.write(tmp_path / "a.wav", tones.T, 8000)
    raw = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(raw + raw[44:] * 5)
    with pytest.raises(InputError, match="more samples than its header"):
        read_recording(tmp_path / "a.wav")


def test_a_flac_of_unknown_length_reads_to_its_end(tmp_path, tones):
    soundfile.write(tmp_path / "a.flac", tones.T, 8000)
    raw = bytearray((tmp_path / "a.flac").read_bytes())
    raw[22:26] = bytes(4)
    (tmp_path / "a.flac").write_bytes(raw)
    np.testing.assert_allclose(read_recording(tmp_path / "a.flac").samples, tones, atol=4e-5)


def test_a_wav_without_samples_is_empty(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(0), 8000)
    assert reason_for(read_recording, tmp_path / "a.wav") == "empty"


@pytest.mark.parametrize("values", [np.array([{}, {}]), np.ones(9, complex), np.ones((3, 3, 3))])
def test_npy_takes_only_real_vectors_and_matrices(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    assert reason_for(read_recording, tmp_path / "a.npy") == "not_a_time_signal"


@pytest.mark.parametrize("suffix", [".wav", ".FLAC"])
@pytest.mark.parametrize("simulated", [False, True])
def test_written_sound_reads_back(tmp_path, tones, suffix, simulated):
    first, second = (tmp_path / f"{name}{suffix}" for name in ("轴承", "b"))
    for path in (first, second):
        write_sound(path, Recording(tones, 8000, simulated=simulated))
    assert first.read_bytes() == second.read_bytes()
    recording = read_recording(first)
    assert (recording.sample_rate, recording.simulated) == (8000, simulated)
    np.testing.assert_allclose(recording.samples, tones, atol=2e-7)


def test_flac_does_not_clip_silently(tmp_path):
    with pytest.raises(UsageError, match="from -1 to 1"):
        write_sound(tmp_path / "a.flac", Recording([0.0, 1.5], 8000))


def test_describing_huge_and_missing_values(tmp_path):
    np.save(tmp_path / "a.npy", [[3e300, np.inf, -3e300], [np.nan] * 3])
    assert describe(tmp_path / "a.npy")["rms"] == [pytest.approx(3e300), None]


def test_long_sound_is_not_held_in_memory(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros((8_000_000, 2), np.int16), 48000)
    tracemalloc.start()
    n_samples = sum(b.n_samples for b in read_signal(tmp_path / "a.flac", channel=1, block_s=5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_samples == 8_000_000
    assert peak < 8e6


def test_a_folder_of_wavs_imports_no_other_reader(tmp_path, tones):
    soundfile.write(tmp_path / "a.wav", tones.T, 8000)
    script = (
        "import sys; from lineside.io import inputs, recordings\n"
        "recordings.describe(inputs.find_inputs(sys.argv[1:])[0].path)\n"
        "print({'polars', 'scipy', 'av', 'charset_normalizer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"set()"
