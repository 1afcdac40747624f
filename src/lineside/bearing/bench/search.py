"""Match the combs in envelope spectra to a bearing's parts, its shaft and its supply."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineside.dsp.combs import Comb, CombMap

# Rollers skid and the contact angle moves with the load, so lines lie a little off their places.
SLIP = 0.015
# Under a light load a damaged roller set can fall this far behind.
_CAGE_LAG = 0.1
_MAINS_DRIFT = 0.004
# The strongest combs that an inverter, and a rattle that lasts through the load zone, can make.
_MOST_RIPPLE = 0.25
_MOST_RATTLE = 0.6
# Two combs near such a ratio often have one source.
_SIMPLE_RATIOS = np.array([1 / 2, 2 / 3, 1, 3 / 2, 2])
# A ball that tumbles shows its defect only part of the time, which smears and weakens its lines.
_TUMBLING_GAIN = 1.5
# The share of a recording's noise that a faint comb must hold: less if it is the only rhythm,
# since the roughness of a healthy bearing shows its shaft and its other parts too.
_LONE_SHARE = 0.008
_LOUD_SHARE = 0.04


@dataclass(frozen=True)
class Suspect:
    """A part, the comb that points to it, and how strong all the evidence is together."""

    part: str
    comb: Comb
    strength: float
    shaft_hz: float

    @property
    def at_cage_rate(self) -> bool:
        """Whether the comb is at the cage's rate, which says little about the shaft's."""
        return self.comb.rate_hz < self.shaft_hz


@dataclass(frozen=True)
class Search:
    """The combs of one stretch, read for a shaft within `tolerance` (a share) of `shaft_hz`.

    `orders` are the bearing's blows per turn, by part.
    """

    combs: CombMap
    orders: Mapping[str, float]
    shaft_hz: float
    tolerance: float

    @cached_property
    def shaft(self) -> Comb | None:
        """The modulation at the shaft's own rate, if there is any."""
        found = self.combs.combs(*self.span(1, slip=0.003), most=1)
        if not found:
            return None
        # Only the first two lines count: higher ones may be a fault's.
        rate_hz, band, strength = found[0]
        return Comb(self.combs.refined(rate_hz, band, 2), band, strength)

    def span(self, order: float, slip: float = SLIP) -> tuple[float, float]:
        """The rates, in Hz, at which a line of this order may lie."""
        rate = order * self.shaft_hz
        return rate * (1 - self.tolerance - slip), rate * (1 + self.tolerance + slip)

    def _within(self, tolerance: float) -> "Search":
        return Search(self.combs, self.orders, self.shaft_hz, tolerance)

    def suspects(self, tolerance: float | None = None, least: float = 0) -> list[Suspect]:
        """The best case against each part, likeliest first.

        `tolerance` widens the search, and `least` passes over weaker combs at the faster rates.
        """
        wide = self if tolerance is None else self._within(tolerance)
        orders = self.orders
        low, high = wide.span(orders["cage"])
        cage = self.combs.combs(low * (1 - _CAGE_LAG), high, most=1)
        found = [
            Suspect(part, comb, self._weighed(part, comb), comb.rate_hz / orders[part])
            for part in ("outer", "inner", "roller")
            for comb in self.combs.combs(*wide.span(orders[part]), most=4, least=least)
            if not self.is_machine(comb) and not any(self._is_tooth(comb, c, 0.8) for c in cage)
        ]
        if tolerance is None:
            found = [suspect for suspect in found if not self._contradicts_shaft(suspect)]
        found += [self._carried_by_cage(comb, found) for comb in cage]
        best: dict[str, Suspect] = {}
        for suspect in sorted(found, key=self.support, reverse=True):
            best.setdefault(suspect.part, suspect)
        return list(best.values())

    def support(self, suspect: Suspect) -> float:
        """A comb's strength, raised where the shaft's lines and the sidebands agree with it.

        A fault's sidebands are combs too. This tells the line from the copies beside it.
        """
        if suspect.at_cage_rate:  # every fault modulates the cage rate a little
            return 0.7 * suspect.strength
        support = strength = suspect.comb.strength
        if self.shaft and abs(suspect.shaft_hz / self.shaft.rate_hz - 1) < SLIP:
            support += 0.5 * min(self.shaft.strength, strength)
        if suspect.part != "outer":
            # Both pass through the load zone, so bare lines speak for the outer race.
            sidebands = self._sidebands(suspect.comb, self._carrier_hz(suspect))
            support += min(sidebands, 0.4 * strength) - 0.12 * strength
        return support * (1 - abs(suspect.shaft_hz / self.shaft_hz - 1) / 2)

    def at_another_speed(self, suspect: Suspect, tolerance: float) -> Suspect | None:
        """A far better reading of the lines than `suspect`, at a speed that was ruled out."""
        wide = self._within(tolerance)
        low, high = self.span(1)
        for rival in wide.suspects(least=0.5 * suspect.comb.strength)[:1]:
            better = wide.support(rival) > 1.25 * max(wide.support(suspect), self.support(suspect))
            if better and not rival.at_cage_rate and not low <= rival.shaft_hz <= high:
                return rival
        return None

    def faint(self, suspects: list[Suspect]) -> Suspect | None:
        """One whose comb is shallow only because it lies in the loudest part of the spectrum."""
        for suspect in suspects:
            comb, share = self.combs.loudest(suspect.comb.rate_hz)
            rivals = [other.strength for other in suspects if other is not suspect]
            if self.shaft and suspect.part != "inner":
                rivals.append(self.shaft.strength)
            alone = max(rivals, default=0) + self.combs.handicap < comb.strength / 2
            if share >= (_LONE_SHARE if alone else _LOUD_SHARE):
                return replace(suspect, comb=comb, strength=max(comb.strength, suspect.strength))
        return None

    def is_foreign(self, suspect: Suspect) -> bool:
        """Whether a comb is at a part's rate, but is not what blows at that rate would make."""
        rate, band = suspect.comb.rate_hz, suspect.comb.band
        first, *higher = (self.combs.depth(k * rate, band, within=0.003) for k in (1, 2, 3))
        if not suspect.at_cage_rate and max(higher) < 0.15 * first:
            return True  # a smooth swell, as of a fan or of two tones that beat
        own = [self._carrier_hz(suspect)]  # the spacings of a fault's own lines
        if suspect.part == "roller" and not suspect.at_cage_rate:
            own.append(rate / 2)  # it may be heard on one race more than on the other
        for count in range(2, min(int(rate / self.combs.spectra.step_hz / 3), 12) + 1):
            teeth = (rate * k / count for k in (count - 1, count + 1, 2 * count - 1, 2 * count + 1))
            if all(self.combs.depth(tooth, band) > 0.7 * first for tooth in teeth):
                # It is one of many harmonics of something slower.
                return all(abs(spacing * count / rate - 1) > 0.1 for spacing in own)
        return False

    def _carrier_hz(self, suspect: Suspect) -> float:
        """The spacing of a fault's sidebands: how often it passes through the load zone."""
        return suspect.shaft_hz * (self.orders["cage"] if suspect.part == "roller" else 1)

    def is_separate(self, other: Suspect, first: Suspect) -> bool:
        """Whether `other` is a second damaged part, and no sideband or harmonic of `first`."""
        if first.at_cage_rate or other.at_cage_rate:
            return False
        rate, band, carrier = other.comb.rate_hz, other.comb.band, self._carrier_hz(first)
        own = self.combs.depth(rate, band)
        turns = np.abs(rate - first.comb.rate_hz * np.array([1, 2])) / carrier
        related = np.abs(_SIMPLE_RATIOS * first.comb.rate_hz / rate - 1).min() < 0.01
        return (
            abs(other.shaft_hz / first.shaft_hz - 1) < SLIP
            and np.abs(turns - turns.round()).min() * carrier > 0.004 * rate
            and own > 1.2 * self._sidebands(other.comb, carrier)
            and other.comb.strength
            > (0.7 if related else 0.35) * self.combs.strength(first.comb.rate_hz, band)
        )

    def is_machine(self, comb: Comb) -> bool:
        """Whether the shaft or the electrical supply explains a comb."""
        # Hum that comes and goes has wide lines, whose centres are less well known.
        aside = 2 * self.combs.spectra.step_hz
        below, line, above = (
            self.combs.depth(comb.rate_hz + k * aside, comb.band) for k in (-1, 0, 1)
        )
        blur_hz = self._blur_hz * (8 if below + above > line / 2 else 2)
        for mains_hz in 50, 60:
            multiple = round(comb.rate_hz / mains_hz)
            off_hz = abs(comb.rate_hz - multiple * mains_hz) - blur_hz
            if not multiple or off_hz > _MAINS_DRIFT * comb.rate_hz:
                continue
            # Its own line counts as hum, as does a rectifier's sixth, only if it is dead on time.
            exact = off_hz < 0.001 * comb.rate_hz
            hum = (comb.rate_hz * k / multiple for k in (1, 2) if exact or k < multiple)
            if (exact and multiple == 6) or any(
                self.combs.depth(hz, comb.band) > comb.strength / 4 for hz in hum
            ):
                return True
        if self.shaft and self._is_tooth(comb, self.shaft, 0.25):
            return True
        return comb.strength < _MOST_RIPPLE and self._is_ripple(comb)

    def _is_ripple(self, comb: Comb) -> bool:
        """Whether a motor's drive explains a comb: at twice its frequency, or six times."""
        low, high = self.span(2, slip=0.04)
        if low < comb.rate_hz < high:
            return True
        return (
            3 * low < comb.rate_hz < 3 * high
            and max(self.combs.strength(comb.rate_hz * k / 3) for k in (1, 2)) > comb.strength / 4
            and not self._sidebands(comb, comb.rate_hz / self.orders["inner"])
        )

    @property
    def _blur_hz(self) -> float:
        """How well a comb's rate is known."""
        return 0.1 * self.combs.spectra.step_hz

    def _is_tooth(self, comb: Comb, slower: Comb, share: float) -> bool:
        """Whether `comb` is a harmonic of a slower one that has `share` of its strength."""
        multiple = round(comb.rate_hz / slower.rate_hz)
        slack = (0.002 if slower is self.shaft else 0.006) * comb.rate_hz + multiple * self._blur_hz
        return (
            slower.strength >= share * comb.strength
            and abs(comb.rate_hz - multiple * slower.rate_hz) < slack
        )

    def _weighed(self, part: str, comb: Comb) -> float:
        aside = 0.007 * comb.rate_hz
        tumbling = (
            part == "roller"
            and aside > 2.5 * self.combs.spectra.step_hz
            and self._sidebands(comb, aside) > 0.5 * self.combs.depth(comb.rate_hz, comb.band)
        )
        return comb.strength * (_TUMBLING_GAIN if tumbling else 1)

    def _sidebands(self, comb: Comb, spacing_hz: float) -> float:
        """The mean depth of the two lines `spacing_hz` to either side of a comb's first."""
        below = self.combs.depth(comb.rate_hz - spacing_hz, comb.band, within=0.002)
        return (below + self.combs.depth(comb.rate_hz + spacing_hz, comb.band, within=0.002)) / 2

    def _contradicts_shaft(self, suspect: Suspect) -> bool:
        """Whether the shaft is plainly heard, and at another speed than `suspect` needs."""
        return (
            self.shaft is not None
            and self.shaft.strength > max(0.5 * suspect.comb.strength, 0.1)
            and abs(suspect.shaft_hz / self.shaft.rate_hz - 1) > 3 * SLIP
        )

    def _carried_by_cage(self, comb: Comb, others: list[Suspect]) -> Suspect:
        """Read a comb at the cage's rate.

        A broken cage knocks once a turn, which gives a long row of even lines. A damaged roller
        rattles all through the load zone, which gives a few, and some at its own rate.
        """
        shaft_hz = comb.rate_hz / self.orders["cage"]
        row = [self.combs.depth(k * comb.rate_hz, comb.band, within=0.002) for k in range(1, 10)]
        even = min(row[:4]) > 0.65 * max(row[:4]) or sorted(row[4:])[2] > 0.4 * comb.strength
        if even or comb.strength > _MOST_RATTLE:
            return Suspect("cage", comb, comb.strength, shaft_hz)
        spin = max((s.comb.strength for s in others if s.part == "roller"), default=0.0)
        return Suspect("roller", comb, comb.strength + min(spin, comb.strength), shaft_hz)
