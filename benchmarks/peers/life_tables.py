"""What the two scripts for remaining life share."""

import polars as pl

READINGS = pl.exclude("unit", "cycle", "rul")


def read(rows) -> pl.DataFrame:
    tables = (pl.read_csv(row["file"]).drop("failed", "simulated", strict=False) for row in rows)
    return pl.concat(tables).fill_null(strategy="forward")
