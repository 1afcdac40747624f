import json

from lineside import bearing
from lineside.bearing.paper import reproduction, signal_figures


def test_a_small_reproduction_has_the_papers_exhibits_and_values(tmp_path, monkeypatch):
    quick = {"q_search": "none", "omp": False, "iterations": 10, "population": 2, "generations": 1}
    monkeypatch.setattr(reproduction, "REDUCED", reproduction.Size(5, 2, 1, 12000, quick))
    monkeypatch.setattr(signal_figures, "search_q", lambda *_, **__: (8.0, 1.5))
    result = json.loads(json.dumps(bearing.reproduce(tmp_path, jobs=1).to_dict(), allow_nan=False))
    exhibits = {exhibit["number"]: exhibit["evidence"] for exhibit in result["exhibits"]}
    assert {f"Figure {n}" for n in (*range(4, 10), *range(13, 22))} <= set(exhibits)
    assert all(exhibits.values())
    assert result["size"].startswith("20 passes")
    assert exhibits["Table 6 and Figure 22"][0]["rows"][0][:2] == ["paper", 97.22]
    assert exhibits["Figure 7"][-1]["value"] > 0.9
