"""Every kind of table and settings file gives the clean file's result, however it was saved."""

from pathlib import Path

import pytest
from kinds import KINDS
from spellings import TABLE_AXES, save_table, save_toml, ways

from lineside import LinesideError

N_COMBINATIONS = 12


@pytest.mark.parametrize("name", KINDS)
def test_every_variant_gives_the_clean_result(name, tmp_path):
    axes, make = KINDS[name]
    rows, run = make(tmp_path)
    save = save_table if axes is TABLE_AXES else save_toml
    clean, *variants = ways(axes, [cell for row in rows for cell in row], N_COMBINATIONS)
    expected = run(save(tmp_path / "saved", rows, clean))
    assert expected
    wrong = []
    for way in variants:
        try:
            found = run(save(tmp_path / "saved", rows, way))
        except LinesideError as error:
            found = str(error)
        if found != expected:
            change = {axis: choice for axis, choice in way.items() if choice != clean[axis]}
            wrong.append(f"{change}: {found if isinstance(found, str) else 'another result'}")
    assert not wrong, "\n".join(wrong)
    manual = (Path(__file__).parents[2] / "docs/files.md").read_text("utf-8")
    assert f"| {name} | {len(variants)} |" in manual
