import logging

from lineside.io.inputs import find_inputs


def make(folder, *names, text="x"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def sources(*inputs):
    return [entry.source for entry in find_inputs(inputs)]


def test_a_folder_is_searched_in_natural_order(tmp_path, caplog):
    make(tmp_path, "b10.wav", "B2.WAV", "外圈/深/a.flac", "r.CFG", "r.DAT", "x.tdms", "photo.jpg")
    make(tmp_path, ".hidden.wav", ".git/a.wav", "~$list.xlsx", "x.tdms_index", "README.txt")
    make(tmp_path, "results.csv", text="source,verdict,file\na.wav,fault,a.wav\n")
    (tmp_path / "外圈" / "loop").symlink_to(tmp_path)
    with caplog.at_level(logging.INFO, "lineside"):
        entries = find_inputs([tmp_path])
    assert [e.source for e in entries] == ["B2.WAV", "b10.wav", "r.CFG", "x.tdms", "外圈/深/a.flac"]
    assert [entry.folder_label for entry in entries] == [None] * 4 + ["外圈"]
    assert "photo.jpg" in caplog.text


def test_a_manifest_row_becomes_an_entry(tmp_path):
    make(tmp_path, "Sub/轴承.wav")
    make(
        tmp_path,
        "m.csv",
        text="Run 4\nFile;RPM;Time;Note\nsub\\轴承.WAV;1797,5;13.01.2027 08:15;\n",
    )
    (entry,) = find_inputs([tmp_path / "m.csv"], numeric=["rpm"])
    assert entry.path.samefile(tmp_path / "Sub/轴承.wav")
    assert (entry.source, entry.manifest, entry.error) == ("sub/轴承.WAV", tmp_path / "m.csv", None)
    assert entry.columns == {
        "file": "sub\\轴承.WAV",
        "rpm": "1797.5",
        "time": "2027-01-13T08:15:00",
    }


def test_bad_rows_and_inputs_each_get_an_entry(tmp_path):
    make(tmp_path, "a.wav", "a.pdf")
    (tmp_path / "bare").mkdir()
    rows = (
        f"a.wav,fast\n,600\n{tmp_path / 'gone.wav'},600\na.wav,600,5\na.wav,600\nC:\\x\\b.wav,1\n"
    )
    make(tmp_path, "m.csv", text="file,rpm\n" + rows)
    make(tmp_path, "none.csv", text="file,rpm\n")
    names = ["m.csv", "none.csv", "lost.wav", "bare", "a.pdf", "*.mat"]
    entries = find_inputs([tmp_path / name for name in names], numeric=["rpm"])
    assert [(entry.source, entry.error and entry.error.reason) for entry in entries] == [
        ("a.wav", "bad_value"),
        ("m.csv line 3", "bad_row"),
        ("gone.wav", "not_found"),
        ("a.wav", "bad_row"),
        ("a.wav", None),
        ("b.wav", "not_found"),
        ("none.csv", "empty"),
        ("lost.wav", "not_found"),
        ("bare", "empty"),
        ("a.pdf", None),
        ("*.mat", "not_found"),
    ]


def test_a_manifest_in_a_folder_describes_its_files(tmp_path):
    make(tmp_path, "day/a.wav", "day/extra.wav", "day/wheels.csv")
    make(tmp_path, "day/m.csv", "day/m2.csv", text="file,wheels\nA.wav,wheels.csv\n")
    listed, extra = find_inputs([tmp_path])
    assert (listed.source, listed.columns["wheels"]) == ("day/A.wav", "wheels.csv")
    assert (extra.source, extra.manifest) == ("day/extra.wav", None)


def test_exports_that_mention_sound_or_a_file_are_recordings(tmp_path):
    make(tmp_path, "a.csv", text="time,sound\n" + "0.1,2e-3\n" * 20000)
    make(tmp_path, "b.csv", text="File,run1.wfm\nModel,X\n" + "0.1,2\n" * 9)
    assert sources(tmp_path) == ["a.csv", "b.csv"]


def test_equal_names_are_told_apart(tmp_path):
    make(tmp_path, "mon/x/a.wav", "tue/x/a.wav", "tue/x/b.wav")
    found = sources(tmp_path / "tue/x", tmp_path / "mon/x/a.wav")
    assert found == ["tue/x/a.wav", "b.wav", "mon/x/a.wav"]


def test_wildcards_are_expanded(tmp_path):
    make(tmp_path, "[1]/a10.wav", "[1]/a9.wav", "[1]/r.cfg", "[1]/r.dat")
    assert sources(tmp_path / "[1]" / "*") == ["a9.wav", "a10.wav", "r.cfg"]
