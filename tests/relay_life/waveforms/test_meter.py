import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lineside import Recording
from lineside.relay_life import features
from lineside.relay_life.waveforms.options import FEATURES, ROLES

COIL_TIMES = ("pickup_time_ms", "overtravel_time_ms", "release_time_ms", "release_voltage_v")
OF_BREAK = ("release_time_ms", "arc_energy_j", "arc_time_ms", "release_voltage_v")
OF_MAKE = ("pickup_time_ms", "bounce_time_ms", "overtravel_time_ms")
NEED_BOTH = ("contact_resistance_ohm", "arc_energy_j")


def only(recording, **options):
    (row,) = features(recording, **options).to_dicts()
    return row


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"noise": 0},
        {"noise": 0, "suppressor": "diode", "arc_shape": "decay"},
        {"suppressor": "flyback"},
        {"suppressor": "capacitor", "coil_v": 110},
        {"arc_shape": "flat", "arc_v": 90, "load_a": 0.5, "ohm": 0.4},
        {"arc_shape": "decay"},
        {"load_v": 220, "ohm": 0.3},
        {"arc": 0},
        {"flights": ()},
        {"rate": 20_000, "ohm": 0.2, "arc": 0.004},
        {"rate": 1_000_000},
        {"on": 0.0005, "seconds": 0.072},
        {"seconds": 10, "on": 3, "off": 3.6, "pickup": 0.15, "release": 0.06, "rate": 50_000},
    ],
    ids=str,
)
def test_features_of_many_rigs(rig, changes):
    relay = rig(**changes)
    row = only(relay.recording())
    assert (row["status"], row["notes"]) == ("ok", "")
    relay.check(row)


@given(
    pickup=st.floats(0.005, 0.025),
    release=st.floats(0.002, 0.015),
    arc=st.floats(0.001, 0.006),
    suppressor=st.sampled_from(["none", "diode", "flyback", "capacitor"]),
    arc_shape=st.sampled_from(["ramp", "flat", "decay"]),
    seed=st.integers(0, 1000),
)
def test_any_timing_is_recovered(rig, **changes):
    relay = rig(**changes, noise=0.001)
    relay.check(only(relay.recording()))


@pytest.mark.parametrize(
    ("without", "empty"),
    [
        (["coil_voltage"], ["release_voltage_v"]),
        (["coil_current"], ["overtravel_time_ms"]),
        (["contact_voltage"], NEED_BOTH),
        (["contact_current"], NEED_BOTH),
        (["coil_voltage", "coil_current"], COIL_TIMES),
        (["coil_voltage", "coil_current", "contact_voltage"], COIL_TIMES + NEED_BOTH),
        (["coil_voltage", "coil_current", "contact_current"], COIL_TIMES + NEED_BOTH),
    ],
    ids=str,
)
def test_a_missing_channel_costs_only_what_needs_it(rig, without, empty):
    row = only(rig().recording(*without))
    assert row["status"] == "ok"
    rig().check(row, *empty)


def test_reversed_probes_and_offsets_change_nothing(rig):
    relay = rig(suppressor="flyback")
    signals = {name: -samples for name, samples in relay.signals().items()}
    signals["contact_current"] += 0.3
    signals["coil_current"] += 0.004
    signals["contact_voltage"] += 0.1
    relay.check(only(relay.record(signals), contact_offset_v=0.1))


def test_the_loads_voltage_gives_all_but_the_resistance(rig):
    signals = rig().signals()
    signals["contact_voltage"] = 24 - signals["contact_voltage"]
    rig().check(only(rig().record(signals)), "contact_resistance_ohm")
    del signals["contact_current"]
    rig().check(only(rig().record(signals)), *NEED_BOTH)


