import numpy as np
import pytest
from scipy.stats import multivariate_normal

from lineside.track_circuit.atlas import Atlas, _quadratic_forms
from lineside.track_circuit.calibration import by_design
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.parts import nominal_parts
from lineside.track_circuit.states import STATES, in_state, in_states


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


def test_states_solved_together_read_as_they_do_alone(site):
    parts, places = nominal_parts(site.design), np.array([0.1, 0.8])
    states = [(label, state.size(places), places) for label, state in STATES.items()]
    together = solve(in_states(parts, states))
    for name in "M1", "M3", "M6", "small_track":
        alone = np.concatenate([solve(in_state(parts, *state))[name] for state in states])
        assert together[name] == pytest.approx(alone)


def test_a_section_may_have_no_capacitors(site):
    belief = by_design(site.design.model_copy(update={"capacitors": 0, "length_m": 300}))
    atlas = Atlas(belief)
    broken = belief.predict(in_state(belief.parts(), "broken_rail", 30.0, 0.2))
    scores = atlas.score(np.array([belief.logs(belief.typical), broken]))
    assert [atlas.labels[best] for best in scores.log_p.argmax(axis=1)] == ["F1", "broken_rail"]
