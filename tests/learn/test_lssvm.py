import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel

from lineside.learn.lssvm import LSSVM, GeneticLSSVM, solve_lssvm


def bordered(kernel, targets, penalty):
    """Suykens's linear system, as the textbook writes it."""
    n = len(kernel)
    system = np.block([[0, np.ones(n)], [np.ones((n, 1)), kernel + np.eye(n) / penalty]])
    solution = np.linalg.solve(system, np.vstack([np.zeros(targets.shape[1]), targets]))
    return solution[1:], solution[0]


@given(st.integers(3, 15), st.floats(-3, 2), st.floats(-1, 3), st.integers(0, 99))
def test_the_solution_and_its_leave_one_out_are_exact(n, log_gamma, log_penalty, seed):
    rng = np.random.default_rng(seed)
    kernel = rbf_kernel(rng.normal(size=(n, 3)), gamma=10**log_gamma)
    targets, penalty = rng.normal(size=(n, 2)), 10**log_penalty
    weights, bias, left_out = solve_lssvm(kernel, targets, penalty)
    for ours, textbook in zip((weights, bias), bordered(kernel, targets, penalty), strict=True):
        np.testing.assert_allclose(ours, textbook, atol=1e-6)
    for one in range(n):
        rest = np.arange(n) != one
        weights, bias = bordered(kernel[rest][:, rest], targets[rest], penalty)
        np.testing.assert_allclose(left_out[one], kernel[one, rest] @ weights + bias, atol=1e-6)


def test_variance_is_sigma_squared():
    X, y = make_moons(40, noise=0.3, random_state=0)
    machine = LSSVM(0.2, 3.0).fit(X, y)
    weights, bias = bordered(rbf_kernel(X, gamma=1 / 0.4), np.eye(2)[y], 3.0)
    outputs = rbf_kernel(X + 0.1, X, gamma=1 / 0.4) @ weights + bias
    odds = np.diff(np.log(machine.predict_proba(X + 0.1)))
    np.testing.assert_allclose(odds, machine.sharpness_ * np.diff(outputs), atol=1e-8)


def test_above_its_limit_it_still_learns_from_every_sample():
    X, y = make_moons(1500, noise=0.3, random_state=0)
    exact, bounded = (LSSVM(0.3, max_support=most).fit(X, y) for most in (1500, 60))
    assert bounded.support_.shape == (60, 2)
    assert np.mean(bounded.predict(X) == exact.predict(X)) > 0.99


def test_the_search_finds_the_narrow_kernel_that_fine_stripes_need():
    rng = np.random.default_rng(0)
    X = rng.random((500, 1))
    y = (X[:, 0] * 16).astype(int) % 2
    tuned = GeneticLSSVM(search={"population": 12, "generations": 5}).fit(X[:250], y[:250])
    assert LSSVM(0.6).fit(X[:250], y[:250]).score(X[250:], y[250:]) < 0.7
    assert tuned.score(X[250:], y[250:]) > 0.92
    assert tuned.variance_ < 0.01
    assert np.all(np.diff(tuned.history_) >= 0)


def test_fitness_does_not_reward_memorising():
    rng = np.random.default_rng(0)
    tuned = GeneticLSSVM(search={"population": 12, "generations": 3})
    assert tuned.fit(rng.random((200, 4)), rng.integers(2, size=200)).history_[-1] < 0.65


def test_a_penalty_must_be_positive():
    with pytest.raises(ValueError, match="penalty"):
        LSSVM(penalty=0).fit([[0], [1]], [0, 1])
