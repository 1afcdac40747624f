"""Past a limit, the refusal comes before the memory is taken."""

import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import scipy.io
import xlsxwriter

from lineside import InputError, UsageError, load_model
from lineside.io.columns import read_columns
from lineside.io.photos import read_photo
from lineside.io.recordings import describe
from lineside.io.settings import read_toml
from lineside.io.tables import read_table


def rows(path):
    return read_table(path, expect=["unit"])


def columns(path):
    return read_columns(path, expect=["unit"])


def text(content):
    return lambda path: path.write_text(content)


def hollow(n_bytes):
    def write(path):
        with path.open("wb") as file:
            file.truncate(n_bytes + 1)

    return write


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "unit")
        sheet.write("XFD1048576", 1)


def swelling(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 2**29 + 1


def huge_png(path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    size = chunk(b"IHDR" + struct.pack(">II5B", 13_000, 13_000, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT"))


def wide_npy(path):
    np.lib.format.open_memmap(path, "w+", "i1", (4097, 4097))


def deep_mat(path):
    tree = {"x": np.ones(9)}
    for _ in range(34):
        tree = {"a": tree}
    scipy.io.savemat(path, tree)


WIDE = ",".join(["unit", *(f"c{i}" for i in range(4000))]) + "\n"
CASES = {
    "bytes of a manifest": ("a.csv", hollow(2**27), rows, "limit for its kind is 128 MB"),
    "bytes of readings": ("a.csv", hollow(2**29), columns, "512 MB"),
    "bytes of an export": ("a.csv", hollow(2**29), describe, "512 MB"),
    "bytes of MAT": ("a.mat", hollow(2**31), describe, "2048 MB"),
    "bytes of TOML": ("a.toml", hollow(2**20), read_toml, "1 MB"),
    "bytes of a model": ("a.model", hollow(2**31), load_model, "over 2 GB"),
    "bytes of ONNX": ("a.onnx", hollow(2**31), load_model, "over 2 GB"),
    "rows": ("a.csv", text("unit\n" + "a\n" * (2**20 + 1)), rows, "more than 1048576 rows"),
    "columns": ("a.csv", text("unit" + ",ab" * 10**6), columns, "limit is 4096"),
    "cells of a manifest": ("a.csv", text(WIDE + "a\n" * 10**4), rows, "limit is 33554432 cells"),
    "cells of readings": ("a.csv", text(WIDE + "a\n" * 10**5), columns, "134217728 cells"),
    "cells of a sheet": ("a.xlsx", stray_cell, columns, "1048576 rows and 16384 columns"),
    "a workbook unpacked": ("a.xlsx", swelling, describe, "512 MB"),
    "channels": ("a.npy", wide_npy, describe, "limit is 4096"),
    "pixels": ("a.png", huge_png, read_photo, "160 megapixels"),
    "nested lists": ("a.toml", text("a = " + "[" * 10**5), read_toml, "nested more than 32"),
    "nested keys": ("a.toml", text("a." * 10**5 + "a = 1"), read_toml, "nested more than 32"),
    "nested structs": ("a.mat", deep_mat, describe, "nested more than 32"),
}


@pytest.mark.parametrize("limit", CASES)
def test_a_refusal_takes_little_memory(tmp_path, limit):
    name, write, read, words = CASES[limit]
    write(path := tmp_path / name)
    with pytest.raises((InputError, UsageError), match=words):
        read(path)
    tracemalloc.start()  # Only now, so that imports do not count.
    with pytest.raises((InputError, UsageError)):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert peak < 20e6


def test_a_compressed_struct_is_measured_before_it_is_loaded(tmp_path, monkeypatch):
    scipy.io.savemat(tmp_path / "a.mat", {"run": {"x": np.zeros(10**5)}}, do_compression=True)
    monkeypatch.setattr("lineside.io.files.check_size.__defaults__", (10**5,))
    with pytest.raises(InputError, match="limit for its kind"):
        describe(tmp_path / "a.mat")
