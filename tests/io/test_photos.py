import csv
import io
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lineside import InputError, Recording
from lineside.io import photos, recordings
from lineside.io.inputs import find_inputs
from lineside.io.photos import Photo, describe_photo, read_photo, write_photo
from lineside.io.recordings import write_sound
from lineside.io.tables import read_table

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def gradient(rows=120, columns=200):
    y, x = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    return (255 * np.dstack([x, y, x * y])).astype(np.uint8)


def distance(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_read_upright_at_any_size(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.ascontiguousarray(STORED[orientation](gradient()))).save(path, exif=exif)
    assert distance(read_photo(path).pixels, gradient()) < 3
    assert distance(read_photo(path, longest=50).pixels, gradient(30, 50)) < 4


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "1"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    halves = np.repeat([[0, 255]], 40, axis=1).repeat(40, axis=0).astype(np.uint8)
    Image.fromarray(halves).convert(mode).save(tmp_path / "a.tif")
    pixels = read_photo(tmp_path / "a.tif", longest=40).pixels
    assert (pixels[10, 5].tolist(), pixels[10, 35].tolist()) == ([0] * 3, [255] * 3)


def test_what_is_transparent_becomes_white(tmp_path):
    Image.new("RGBA", (20, 20), (200, 0, 0, 0)).save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").pixels.min() == 255


@given(low=st.integers(0, 30000), span=st.integers(300, 35000))
def test_sixteen_bit_grey_keeps_its_contrast(tmp_path_factory, low, span):
    path = tmp_path_factory.getbasetemp() / "deep.png"
    Image.fromarray(np.tile(np.linspace(low, low + span, 256), (8, 1)).astype("u2")).save(path)
    assert np.abs(read_photo(path).pixels[0, :, 1] - np.arange(256)).max() <= 1


def test_real_files_agree_with_other_readers(data):
    folder = data / "formats" / "images"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        about = describe_photo(folder / row["file"])
        assert (about["width"], about["height"]) == (int(row["width"]), int(row["height"]))
        full_scale = 257 if row["dtype"] == "uint16" else 1
        assert about["rms"][0] == pytest.approx(float(row["rms"]) / full_scale, rel=0.01)


def test_a_simulated_photo_says_so(tmp_path):
    for simulated in (True, False):
        write_photo(tmp_path / "a.jpg", Photo(gradient(), simulated))
        assert read_photo(tmp_path / "a.jpg", longest=32).simulated is simulated


def test_bad_files_get_their_reason(tmp_path, monkeypatch):
    write_photo(tmp_path / "whole.jpg", Photo(gradient()))
    whole = (tmp_path / "whole.jpg").read_bytes()
    contents = {"empty": b"", "unreadable": b"notes", "truncated": whole[: len(whole) // 2]}
    for reason, content in contents.items():
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(InputError, match=r"^a\.jpg: ") as caught:
            read_photo(tmp_path / "a.jpg")
        assert caught.value.reason == reason
    monkeypatch.setattr(photos, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="smaller copy"):
        read_photo(tmp_path / "whole.jpg")


def test_heic_that_cannot_be_decoded_says_how_to_convert_it(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(40))
    with pytest.raises(InputError, match="JPEG"):
        read_photo(tmp_path / "a.HEIC")


def paired(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")
    entries = find_inputs([folder], suffixes=recordings.SUFFIXES | photos.SUFFIXES)
    return [(one.source, one.sound and one.sound.name, one.folder_label) for one in entries]


def test_a_photo_and_a_sound_pair_by_name_within_a_label(tmp_path):
    assert paired(tmp_path, "ok/a.JPG", "ok/A.wav", "ok/a.txt", "ok/b.png", "worn/b.wav") == [
        ("ok/a.JPG", "A.wav", "ok"),
        ("ok/a.txt", None, "ok"),
        ("ok/b.png", None, "ok"),
        ("worn/b.wav", None, "worn"),
    ]


def test_folders_that_sort_by_kind_are_no_labels(tmp_path):
    assert paired(tmp_path, "Photos/ok/a.jpg", "audio/ok/a.m4a") == [
        ("Photos/ok/a.jpg", "a.m4a", "ok")
    ]


def test_an_asset_without_photos_takes_a_rows_sound(tmp_path):
    paired(tmp_path, "a.jpg", "b.wav")
    (tmp_path / "m.csv").write_text("photo,sound\na.jpg,b.wav\n")
    assert [one.source for one in find_inputs([tmp_path / "m.csv"])] == ["b.wav"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_faulty_exif_does_not_cost_the_photo(tmp_path, suffix):
    turned = struct.pack("<HHII", 0x0112, 3, 1, 6)
    text_for_a_number = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    odd = b"II*\0\x08\0\0\0\x02\0" + turned + text_for_a_number + bytes(4)
    for exif, shape in (odd, (200, 120, 3)), (b"not TIFF", (120, 200, 3)):
        Image.fromarray(gradient()).save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + exif)
        assert read_photo(tmp_path / f"a.{suffix}").pixels.shape == shape


def test_inspect_reads_photos_and_drafts_a_row_for_each_pair(tmp_path, command):
    for name in "photos/a.jpg", "photos/b.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(gradient()).save(tmp_path / name)
    write_sound(tmp_path / "sounds/a.wav", Recording(np.zeros(800), 8000))
    assert "photo, 200 x 120" in command("inspect", tmp_path / "photos/a.jpg").out
    ran = command("inspect", tmp_path, "--json", "--csv", tmp_path / "draft.csv")
    assert [one["source"] for one in ran.json] == ["photos/a.jpg", "sounds/a.wav", "photos/b.png"]
    rows = read_table(tmp_path / "draft.csv", expect=["file"])
    assert rows.texts("file") == ["sounds/a.wav", "photos/b.png"]
    assert rows.texts("photo") == ["photos/a.jpg", ""]
    assert "sample-rate" not in command("inspect", tmp_path).out


def box(kind, *parts, version=None):
    body = b"".join(parts) if version is None else b"".join([bytes([version, 0, 0, 0]), *parts])
    return struct.pack(">I4s", 8 + len(body), kind) + body


def heic(pixels, quarter_turns):
    """One HEVC frame from PyAV, in the boxes of ISO/IEC 23008-12."""
    height, width, _ = pixels.shape
    with av.open(movie := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx265", 1, {"x265-params": "log-level=none:qp=4"})
        stream.codec_context.width, stream.codec_context.height = width, height
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(pixels)), *stream.encode()])
    with av.open(io.BytesIO(movie.getvalue())) as container:
        setup = container.streams.video[0].codec_context.extradata
        frame = bytes(next(container.demux()))
    start = box(b"ftyp", b"heic", bytes(4), b"mif1heic") + box(b"mdat", frame)
    place = struct.pack(">BBHHHHII", 0x44, 0, 1, 1, 0, 1, len(start) - len(frame), len(frame))
    properties = (
        box(b"hvcC", setup),
        box(b"ispe", struct.pack(">II", width, height), version=0),
        box(b"irot", bytes([quarter_turns])),
    )
    links = box(b"ipma", struct.pack(">IH4B", 1, 1, 3, 0x81, 2, 0x83), version=0)
    return start + box(
        b"meta",
        box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
        box(b"pitm", b"\0\1", version=0),
        box(b"iloc", place, version=0),
        box(b"iinf", b"\0\1", box(b"infe", b"\0\1\0\0hvc1\0", version=2), version=0),
        box(b"iprp", box(b"ipco", *properties), links),
        version=0,
    )


@pytest.mark.parametrize(("name", "quarter_turns"), [("a.HEIC", 0), ("a.heic", 3), ("a.jpg", 1)])
def test_heic_is_read_upright_whatever_its_name(tmp_path, name, quarter_turns):
    rows, columns = np.mgrid[:64, :96]
    pixels = np.dstack([60 + 2 * rows, 40 + 2 * columns, 200 - rows]).astype(np.uint8)
    (tmp_path / name).write_bytes(heic(pixels, quarter_turns))
    upright = np.rot90(pixels, quarter_turns).astype(int)
    assert np.abs(read_photo(tmp_path / name).pixels - upright).mean() < 3
    assert max(read_photo(tmp_path / name, longest=48).pixels.shape) == 48
