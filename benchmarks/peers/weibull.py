"""A fleet's Weibull life by SciPy."""

import polars as pl
from scipy import stats


def diagnose(rows, learnt):
    table = pl.concat(pl.read_csv(row["file"]) for row in rows)
    units = table.group_by("unit").agg(pl.max("cycle", "failed"))
    lives = stats.CensoredData.right_censored(units["cycle"], units["failed"] == 0)
    return stats.weibull_min.fit(lives, floc=0)