def test_an_eight_bit_oscilloscope_with_slow_probes(rig):
    relay = rig(ohm=0.2, noise=0.004)
    signals = {}
    for name, samples in relay.signals().items():
        step = samples.max() / 200
        signals[name] = step * np.round(
            signal.lfilter([0.7], [1, -0.3], samples - samples[0]) / step + samples[0] / step
        )
    relay.check(only(relay.record(signals)))


def test_a_spike_in_the_closed_contact_is_neither_bounce_nor_resistance(rig):
    signals = rig().signals()
    signals["contact_voltage"][9000:9020] = 24
    signals["coil_voltage"][16000] = 30
    rig().check(only(rig().record(signals)))


def test_a_back_contact_parts_on_pick_up_and_makes_on_release(rig):
    coil = rig(on=0.005, off=0.06).signals()
    contact = rig(on=0, pickup=0.02, off=0.06, release=0.005).signals()
    signals = coil | {name: np.roll(contact[name], 10_000) for name in list(contact)[2:]}
    row = only(rig().record(signals))
    assert row["status"] == "ok"
    measured = [row[name] for name in ("pickup_time_ms", "release_time_ms", "bounce_time_ms")]
    assert measured == pytest.approx([10, 10, 1.4], abs=0.011)
    assert row["contact_resistance_ohm"] == pytest.approx(0.05, rel=0.03)


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("without", [(), ("contact_current",), ("contact_voltage",)], ids=str)
def test_failures_are_named(rig, noise, without):
    open_row = only(rig(makes=False, noise=noise).recording(*without))
    assert open_row["status"] == "failed_to_make"
    assert [open_row[name] for name in FEATURES] == [None] * 8
    assert "did not close" in open_row["notes"]

    welding = only(rig(breaks=False, noise=noise).recording(*without))
    assert welding["status"] == "failed_to_break"
    assert welding["pickup_time_ms"] == pytest.approx(12, abs=0.01)
    assert [welding[name] for name in OF_BREAK] == [None] * 4

    welded = rig(noise=noise).signals() | {
        name: np.resize(samples[5000:11_000], len(samples))
        for name, samples in list(rig(noise=noise).signals().items())[2:]
    }
    welded = {name: samples for name, samples in welded.items() if name not in without}
    assert only(rig().record(welded))["status"] == "failed_to_break"


def test_hum_on_an_open_contact_is_no_make(rig):
    signals = rig(makes=False, noise=0.0002).signals()
    signals["contact_current"] += 0.05 * np.sin(2 * np.pi * 50 * np.arange(20_000) / 200_000)
    assert only(rig().record(signals))["status"] == "failed_to_make"


def test_half_an_operation_is_no_failure(rig):
    signals = rig().signals()
    make = only(rig().record({name: x[:8000] for name, x in signals.items()}))
    parting = only(rig().record({name: x[8000:] for name, x in signals.items()}))
    assert make["status"] == parting["status"] == "incomplete"
    rig().check(make, *OF_BREAK)
    rig().check(parting, *OF_MAKE)
    cut_short = only(rig().record({name: x[:13_000] for name, x in signals.items()}))
    assert cut_short["status"] == "incomplete"


def test_missing_samples_empty_what_rests_on_them(rig):
    signals = rig().signals()
    signals["contact_voltage"][[5000, 13_700]] = np.nan, np.inf
    rig().check(only(rig().record(signals)), "arc_energy_j")


def test_an_ac_load_is_not_called_a_failure(rig):
    signals = rig().signals()
    for name in "contact_voltage", "contact_current":
        signals[name] *= np.sin(2 * np.pi * 50 * np.arange(20_000) / 200_000)
    row = only(rig().record(signals))
    assert row["status"] == "cannot_assess"
    assert "AC" in row["notes"]


@pytest.mark.parametrize("hum", [0, 1])
def test_noise_and_hum_hold_no_operation(hum):
    samples = np.random.default_rng(0).normal(0.02, 0.01, (2, 40_000))
    samples += hum * np.sin(2 * np.pi * 50 * np.arange(40_000) / 200_000)
    row = only(Recording(samples, 200_000, ["coil_voltage", "contact_voltage"]))
    assert row["status"] == "cannot_assess"
    assert "no operation" in row["notes"]


