import errno

import pytest

from lineside import LinesideError
from lineside.io.output import write_sheet, writing


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), LinesideError)],
)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, raised, seen):
    target = tmp_path / "out.txt"
    target.write_text("old")

    def write_half():
        with writing(target) as draft:
            draft.write_text("ha")
            raise raised

    with pytest.raises(seen):
        write_half()
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


def test_a_sheet_has_every_column_and_no_formula(tmp_path):
    write_sheet(tmp_path / "s.csv", [{"a": "@x", "b": -1.5}, {"=c": "轴, 1"}])
    text = (tmp_path / "s.csv").read_text(encoding="utf-8")
    assert text == "\ufeffa,b,'=c\n'@x,-1.5,\n,,\"轴, 1\"\n"
