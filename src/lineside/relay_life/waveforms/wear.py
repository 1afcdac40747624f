"""How a simulated relay wears out: four kinds of damage race, and the first to reach 1 ends it."""

from dataclasses import dataclass

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions
from lineside.relay_life.waveforms.physics import Operations

MODES = ("erosion", "film", "welding", "spring")
LOADS_A = (10.0, 6.0, 14.0, 8.0)

_USUAL_LIFE = 200_000
# Of each mode: how its rate goes with the load, and how damage speeds up further damage.
_LOAD_POWER = np.array([1.0, 0.5, 1.3, 0.0])
_FEEDBACK = np.array([0.6, 1.8, 1.4, 1.0])
_GAMMA_SHAPE = 150  # over a whole life: chance alone moves its end by 8%
_ROOM_OPERATIONS = 4000  # how long the room's temperature takes to change


@dataclass(frozen=True)
class Life:
    """A relay's record.

    Attributes
    ----------
    mode
        The damage that ends its life.
    cycles, operations
        The operations that were recorded, and its state at each.
    last_cycle
        Where its life ends, which is beyond `cycles` for a relay that was still working.
    """

    unit: str
    mode: str
    cycles: Array
    operations: Operations
    last_cycle: int

    @property
    def failed(self) -> bool:
        """Whether the record reaches the end of its life."""
        return bool(self.cycles[-1] == self.last_cycle)


def live(number: int, options: RelayLifeSimulateOptions) -> Life:
    """Wear out relay `number`, counted from 0. It does not depend on how many others there are."""
    rng = np.random.default_rng([options.seed, number])
    load_a = LOADS_A[rng.integers(options.loads)]
    weakness = number % options.modes
    rates = rng.uniform(0.1, 0.5, len(MODES)) * (np.arange(len(MODES)) < options.modes)
    rates[weakness] = 1
    rates *= rng.lognormal(0, 0.25) * (load_a / 10) ** _LOAD_POWER / _USUAL_LIFE
    damage = _damage(rates * options.every, rng)
    operations = _operations(damage, load_a, options.every, rng)

    n_rows = len(damage)
    share = options.working_pct / 100
    if int((number + 1) * share) > int(number * share):
        n_rows = max(int(n_rows * rng.uniform(0.15, 0.99)), 1)
    return Life(
        unit=f"sim{options.seed}-relay{number + 1}",
        mode=MODES[damage[-1].argmax()],
        cycles=options.every * np.arange(1, n_rows + 1),
        operations=operations.take(slice(n_rows)),
        last_cycle=options.every * len(damage),
    )


def _damage(per_row: Array, rng: np.random.Generator) -> Array:
    """Each mode's damage at each row up to the failure, shape ``(n_rows, 4)``."""
    n_rows = int(2 / per_row.max()) + 2
    exposure = rng.gamma(_GAMMA_SHAPE * per_row, 1 / _GAMMA_SHAPE, (n_rows, len(MODES))).cumsum(0)
    # A worn contact arcs longer and runs hotter: damage grows by 1 + c * damage for each exposure.
    damage = np.expm1(_FEEDBACK * exposure) / np.expm1(_FEEDBACK)
    damage /= rng.uniform(0.92, 1.08)  # no two relays fail at quite the same damage
    return damage[: max(np.count_nonzero(damage.max(axis=1) < 1) + 1, 2)].clip(max=1)


def _operations(damage: Array, load_a: float, every: int, rng: np.random.Generator) -> Operations:
    erosion, film, pip, fatigue = damage.T

    def varied(between_relays: float, between_operations: float) -> Array:
        return rng.lognormal(0, between_relays) * rng.lognormal(0, between_operations, len(damage))

    # Copper's resistance follows the room, which wanders by about 3 K.
    knots = rng.normal(0, 3, len(damage) * every // _ROOM_OPERATIONS + 2)
    places = np.arange(len(damage)) * every / _ROOM_OPERATIONS
    copper = 1 + 0.0039 * np.interp(places, np.arange(len(knots)), knots)

    overtravel_mm = 0.7 * varied(0.04, 0.02) * (1 - 0.8 * erosion)
    spring = varied(0.02, 0.004) * (1 - 0.3 * fatigue)
    force = spring * (0.2 + overtravel_mm) / 0.9
    constriction = 0.015 * varied(0.1, 0.04) / np.sqrt(force)  # Holm's law
    return Operations(
        load_a=np.full(len(damage), load_a),
        coil_tau=0.016 * varied(0.02, 0) / copper,
        start=0.5 * spring * copper,
        # The contact spring helps to push the armature off; a pip that sticks holds it back.
        hold=0.3 * varied(0.02, 0.01) * copper * (0.5 * spring + 0.5 * force) * (1 - 0.25 * pip),
        stroke_s=0.014 * varied(0.02, 0.006),
        overtravel_mm=overtravel_mm,
        restitution=(0.36 * varied(0.06, 0.08) * (1 + 0.5 * pip)).clip(max=0.8),
        arc_v_per_s=5000 * varied(0.08, 0.12) * np.sqrt(force) / (1 + 0.7 * pip),
        contact_ohm=constriction + (0.003 + 0.07 * film**1.5) * varied(0.1, 0.2),
    )
