"""Comparisons with healthy recordings, on clicks of two blows."""

import numpy as np
import pytest
import soundfile
from knocks import knocks
from scipy import signal

from lineside import Recording, relay_sound
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.odd_clicks import suspects
from lineside.relay_sound.verdicts import too_many

RATE = 16000


def working(seed, count=8, *, slowed=1.0, first=0.5, noise=0.002):
    """Pick-ups of 12 ms and releases of 20 ms in turn."""
    rng = np.random.default_rng(seed)
    starts, pick_ups = 0.2 + 0.4 * np.arange(count), np.arange(count) % 2 == 0
    gaps = np.where(pick_ups, 0.012 * slowed, 0.02) * rng.lognormal(0, 0.02, count)
    sizes = np.where(pick_ups, 0.6, 0.35)
    return knocks(
        np.r_[starts, starts + gaps],
        np.r_[first * sizes, sizes],
        pitch=np.repeat([1.9, 1.0], count),
        decay_s=0.005,
        noise=noise,
        seed=seed,
    )


def elsewhere(samples):
    """Through a dull microphone, in a room that echoes."""
    echoes = np.random.default_rng(0).normal(0, 0.012, 3000) * np.exp(-np.arange(3000) / 900)
    return signal.lfilter([1, 0.9], 1, signal.fftconvolve(samples, np.r_[1, np.zeros(50), echoes]))


def judged(samples, model):
    return relay_sound.diagnose(Recording(samples, RATE), model=model)[0]


def trained(takes):
    return relay_sound.train([Recording(take, RATE) for take in takes], jobs=1)


@pytest.fixture(scope="module")
def model():
    return trained(working(seed) for seed in range(3))


@pytest.mark.parametrize("count", [1, 8, 50])
def test_an_unchanged_relay_is_cleared_however_many_its_clicks(model, count):
    assert judged(working(10, count), model).verdict == "no_fault"


def test_another_room_and_phone_give_no_all_clear_and_no_fault(model):
    found = judged(elsewhere(working(11)), model)
    assert (found.verdict, found.reason) == ("unknown", "not_comparable")


@pytest.mark.parametrize("heard", [np.asarray, elsewhere])
def test_a_slow_pick_up_is_a_fault_through_any_room_and_phone(model, heard):
    assert judged(heard(working(12, slowed=1.25)), model).verdict == "fault"


def test_a_softer_first_blow_is_a_fault(model):
    assert judged(working(13, first=0.35), model).verdict == "fault"


def test_one_reference_cannot_establish_a_small_change_of_balance():
    lone = trained([working(0)])
    verdicts = [judged(working(0, first=first), lone).verdict for first in (0.5, 0.395, 0.3)]
    assert verdicts == ["no_fault", "unknown", "fault"]


def test_three_slow_clicks_among_fifty_are_no_all_clear(model):
    slowed = np.where(np.isin(np.arange(50), [4, 20, 42]), 1.25, 1)
    found = judged(working(14, 50, slowed=slowed), model)
    marks = next(item.marks for item in found.evidence if item.name == "recording")
    assert found.verdict != "no_fault"
    assert marks[0].at == pytest.approx([1.8, 8.2, 17.0], abs=0.005)


def test_a_room_that_is_always_loud_gives_no_all_clear(tmp_path):
    for seed in range(2):
        soundfile.write(tmp_path / f"{seed}.wav", working(seed, noise=0.035), RATE)
    (found,) = relay_sound.diagnose(Recording(working(15, noise=0.035), RATE), reference=tmp_path)
    assert (found.verdict, found.reason) == ("unknown", "too_noisy")


@pytest.mark.parametrize(("count", "marked"), [(10, 0), (50, 2)])
def test_slightly_odd_strokes_count_among_enough_clicks(count, marked):
    kinds, strokes = np.resize([1, -1], count), np.tile([2.5, 0, 3, 2.0], (count, 1))
    strokes[[7, 8], 2] += 2
    heard = Heard(kinds, kinds, kinds, False, 32000, strokes=strokes)
    assert suspects(heard, np.full(count, -5.0), doubtful=-2, unhealthy=2).sum() == marked


@pytest.mark.parametrize("count", [50, 500])
def test_chance_near_a_boundary_raises_no_alarm_but_a_few_odd_clicks_do(count):
    rng, kinds = np.random.default_rng(0), np.resize([1, -1], count)
    heard = Heard(kinds, kinds, kinds, False, RATE)

    def alarms(shift):
        scores = rng.normal(0, 1.5, (40, count)) + shift * (np.arange(count) % 17 == 0)
        return sum(too_many(suspects(heard, one, doubtful=-2, unhealthy=2)) for one in scores)

    assert alarms(0) <= 2
    assert alarms(10) == 40
