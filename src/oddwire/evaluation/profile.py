"""A look at a table itself."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddwire.features.encoding import Inputs
from oddwire.models.model import fingerprints


@dataclass(frozen=True)
class Profile:
    classes: pl.DataFrame
    """For each `class`, its `rows` and how many are `distinct`."""
    features: pl.DataFrame
    """For each `feature`: its `distinct` values, the shares `missing` and `unseen` in training, and its `skew`."""


def profile_of(rows: Inputs, truths: pl.Series) -> Profile:
    table = pl.DataFrame(rows.values, rows.encoding.names, orient="row").fill_nan(None)
    groups = pl.DataFrame({"class": truths, "group": fingerprints(rows)})
    classes = groups.group_by("class").agg(rows=pl.len(), distinct=pl.n_unique("group"))
    features = [
        {
            "feature": column.name,
            "distinct": column.drop_nulls().n_unique(),
            "missing": column.null_count() / len(column),
            "unseen": None if is_number else float(np.mean(column.to_numpy() == size)),
            "skew": column.cast(pl.Float64).skew() if is_number else None,
        }
        for column, is_number, size in zip(table, rows.encoding.is_number, rows.encoding.sizes, strict=True)
    ]
    by_skew = pl.DataFrame(features, schema_overrides={"unseen": pl.Float64, "skew": pl.Float64}).fill_nan(None)
    return Profile(
        classes.sort("rows", "class", descending=[True, False]),
        by_skew.sort(pl.col("skew").abs(), descending=True, nulls_last=True, maintain_order=True),
    )
