"""The verdict on one stretch of signal."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineside.bearing.bench.search import Search, Suspect
from lineside.bearing.bench.steadiness import swings_more
from lineside.bearing.geometry import Geometry
from lineside.dsp.combs import HARMONICS, Comb, CombMap
from lineside.dsp.envelope import envelope_spectra
from lineside.dsp.whitening import Whitener
from lineside.errors import InputError
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Verdict
from lineside.message import Message
from lineside.recording import Array

# Healthy bearings show fault lines too, so the alarm is on strength and not on significance.
ALARM = 0.15
_ACT = 0.45
# As shares of the alarm, what is too strong to pass as healthy: fault lines, lines that would be
# fault lines at another speed, impacts at any other rate, and the shaft's or the supply's own.
_DOUBT = 2 / 3
_ELSEWHERE = 0.85
_STRAY = 1.4
_MACHINE = 2.0
# And the line that random knocks, or the noise in a brief recording, may hide.
_HIDDEN = 4 / 3
# Series of tones are mostly the machine's own, so what they show must be stronger.
_TONAL_HANDICAP = 0.075
_MACHINE_ORDERS = 32

_FEWEST_TURNS = 8
_FEWEST_SAMPLES = 2000
_SWING_S = 0.05
_UNSTEADY_DB = 10.0
_UNEVEN_DB = 4.0
_ONLY_TONES = 2e-5

_INSPECT_ODDS, _ACT_ODDS = (share / (1 - share) for share in (SEVERITY_INSPECT, SEVERITY_ACT))
_STEEPNESS = math.log(_ACT_ODDS / _INSPECT_ODDS) / math.log(_ACT / ALARM)


@dataclass(frozen=True)
class Judgement:
    """A verdict, and what it rests on.

    Attributes
    ----------
    suspects
        The best case against each part, likeliest first.
    blamed
        Those that the verdict is about.
    comb
        The comb that the verdict is about, or else the strongest that is near to a fault line.
    level
        Its strength over the alarm's.
    """

    verdict: Verdict
    reason: str
    search: Search
    suspects: tuple[Suspect, ...]
    blamed: tuple[Suspect, ...] = ()
    comb: Comb | None = None
    level: float = 0.0

    @property
    def label(self) -> str | None:
        """The state found, or None if the verdict is ``unknown``."""
        if self.verdict != "fault":
            return "healthy" if self.verdict == "no_fault" else None
        return "combined" if len(self.blamed) > 1 else self.blamed[0].part

    @property
    def severity(self) -> float:
        """0 with no lines, `SEVERITY_INSPECT` at the alarm, and rising ever more slowly to 1."""
        odds = _INSPECT_ODDS * self.level**_STEEPNESS
        return float(odds / (1 + odds))


@np.errstate()  # which also puts the size of the buffers back
def judge(
    samples: Array,
    sample_rate: float,
    geometry: Geometry,
    rpm: float,
    tolerance: float,
    *,
    alarm: float = ALARM,
) -> Judgement:
    """Judge samples that have passed screening, from a shaft within `tolerance` of `rpm`."""
    shaft_hz, orders = rpm / 60, geometry.orders
    cage_hz, fastest_hz = shaft_hz * orders["cage"], shaft_hz * max(orders.values())
    _check_coverage(len(samples), sample_rate, shaft_hz, fastest_hz)
    np.setbufsize(1024)  # or NumPy copies short rows together before it works on them
    whitener = Whitener(samples, sample_rate, cell_hz=fastest_hz)

    def search(combs_above_hz: float, handicap: float) -> Search:
        spectra = envelope_spectra(
            whitener.whitened(combs_above_hz),
            whitener.step_hz,
            whitener.noise,
            slowest_hz=cage_hz,
            fastest_hz=fastest_hz,
            harmonics=HARMONICS + 1,
        )
        return Search(CombMap(spectra, 0.2 * shaft_hz, handicap), orders, shaft_hz, tolerance)

    without_tones = search(math.inf, 0)
    judgement = _by_fault_lines(without_tones, alarm)
    if whitener.comb_share(_MACHINE_ORDERS * shaft_hz) > alarm / 3:
        # Blows that never slip are a series of tones, and were removed with the machine's own.
        tonal = _by_fault_lines(search(_MACHINE_ORDERS * shaft_hz, _TONAL_HANDICAP), alarm)
        if _concern(tonal) > _concern(judgement):
            judgement = tonal
    if judgement.verdict == "no_fault":
        judgement = _by_machine_lines(without_tones, alarm) or judgement

    if whitener.noise_share < _ONLY_TONES and not judgement.blamed:
        return replace(judgement, verdict="unknown", reason="only_tones")
    if _is_unsteady(judgement, whitener, cage_hz):
        return replace(judgement, verdict="unknown", reason="unsteady", blamed=())
    if judgement.verdict == "no_fault" and without_tones.combs.faintest(cage_hz) > _HIDDEN * alarm:
        return replace(judgement, verdict="unknown", reason="masked")
    return judgement


def _by_fault_lines(search: Search, alarm: float) -> Judgement:
    """The verdict from all the combs that the shaft and the supply do not explain."""
    suspects = search.suspects()

    def about(verdict: Verdict, reason: str, *blamed: Suspect) -> Judgement:
        level = max(suspect.strength for suspect in blamed) / alarm
        return Judgement(verdict, reason, search, tuple(suspects), blamed, blamed[0].comb, level)

    wide = 0.27 + 1.3 * search.tolerance  # the speed may have been given a fifth wrong
    if strong := [suspect for suspect in suspects if suspect.strength >= alarm]:
        first = strong[0]
        if rival := search.at_another_speed(first, wide):
            return about("unknown", "unmatched_impacts", rival)
        if search.is_foreign(first):
            return replace(about("unknown", "unmatched_impacts", first), blamed=())
        others = [s for s in suspects if s is not first and s.strength >= _DOUBT * alarm]
        second = [other for other in others if search.is_separate(other, first)]
        return about("fault", "fault_lines", first, *second)
    near = max(suspects, key=lambda suspect: suspect.strength, default=None)
    nearest = near.strength if near else 0.0
    for suspect in search.suspects(wide, least=_ELSEWHERE * alarm / 3):
        if suspect.strength >= max(_ELSEWHERE * alarm, 1.1 * nearest):
            return about("unknown", "unmatched_impacts", suspect)
    if near and near.strength >= _DOUBT * alarm:
        return about("unknown", "weak_fault_lines", near)
    for comb in search.combs.combs(0, math.inf, most=5, least=_STRAY * alarm):
        if not search.is_machine(comb):
            level = comb.strength / alarm
            return Judgement(
                "unknown", "unmatched_impacts", search, tuple(suspects), (), comb, level
            )
    if faint := search.faint(suspects):
        return about("unknown", "weak_fault_lines", faint)
    closest = near.comb if near else None
    return Judgement(
        "no_fault", "no_fault_lines", search, tuple(suspects), (), closest, nearest / alarm
    )


def _by_machine_lines(search: Search, alarm: float) -> Judgement | None:
    """A doubt if the machine itself knocks, or has a line just where a fault's may be."""
    spans = [search.span(order) for order in search.orders.values()]
    for comb in search.combs.combs(0, math.inf, most=5, least=alarm):
        hides = any(low <= comb.rate_hz <= high for low, high in spans)
        if comb.strength >= (1 if hides else _MACHINE) * alarm:
            suspects, level = tuple(search.suspects()), comb.strength / (_MACHINE * alarm)
            return Judgement("unknown", "machine_impacts", search, suspects, (), comb, level)
    return None


