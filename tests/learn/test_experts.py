import numpy as np
import pytest

from lineside.learn.experts import Expert, Panel, balanced, take_turns, weigh_experts


def rings(rng, count):
    y = np.arange(count) % 2
    angle = rng.uniform(0, 2 * np.pi, count)
    X = (1 + y[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return (X + rng.normal(0, 0.1, X.shape)).astype("f4"), y


def test_an_expert_learns_a_curved_boundary():
    rng = np.random.default_rng(0)
    (X, y), (new, truth) = rings(rng, 200), rings(rng, 200)
    expert, _, _ = Expert.train(X[:, None], y, np.arange(200) % 5, np.arange(60))
    panel = Panel({"place": expert})
    (scores,) = panel.scores(panel.distances(new.view([("place", "f4", 2)])[:, 0]))
    assert np.mean(scores.argmax(axis=1) == truth) > 0.97


def test_held_out_scores_do_not_know_their_own_folds_labels():
    rng = np.random.default_rng(1)
    groups = np.arange(400) // 10
    y = rng.integers(2, size=40)[groups]
    X = (rng.normal(size=(40, 30))[groups] + rng.normal(0, 0.1, (400, 30))).astype("f4")
    expert, held_out, distances = Expert.train(X[:, None], y, groups % 5, np.arange(0, 400, 3))
    assert np.mean(Panel({"all": expert}).scores(distances)[0].argmax(axis=1) == y) == 1
    assert np.mean(held_out.argmax(axis=1) == y) < 0.7


def test_a_block_that_is_mostly_constant_can_be_fitted():
    X, y = np.zeros((50, 1, 3), "f4"), (np.arange(50) < 10).astype(int)
    X[:10] = 1
    _, held_out, _ = Expert.train(X, y, np.arange(50) % 5, np.arange(50))
    assert held_out.argmax(axis=1).tolist() == y.tolist()


def test_the_expert_that_knows_gets_the_weight():
    rng = np.random.default_rng(2)
    y = np.arange(300) % 3
    scores = rng.normal(0, 0.4, (300, 3, 2))
    scores[..., 1] += np.eye(3)[y]
    guessing, knowing = weigh_experts(scores, y, n_units=100)
    assert knowing > 5 * guessing


def test_rare_classes_are_raised_and_take_turns():
    y = np.repeat([0, 1], [90, 10])
    assert np.bincount(y, balanced(y)) == pytest.approx([0.9 / 1.4, 0.5 / 1.4])
    assert np.bincount(y[take_turns(y, 30, np.random.default_rng(0))]).tolist() == [20, 10]
