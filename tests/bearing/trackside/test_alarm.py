import numpy as np
import pytest

from lineside.bearing.trackside.alarm import ALARM, Reading, leading, site_bars, train_bars
from lineside.errors import UsageError


def reading(evidence, level_db=-18.0):
    return Reading(float(evidence), level_db, 90.0, (3000.0, 3300.0))


def axles(evidence, level_db=-18.0):
    return [{"outer": reading(value, level_db)} for value in evidence]


def test_a_sites_bar_follows_the_tail_of_its_healthy_axles():
    healthy = np.random.default_rng(0).exponential(2.0, 20_000)
    # An exponential tail of scale 2 leaves 2e-5 above 21.6.
    assert site_bars(axles(healthy))["outer"].evidence == pytest.approx(21.6, abs=1.5)


def test_a_quiet_site_keeps_the_bar_for_noise_despite_some_faults():
    evidence = np.r_[np.random.default_rng(0).normal(-1, 0.6, 930), np.full(70, 60)]
    assert site_bars(axles(evidence))["outer"].evidence == ALARM


def test_faulty_traffic_does_not_teach_a_site_to_miss_loud_faults():
    bar = site_bars(axles(np.linspace(0, 90, 100), level_db=0.0))["outer"]
    assert bar.margin(reading(60, level_db=-3)) > 0


def test_too_little_traffic_is_refused():
    with pytest.raises(UsageError, match="at least 16 axles"):
        site_bars(axles([0, 1, 2]))


def test_a_train_that_is_half_faulty_keeps_the_bar_for_noise():
    assert train_bars(axles([-1, 50] * 10))["outer"].evidence == ALARM


def test_blows_at_the_inner_races_rate_between_those_of_a_flat_name_the_bearing():
    quiet = dict.fromkeys(("outer", "inner", "roller", "other"), -2.0) | {"wheel_flat": 18.0}
    assert leading(quiet) == "wheel_flat"
    assert leading(quiet | {"inner": 6.0}) == "inner"
