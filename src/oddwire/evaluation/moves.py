"""Compares the features of two sets of encoded rows."""

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.features.encoding import Encoding, Feature

QUANTILES = (0.02, *np.arange(0.1, 1, 0.1), 0.98)
CLEAR = 4.0  # standard errors, which chance gives one of a few hundred bins in one table out of a hundred
FEWEST_PAIRS, LEAST_VARIETY = 50, 0.3


def _bins(feature: Feature, values: Floats, usual: Floats) -> Integers:
    """0 is for what is missing. Each quantile is also a bin, since many rows may share it."""
    if feature.categories is not None:
        return np.asarray(np.nan_to_num(values + 1).clip(0, len(feature.categories) + 1), np.intp)
    edges = np.unique(np.quantile(np.nan_to_num(usual, nan=feature.fill), QUANTILES, method="nearest"))
    places = 1 + np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.where(np.isnan(values), 0, places)


def moved(encoding: Encoding, before: Floats, after: Floats) -> dict[str, str]:
    """Say how each feature that clearly differs has moved, the clearest first."""
    found = []
    for feature, old, new in zip(encoding.features, before.T, after.T, strict=True):
        bins = _bins(feature, old, old), _bins(feature, new, old)
        size = 1 + max(part.max() for part in bins)
        # This transform gives a share the same error whatever its size.
        was, now = (2 * np.arcsin(np.sqrt(np.bincount(part, minlength=size) / len(part))) for part in bins)
        gains = (now - was) / np.sqrt(1 / len(old) + 1 / len(new))
        if (clarity := np.abs(gains).max()) >= CLEAR:
            found.append((-clarity, feature.name, _how(feature, int(gains.argmax()), bins[1].mean() > bins[0].mean())))
    return {name: how for _, name, how in sorted(found)}


def _how(feature: Feature, gainer: int, rose: bool) -> str:
    if gainer and feature.categories is None:
        return "higher" if rose else "lower"
    return f"more often {('missing', *(feature.categories or ()), 'a rare value')[gainer]}"


def come_in_runs(encoding: Encoding, rows: Floats, usual: Floats) -> bool:
    """Whether neighbours differ in some feature under half as often as usual rows do, as when a table is sorted."""
    for feature, values, others in zip(encoding.features, rows.T, usual.T, strict=True):
        variety = 1 - np.square(np.bincount(_bins(feature, others, others)) / len(others)).sum()
        steps = np.diff(_bins(feature, values, others)) != 0
        if len(steps) >= FEWEST_PAIRS and variety >= LEAST_VARIETY and steps.mean() < variety / 2:
            return True
    return False


def are_sorted(encoding: Encoding, rows: Floats) -> bool:
    """Sorting by a feature that is nearly always the same shows only at one end of the table."""
    for feature, column in zip(encoding.features, rows.T, strict=True):
        steps = np.diff(values := column[~np.isnan(column)])
        in_order = feature.categories is None and (steps > 0).any() != (steps < 0).any()
        # Words, and numbers that were sorted as words, are in no order here, but each value has one run.
        if in_order or 0 < np.count_nonzero(steps) < len(np.unique(values)) < len(values) / 2:
            return True
    return False
