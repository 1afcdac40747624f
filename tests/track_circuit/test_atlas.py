import numpy as np
import pytest
from scipy.stats import multivariate_normal

from lineside.track_circuit.atlas import Atlas, _quadratic_forms
from lineside.track_circuit.calibration import by_design, calibrate
from lineside.track_circuit.cells import cells_for
from lineside.track_circuit.channels import measure
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.parts import nominal_parts
from lineside.track_circuit.states import in_state


@pytest.mark.parametrize("d", [1, 6, 13])
def test_gaussians_factored_together_are_scipys(d):
    rng = np.random.default_rng(d)
    roots, means, x = rng.normal(size=(5, d, d + 2)), rng.normal(size=(5, d)), rng.normal(size=d)
    covariances = roots @ roots.mT
    rows = [covariances[:, row, row:].T.copy() for row in range(d)]
    forms, log_determinants = _quadratic_forms(rows, means.T)
    products = np.outer([1, *x], [1, *x])[np.tril_indices(d + 1)]
    ours = products @ forms - (log_determinants + d * np.log(2 * np.pi)) / 2
    theirs = [multivariate_normal(*one).logpdf(x) for one in zip(means, covariances, strict=True)]
    assert ours == pytest.approx(theirs)


def test_cells_solved_together_read_as_they_do_alone(site):
    parts, cells = nominal_parts(site.design), cells_for(site.design.capacitors)
    each = (solve(one.points.of(parts | {"ballast": one.ballasts})) for one in cells.sheets)
    together = np.concatenate([own["M6"].ravel() for own in each])[cells.seven[0]]
    for label, own in cells.of.items():
        log_size, leak = cells.traits[:, own]
        at_km = np.resize(cells.places[label], len(leak)) * parts["main_km"]
        alone = in_state(parts | {"ballast": 1 / leak}, label, np.exp(log_size), at_km)
        assert together[own] == pytest.approx(solve(alone)["M6"])


def test_a_reference_leaves_the_odds_of_an_invisible_fault_as_they_were(site):
    healthy = np.where(np.arange(13) < 6, site.healthy, np.nan)
    odds = Atlas(calibrate(by_design(site.design), healthy)).odds_in_reference()
    assert np.exp([odds["F5"], odds["F20"]]) == pytest.approx(0.2 / 11.5, rel=0.4)


def test_a_section_may_have_no_capacitors(site):
    belief = by_design(site.design.model_copy(update={"capacitors": 0, "length_m": 300}))
    atlas = Atlas(belief)
    broken = belief.logs(measure(in_state(belief.parts(), "broken_rail", 30.0, 0.2), belief.level))
    scores = atlas.score(np.array([belief.logs(belief.typical), broken]))
    assert [atlas.labels[best] for best in scores.log_p.argmax(axis=1)] == ["F1", "broken_rail"]
