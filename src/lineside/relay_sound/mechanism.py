"""The sound of a simulated relay: armature and contact impacts that ring its damped modes.

No recordings of faulty signal relays are public, so what each fault does is reasoned, not measured.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from lineside.recording import Array

CLICK_S = 0.25


class RelayType(NamedTuple):
    """The pitch of its parts against the JWXC-1700's, its contacts and its armature's travel."""

    pitch: float
    contacts: int
    travel_s: float


TYPES = {
    "JWXC-1700": RelayType(1.0, 8, 0.024),
    "JWJXC-H125/80": RelayType(0.88, 4, 0.034),
    "JYJXC-160/260": RelayType(0.76, 4, 0.018),
}
# The paper's six faults, each on the type that it had them on.
FAULTS = {
    "contact_deformation": "JWXC-1700",
    "high_resistance": "JWXC-1700",
    "coil_break": "JWXC-1700",
    "contact_oxidation": "JWXC-1700",
    "foreign_matter": "JWJXC-H125/80",
    "stuck_armature": "JYJXC-160/260",
}


class Modes(NamedTuple):
    """The resonances that a blow on one part rings."""

    hz: Array
    decay_s: Array
    gain: Array

    @classmethod
    def draw(
        cls, design: np.random.Generator, rng: np.random.Generator, band_hz: Array, q: float
    ) -> Self:
        """The modes that a `design` has in `band_hz`, as one relay of it was built."""
        count = 24
        hz = np.geomspace(band_hz[0], band_hz[1], count) * design.lognormal(0, 0.04, count)
        hz *= rng.lognormal(0, 0.02) * rng.lognormal(0, 0.012, count)
        quality = q * design.lognormal(0, 0.4, count) * rng.lognormal(0, 0.1)
        gain = design.normal(0, 1, count) * rng.lognormal(0, 0.25, count)
        return cls(hz, quality * rng.lognormal(0, 0.15, count) / (np.pi * hz), gain)

    def response(self, hz: Array) -> Array:
        """The spectrum of the ringing after a perfectly sharp blow."""
        s = (2j * np.pi * hz + 1 / self.decay_s[:, None]).astype(np.complex64)
        turn = (2 * np.pi * self.hz[:, None]).astype(np.float32)
        return self.gain @ (turn / (s * s + turn * turn))


class Blow(NamedTuple):
    """An impact on a part. A harder one is shorter, and rings modes up to a higher `corner_hz`."""

    part: str
    time_s: float
    strength: float
    corner_hz: float


@dataclass(frozen=True)
class Relay:
    """What stays the same in every operation of one relay.

    Attributes
    ----------
    pull, push
        The armature's speed at pick-up and at release, against that of a nominal relay.
    gaps
        The share of the armature's travel at which each contact closes.
    rebound, hardness_hz
        The contacts' coefficient of restitution, and the corner of their blows.
    seating
        How hard the armature meets the pole; 1 when nothing is in its way.
    obstacle, rubbing, chatter
        The strength of a blow on debris in a contact, of friction on the way, and of the
        armature's rattle against a pole that barely holds it.
    """

    parts: dict[str, Modes]
    travel_s: float
    pull: float
    push: float
    gaps: Array
    rebound: Array
    hardness_hz: float
    seating: float = 1.0
    obstacle: float = 0.0
    rubbing: float = 0.0
    chatter: float = 0.0

    @classmethod
    def draw(cls, type_name: str, rng: np.random.Generator) -> Self:
        """A healthy relay of one of the `TYPES`, with tolerances of its own."""
        kind = TYPES[type_name]
        design = np.random.default_rng(list(TYPES).index(type_name))
        bands = {"pole": (600, 9000, 70), "stop": (450, 7000, 50), "contact": (2000, 14_000, 45)}
        return cls(
            parts={
                part: Modes.draw(design, rng, kind.pitch * np.array([low, high]), q)
                for part, (low, high, q) in bands.items()
            },
            travel_s=kind.travel_s * rng.lognormal(0, 0.05),
            pull=rng.lognormal(0, 0.06),
            push=rng.lognormal(0, 0.06),
            gaps=rng.normal(0.55, 0.025, kind.contacts),
            rebound=rng.normal(0.5, 0.03) + rng.normal(0, 0.02, kind.contacts),
            hardness_hz=8000 * rng.lognormal(0, 0.1),
        )

    def with_fault(self, label: str, size: float) -> Self:
        """The same relay with one of the `FAULTS`; a `size` of 1 is usual."""
        match label:
            case "contact_deformation":  # two bent springs close out of step, and bounce more
                bent = np.zeros(len(self.gaps))
                bent[:2] = -1, 0.6
                gaps, rebound = self.gaps + 0.35 * size * bent, self.rebound + 0.2 * abs(bent)
                springs = self.parts["contact"]
                parts = self.parts | {
                    "contact": springs._replace(hz=springs.hz * (1 - 0.04 * size))
                }
                return replace(self, gaps=gaps, rebound=rebound, parts=parts)
            case "high_resistance":  # less current: a slow pick-up, and less flux to hold it back
                return replace(self, pull=self.pull * (1 - 0.28 * size), push=self.push * 1.1)
            case "coil_break":  # one of the two coils pulls alone, and barely seats the armature
                pull = self.pull * (1 - 0.45 * size)
                return replace(self, pull=pull, push=self.push * 1.2, chatter=0.5 * size)
            case "contact_oxidation":  # a film softens the contacts' blows
                hardness_hz = self.hardness_hz * (1 - 0.45 * size)
                return replace(self, hardness_hz=hardness_hz, rebound=self.rebound - 0.15 * size)
            case "foreign_matter":
                return replace(self, obstacle=0.5 * size, seating=1 - 0.3 * size)
            case "stuck_armature":
                slowed = 1 - 0.3 * size
                return replace(
                    self, rubbing=0.06 * size, pull=self.pull * slowed, push=self.push * slowed
                )
        return self

    def blows(self, pick_up: bool, rng: np.random.Generator) -> list[Blow]:
        """The impacts of one operation, timed from when the armature starts to move."""
        speed = (self.pull if pick_up else 0.6 * self.push) * rng.lognormal(0, 0.03)
        travel_s = self.travel_s / speed
        blows = []

        def bouncing(first: Blow, rebound: float, flight_s: float) -> None:
            for bounce in range(8):
                if (left := rebound**bounce) > 0.08:
                    after_s = flight_s * (1 - left) / (1 - rebound) * rng.lognormal(0, 0.04)
                    blows.append(
                        first._replace(
                            time_s=first.time_s + after_s, strength=first.strength * left
                        )
                    )

        for gap, rebound in zip(
            self.gaps + rng.normal(0, 0.006, len(self.gaps)), self.rebound, strict=True
        ):
            strength = 0.22 * speed * rng.lognormal(0, 0.15)
            bouncing(
                Blow("contact", gap * travel_s, strength, self.hardness_hz),
                rebound,
                0.004 * rebound,
            )
        force = speed * self.seating * rng.lognormal(0, 0.05)
        part, corner_hz = ("pole", 5000) if pick_up else ("stop", 3500)
        bouncing(
            Blow(part, travel_s, force, corner_hz * force**0.5),
            0.2 if pick_up else 0.4,
            0.009 * speed,
        )
        if self.obstacle:
            at_s = travel_s * rng.normal(0.25, 0.03)
            bouncing(Blow("contact", at_s, self.obstacle * speed, 3000), 0.3, 0.002)
        if self.rubbing:
            slips = rng.uniform(0, travel_s, 30)
            blows += [Blow("stop", at, self.rubbing * rng.normal(), 7000) for at in slips]
        if self.chatter and pick_up:
            bouncing(Blow("pole", travel_s + 0.016, self.chatter * force, 2500), 0.6, 0.013)
        return blows

    def clicks(self, pick_ups: list[bool], sample_rate: float, rng: np.random.Generator) -> Array:
        """The sound of each operation close by, shape ``(n_operations, CLICK_S * sample_rate)``."""
        length = round(CLICK_S * sample_rate)
        hz = fft.rfftfreq(length, 1 / sample_rate).astype(np.float32)
        responses = {part: modes.response(hz) for part, modes in self.parts.items()}
        spectra = np.zeros((len(pick_ups), len(hz)), np.complex64)
        for spectrum, pick_up in zip(spectra, pick_ups, strict=True):
            trains: dict[tuple[str, float], Array] = {}
            for blow in self.blows(pick_up, rng):
                train = trains.setdefault((blow.part, blow.corner_hz), np.zeros(length, "f4"))
                train[max(round(blow.time_s * sample_rate), 0)] += blow.strength
            for (part, corner_hz), train in trains.items():
                spectrum += fft.rfft(train) * responses[part] / (1 + 1j * hz / corner_hz) ** 2
        return fft.irfft(spectra, length) * sample_rate
