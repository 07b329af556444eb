"""Class-conditional p-values, and what follows from a row's p-value for each class."""

from collections.abc import Sequence

import numpy as np

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.conformal.ranks import p_values, rows_needed


def by_class(strangeness: Floats, classes: Integers) -> tuple[Floats, ...]:
    """Sort each row's strangeness under its true class into that class's calibration scores."""
    return tuple(np.sort(column[classes == number]) for number, column in enumerate(strangeness.T))


def class_p_values(calibration: Sequence[Floats], strangeness: Floats) -> Floats:
    """Rank each column of strangeness among the calibration scores of its own class."""
    return np.column_stack([p_values(*pair) for pair in zip(calibration, strangeness.T, strict=True)])


def too_small(calibration: Sequence[Floats], rate: float) -> Flags:
    return np.array([len(scores) < rows_needed(rate) for scores in calibration], dtype=bool)


def pooled(calibration: Sequence[Floats], rate: float) -> list[Floats]:
    """Give the classes that are too small for the rate one calibration between them.

    A pool that is still too small borrows the scores of the next smallest classes, which keep their own.
    """
    small, needed = too_small(calibration, rate), rows_needed(rate)
    pool: Floats = np.empty(0)
    for scores in sorted(calibration, key=len):
        if min(len(scores), len(pool)) < needed:
            pool = np.concatenate([pool, scores])
    return [pool if is_small else scores for is_small, scores in zip(small, calibration, strict=True)]


def prediction_sets(p: Floats, rate: float) -> Flags:
    """The classes that cannot be rejected. The true one is missing from at most this share of the sets."""
    return p > rate


def credibility(p: Floats) -> Floats:
    """The largest p-value: how well the row fits any class."""
    return np.asarray(p.max(axis=1))


def confidence(p: Floats) -> Floats:
    """The largest p-value's lead over the second."""
    return credibility(p) - (np.sort(p, axis=1)[:, -2] if p.shape[1] > 1 else 0.0)