def _is_unsteady(judgement: Judgement, whitener: Whitener, cage_hz: float) -> bool:
    """Whether the level swings as that of a voice does, whose pitch can pass for a fault line."""
    swings = partial(swings_more, whitener.spectrum, whitener.step_hz)
    if not swings(_SWING_S, _UNSTEADY_DB):
        return False
    if judgement.verdict == "no_fault":
        return True
    # A fault's level swings too, but evens out over a turn of the cage, unless the cage knocks.
    knocking = any(suspect.part == "cage" for suspect in judgement.blamed)
    return not knocking and swings(max(1.2 / cage_hz, _SWING_S / 2), _UNEVEN_DB)


def _concern(judgement: Judgement) -> tuple[int, float]:
    return ["no_fault", "unknown", "fault"].index(judgement.verdict), judgement.level


def _check_coverage(n_samples: int, sample_rate: float, shaft_hz: float, fastest_hz: float) -> None:
    if sample_rate < 8 * fastest_hz:
        raise InputError(
            "sample_rate_too_low",
            Message(
                "At {rate:g} Hz it cannot hold blows that come {blows:.0f} times a second. Record "
                "at {needed:.0f} Hz or more, and check the speed and --sample-rate.",
                rate=sample_rate,
                blows=fastest_hz,
                needed=max(8 * fastest_hz, 10_000),
            ),
        )
    needed_s = max(_FEWEST_TURNS / shaft_hz, _FEWEST_SAMPLES / sample_rate)
    if n_samples < needed_s * sample_rate:
        raise InputError(
            "too_short",
            Message(
                "It is too short: {seconds:.3g} s, or {turns:.1f} turns of the shaft. Record at "
                "least {needed:.2g} s, and better {better:.2g} s.",
                seconds=n_samples / sample_rate,
                turns=n_samples / sample_rate * shaft_hz,
                needed=needed_s,
                better=5 * needed_s,
            ),
        )
