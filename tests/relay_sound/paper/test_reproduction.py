import json

from lineside import relay_sound
from lineside.relay_sound.paper import figures, reproduction


def test_a_tiny_reproduction_has_the_papers_exhibits_and_values(shallow, tmp_path, monkeypatch):
    quick = {"image_size": 32, "epochs": 0, "late_epochs": 1}
    monkeypatch.setattr(reproduction, "REDUCED", reproduction.Size(1, 4, 3, 2, quick))
    result = relay_sound.reproduce(tmp_path, jobs=1).to_dict()
    exhibits = {one["number"]: one["evidence"] for one in result["exhibits"]}
    assert json.dumps(result, allow_nan=False)
    assert {f"Table {n}" for n in range(2, 7)} | {"Figure 9", "Figure 12"} <= set(exhibits)
    assert all(exhibits.values())
    assert exhibits["Table 3"][0]["rows"][0][:2] == ["paper", 96.3]
    assert exhibits["Beyond the paper"][0]["columns"][-3:] == ["parameters M", "GFLOPs", "epoch s"]
    assert [row[0] for row in exhibits["Table 6"][0]["rows"]] == list(figures.ABLATION)
    assert [row[0] for row in exhibits["Table 5"][0]["rows"]] == ["1", "2", "mean", "sd"]
