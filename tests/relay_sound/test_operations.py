import numpy as np
import pytest
from knocks import knocks

from lineside import Recording, relay_sound
from lineside.relay_sound.mechanism import TYPES, Relay
from lineside.relay_sound.operations import PICK_UP, RELEASE, UNTOLD, find_operations
from lineside.relay_sound.simulator import Room

TIMES = 0.3 + 0.7 * np.arange(12)
PICK_UPS = np.arange(12) % 2 == 1


def working(keep=slice(None), strengths=np.where(PICK_UPS, 1, 0.5)):  # noqa: B008
    return knocks(TIMES[keep], strengths[keep], pitch=np.where(PICK_UPS, 1, 0.8)[keep])


def test_pick_up_is_told_from_release_even_after_a_missed_click():
    keep = np.arange(12) != 5
    kinds = find_operations(working(keep), 16000).kinds
    assert kinds.tolist() == np.where(PICK_UPS, PICK_UP, RELEASE)[keep].tolist()


def test_clicks_that_are_all_alike_are_not_told_apart():
    assert set(find_operations(knocks(TIMES), 16000).kinds) == {UNTOLD}


def test_a_neighbours_clicks_are_left_out_but_a_faint_one_on_time_is_kept():
    strengths = np.where(PICK_UPS, 1, 0.5)
    strengths[7] = 0.08
    samples = working(strengths=strengths)
    theirs = knocks([1.35, 3.4], 0.08, noise=0)
    samples[: len(theirs)] += theirs
    found = find_operations(samples, 16000)
    np.testing.assert_allclose(found.onsets_s, TIMES, atol=0.002)
    np.testing.assert_allclose(found.others_s, [1.35, 3.4], atol=0.002)


def test_without_a_model_timing_and_bounce_are_measured():
    times = (TIMES[:4, None] + [0, 0.003, 0.005, 0.025]).ravel()
    samples = knocks(times, [1, 0.6, 0.4, 0.9] * 4, rate=32000)
    (finding,) = relay_sound.diagnose(Recording(samples, 32000))
    values = {item.name: item.value for item in finding.evidence if item.kind == "measurement"}
    assert (finding.verdict, finding.reason) == ("unknown", "no_model")
    assert (values["clicks"], values["click_impacts"]) == (4, 4)
    assert values["click_bounce"] == pytest.approx(5, abs=0.5)
    assert values["click_duration"] == pytest.approx(25, abs=0.5)
    assert values["interval"] == pytest.approx(0.7, abs=0.002)


@pytest.mark.parametrize("name", TYPES)
def test_simulated_clicks_survive_a_phone(name):
    rng = np.random.default_rng(0)
    room = Room(background_db=-15, neighbour_db=-28, automatic_gain=True, overdrive=2, aac=True)
    samples, times_s = room.record(
        Relay.draw(name, rng).clicks([True, False] * 3, 32000, rng), 32000, rng
    )
    found = find_operations(samples.astype("f4"), 32000)
    np.testing.assert_allclose(found.onsets_s, times_s + 0.02, atol=0.025)


def test_a_weak_coil_picks_up_later_and_more_softly():
    rng = np.random.default_rng(0)
    relay = Relay.draw("JWXC-1700", rng)
    sound, weak = (
        next(blow for blow in one.blows(True, rng) if blow.part == "pole")
        for one in (relay, relay.with_fault("coil_break", 1))
    )
    assert weak.time_s > 1.5 * sound.time_s
    assert weak.strength < 0.7 * sound.strength