def test_a_contact_worked_faster_than_it_is_given_to_settle():
    closed = np.tile(np.r_[np.zeros(400), np.ones(20), np.zeros(10), np.ones(370)], 50)
    table = features(Recording(5 - 5 * np.r_[closed, np.zeros(400)], 100_000))
    assert table["bounce_time_ms"].to_list() == [0.3] * 50


@pytest.mark.parametrize("closed_v", [0, 5])
def test_real_key_presses_are_counted(data, closed_v):
    folder = data / "life" / "keyswitch_bounce"
    edges = pl.read_csv(folder / "edges.csv")
    for capture in pl.read_csv(folder / "captures.csv").iter_rows(named=True):
        own = edges.filter(capture=capture["capture"])
        closed = np.repeat(own["closed"], np.diff(own["sample"], append=capture["samples"]))
        volts = np.where(closed, closed_v, 5 - closed_v)
        table = features(Recording(volts, capture["sample_rate_hz"]))
        assert table["status"].to_list() == ["ok"] * capture["presses"], capture["capture"]


def test_an_inductive_load_a_noisy_arc_and_ringing(rig):
    relay, since = rig(arc=0.004, arc_v=40), np.arange(10_320) / 200_000
    signals = relay.signals()
    rising = -np.expm1(-since[:10_200] / 0.004)
    signals["contact_current"][3400:13_600] *= rising
    signals["contact_voltage"][3680:13_600] += 0.25 * (rising[280:] - 1)
    signals["contact_voltage"][13_600:14_400] += np.random.default_rng(0).normal(0, 2, 800)
    signals["contact_voltage"][14_400:] += (30 * np.exp(-since / 5e-4) * np.sin(6e4 * since))[:5600]
    relay.check(only(relay.record(signals)))
    del signals["contact_voltage"]
    relay.check(only(relay.record(signals)), "bounce_time_ms", *NEED_BOTH)


def test_a_contact_that_creeps_before_it_parts_and_settles_after_it_makes(rig):
    signals = rig().signals()
    signals["contact_voltage"][13_400:13_600] += np.linspace(0, 1.2, 200)
    signals["contact_voltage"][3680:5680] += np.exp(-np.arange(2000) / 300)
    rig().check(only(rig().record(signals)))


def test_a_rounded_dip_seats_at_its_lowest(rig):
    signals, t = rig().signals(), np.arange(11_000) / 200_000
    current = -0.1 * np.expm1(-t / 0.003) - 0.03 * np.exp(-(((t - 0.015) / 0.001) ** 2))
    signals["coil_current"][1000:12_000] = current
    assert only(rig().record(signals))["overtravel_time_ms"] == pytest.approx(3, abs=0.05)
    signals["coil_current"][1000:12_000] = -0.1 * np.expm1(-t / 0.003)
    rig().check(only(rig().record(signals)), "overtravel_time_ms")


def test_a_recording_that_starts_with_the_coil(rig):
    rig(on=0).check(only(rig(on=0).recording()))
    late = rig().record({name: x[2000:] for name, x in rig().signals().items()})
    rig().check(only(late), "pickup_time_ms")


def test_a_coil_voltage_that_has_not_died_away_by_the_end(rig):
    signals = rig(noise=0.0005).signals()
    signals["coil_voltage"][12_000:] += 24 * np.exp(-np.arange(8000) / 9000)
    row = only(rig().record(signals))
    assert row["release_time_ms"] == pytest.approx(8, rel=0.01)
    assert row["release_voltage_v"] == pytest.approx(24 * np.exp(-1600 / 9000), rel=0.01)


