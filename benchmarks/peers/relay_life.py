"""Remaining life: rolling features in polars, and XGBoost."""

import numpy as np
import polars as pl
from xgboost import XGBRegressor

from peers.life_tables import READINGS, read


def features(table):
    """Age, rolling means and slopes, and each unit's change from its own early values."""
    count = pl.col("cycle").cum_count()
    start = pl.when(count <= 20).then(READINGS.cum_sum() / count).forward_fill()
    parts = [READINGS, READINGS.rolling_mean(15, min_samples=1) - start]
    for window in 5, 15, 40:
        mean = READINGS.rolling_mean(window, min_samples=1)
        parts += [mean, mean.diff(window)]
    named = (part.over("unit").name.suffix(f"_{index}") for index, part in enumerate(parts))
    return table.select("cycle", *named).to_numpy()


def train(rows, cap=np.inf):
    """Boosters for the remaining life, and for the two ends of its 90% interval."""
    settings = {"n_estimators": 300, "learning_rate": 0.05, "max_depth": 5, "n_jobs": 1}
    settings |= {"subsample": 0.7, "colsample_bytree": 0.4, "max_bin": 64}
    table = read(rows)
    X, y = features(table), np.minimum(table["rul"].to_numpy(), cap)
    ends = XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.05, 0.95], **settings)
    return XGBRegressor(**settings).fit(X, y), ends.fit(X, y)


def diagnose(rows, boosters):
    """The remaining life and its interval at each unit's last row, shape (n_units, 3)."""
    table = read(rows)
    X = features(table)[table["unit"].is_last_distinct().to_numpy()]
    return np.column_stack([booster.predict(X) for booster in boosters])
