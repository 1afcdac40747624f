"""Small fleets whose wear has a closed form: not the product's simulator."""

from dataclasses import replace

import numpy as np
import polars as pl

from lineside.relay_life.method import Query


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


def as_new(method, histories, features):
    """`predict_as_new`, and what `predict` makes of whole histories with a feature swapped."""
    queries = []
    for history, some in zip(histories, features, strict=True):
        new = method.conditions.restated(method.envelope.new, history.filled(method.fallback))
        for feature in some:
            values = np.where(np.arange(len(method.names)) == feature, new, history.values)
            queries.append(Query(replace(history, values=values), np.array([len(history) - 1])))
    found = method.predict_as_new(histories, method.standardised(histories), np.array(features))
    return found, np.reshape(method.predict(queries), found.shape)
