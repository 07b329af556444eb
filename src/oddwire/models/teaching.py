"""Adds a person's answers to a table. Rows that were chosen for their doubt are fitted, and never calibrate."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags
from oddwire.features.dataset import Dataset, equal_rows

WEIGHT_OF_AN_ANSWER, LEAST_WEIGHT = 0.0025, 10  # as a share of the fitted rows, and in rows


@dataclass(frozen=True)
class Answers:
    features: pl.DataFrame
    """As the table has them."""
    types: pl.Series
    at_random: Flags


def with_answers(data: Dataset, aside: Flags, answers: Answers, needed: int) -> tuple[Dataset, Flags, Flags]:
    """Return all the rows, those that calibrate, and those that are answers. The latest word on a row stands.

    Normal rows that were drawn at random calibrate: alone, once they are as many as are `needed`. Until then a normal
    calibration row that is confirmed stays one, as losing the doubtful ones would lower the threshold.
    """
    features, types = pl.concat([data.features, answers.features]), pl.concat([data.types, answers.types])
    named, groups = data.labelling.classes(answers.types), equal_rows(features)[1]
    classes = tuple(dict.fromkeys([*data.classes, *named.unique().sort()]))
    y = np.concatenate([data.y, [classes.index(name) for name in named]])
    counts = np.concatenate([data.counts, np.ones(len(named), int)])
    old, new = np.split(groups, [len(data)])
    is_latest = pl.Series(new).is_last_distinct().to_numpy()
    is_normal, old_ranks = is_latest & (y[len(data) :] == 0), aside & (data.y == 0)
    drawn = is_normal & ~np.isin(new, new[~answers.at_random])
    alone = drawn.sum() >= needed
    calibrates = drawn if alone else drawn | (is_normal & np.isin(new, old[old_ranks]))
    outdated = np.isin(old, new) | (old_ranks & alone)
    kept = np.concatenate([~outdated, is_latest])
    whole = replace(data, features=features, types=types, y=y, counts=counts, groups=groups, classes=classes)
    return whole.only(kept), np.concatenate([aside, calibrates])[kept], np.flatnonzero(kept) >= len(data)
