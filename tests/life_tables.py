"""Small fleets whose wear has a closed form: not the product's simulator."""

import numpy as np
import polars as pl


def fleet(n_units, seed=0, *, name="u", spread=0.3):
    """Resistance rises with the square of the share of life used, and the gap falls with it."""
    random, units = np.random.default_rng(seed), []
    for number in range(n_units):
        life = round(100 * random.lognormal(0, spread))
        cycle = np.arange(1, life + 1)
        used = cycle / life
        columns = {
            "unit": f"{name}{number:02}",
            "cycle": cycle,
            "resistance": 1 + used**2 + random.normal(0, 0.02) + random.normal(0, 0.02, life),
            "gap": 5 - used + random.normal(0, 0.05) + random.normal(0, 0.05, life),
            "hum": random.normal(size=life),
            "load": 10.0,
            "rul": life - cycle,
        }
        units.append(pl.DataFrame(columns))
    return pl.concat(units)


def until(table, share):
    """Each unit's rows up to a share of its life."""
    return table.filter(pl.col("cycle") <= share * (pl.col("cycle") + pl.col("rul")))
