import numpy as np
import pytest
import toy

from lineside.workflow.verbs import Verbs


def reproduce(folder, **options):
    toy.Linear.prepared.clear()
    return Verbs(toy.ASSET).reproduce(folder, jobs=1, **options)


def test_steps_share_their_preparation_and_the_papers_value_stands_beside_ours(tmp_path):
    figure, table = reproduce(tmp_path).to_dict()["exhibits"]
    assert len(toy.Linear.prepared) == 18
    assert (figure["number"], figure["note"]) == ("Figure 3", "Seen 2.")
    (compared,) = table["evidence"]
    assert compared["columns"][:3] == ["method", "paper's accuracy %", "accuracy %"]
    assert [row[:3] for row in compared["rows"]] == [["linear", 97.22, 100], ["nearest", None, 100]]


def test_an_interrupted_run_goes_on_from_its_last_finished_step(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    whole = reproduce(tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(toy, "beside_paper", interrupt)
        with pytest.raises(KeyboardInterrupt):
            reproduce(tmp_path)
    monkeypatch.setattr(toy, "write_bells", interrupt)
    resumed = reproduce(tmp_path)
    assert resumed.exhibits[0].to_dict() == whole.exhibits[0].to_dict()
    curves = (run.exhibits[0].evidence[0].series[1].y for run in (resumed, whole))
    np.testing.assert_array_equal(*curves)
    assert reproduce(tmp_path).to_dict() == resumed.to_dict()
    assert toy.Linear.prepared == []


def test_another_size_or_seed_or_a_damaged_step_is_done_afresh(tmp_path):
    reproduce(tmp_path)
    next(tmp_path.rglob("step2.*")).write_bytes(b"cut")
    for options, prepared in ({}, 18), ({"full": True}, 30), ({"seed": 1}, 18):
        assert len(reproduce(tmp_path, **options).exhibits) == 2
        assert len(toy.Linear.prepared) == prepared