@given(st.integers(0, 10**6), st.integers(1, 300), st.sampled_from([100, 2000, 200_000]))
def test_any_steps_give_rows_with_a_value_or_a_reason(seed, n_steps, rate):
    rng = np.random.default_rng(seed)
    names = rng.permutation(ROLES)[: rng.integers(1, 5)].tolist()
    steps = rng.choice([0, 0, 1, 1, 0.5, -3], (len(names), n_steps))
    samples = steps.repeat(rng.geometric(rng.choice([0.5, 0.02]), n_steps), axis=1)
    samples += rng.choice([0, 0.01]) * rng.standard_normal(samples.shape)
    for row in features(Recording(samples, rate, names)).to_dicts():
        assert "lineside failed" not in row["notes"]
        assert all(row[name] is not None or row["notes"] for name in FEATURES)
        assert all((row[name] or 0) >= 0 for name in FEATURES[:-1])


def test_an_ac_coil_leaves_the_contacts_own_features(rig):
    signals = rig().signals()
    for name in "coil_voltage", "coil_current":
        signals[name] *= np.sin(2 * np.pi * 50 * np.arange(20_000) / 200_000)
    rig().check(only(rig().record(signals)), *COIL_TIMES)


def test_a_contact_that_rests_low_is_closed_when_high_unless_told(command, tmp_path):
    np.save(
        path := tmp_path / "key.npy", np.repeat([0, 5, 0, 5, 0, 5, 0], [50, 2, 1, 50, 50, 50, 50])
    )
    flags = ("relay-life", "features", path, "--sample-rate", 1000, "--json")
    presumed, told = command(*flags), command(*flags, "--closed", "low")
    assert [row["bounce_time_ms"] for row in presumed.json] == [3, 0]
    assert [row["status"] for row in told.json] == ["incomplete", "ok", "incomplete"]
    assert "--closed low" in presumed.err
    assert "--closed low" not in told.err


def test_a_current_beyond_the_recorders_range_gives_no_resistance_or_energy(rig):
    relay = rig()
    signals = relay.signals()
    cut = signals["contact_current"].clip(max=0.7 * relay.load_a)
    row = only(relay.record(signals | {"contact_current": cut}))
    assert (row["status"], row["contact_resistance_ohm"], row["arc_energy_j"]) == ("ok", None, None)
    assert "current is beyond the recorder's range" in row["notes"]


@pytest.mark.parametrize("offset", [0, 0.25, 0.5])
def test_a_steady_current_on_a_coarse_recorder_is_not_taken_for_clipped(rig, offset):
    relay = rig(noise=0.001)
    signals = relay.signals()
    step = relay.load_a / (100 - offset)
    coarse = (signals["contact_current"] / step + offset).round() * step
    row = only(relay.record(signals | {"contact_current": coarse}))
    assert row["contact_resistance_ohm"] == pytest.approx(relay.ohm, rel=0.05)


def test_an_arc_beyond_the_recorders_range_gives_no_energy(rig):
    relay = rig(arc_shape="flat", arc_v=90, load_a=0.5, ohm=0.4)
    signals = relay.signals()
    row = only(relay.record(signals | {"contact_voltage": signals["contact_voltage"].clip(max=40)}))
    assert row["arc_energy_j"] is None
    assert "beyond the recorder's range" in row["notes"]
    assert row["arc_time_ms"] == pytest.approx(1.5, abs=0.015)


@pytest.mark.parametrize("noise", [0, 0.001, 0.004, 0.01, 0.02])
def test_a_steady_arc_on_a_coarse_recorder_is_not_taken_for_clipped(rig, noise):
    relay = rig(arc_shape="flat", arc_v=30, noise=noise)
    signals = relay.signals()
    burning = slice(13_600, 13_900)
    signals["contact_voltage"][burning] -= np.linspace(0, 4.8, 300)
    signals["contact_voltage"] = (signals["contact_voltage"] * 5).round() / 5
    assert only(relay.record(signals))["arc_energy_j"] == pytest.approx(30 * 2.5 * 0.0015, rel=0.03)
