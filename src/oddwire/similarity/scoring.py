"""How well clusters agree with labels."""

import polars as pl


def f_measure(members: pl.DataFrame) -> float:
    """Each class's F1 with the cluster that fits it best, weighted by the class's size (Larsen and Aone, 1999)."""
    rows = members.drop_nulls("label").with_columns(pl.col("cluster").fill_null(-1 - pl.int_range(pl.len())))
    f1 = 2 * pl.len().over("label", "cluster") / (pl.len().over("label") + pl.len().over("cluster"))
    return float(rows.with_columns(f1=f1).select(pl.max("f1").over("label").mean()).item())
