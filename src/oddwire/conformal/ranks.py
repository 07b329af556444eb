"""A p-value is a rank among calibration scores. Ties raise it, so results repeat."""

import math

import numpy as np

from oddwire.conformal.arrays import Flags, Floats
from oddwire.errors import OddwireError
from oddwire.records.wording import counted

DEFAULT_RATE, LEAST_RATE = 0.01, 1e-15


def p_values(calibration: Floats, scores: Floats) -> Floats:
    """Return (1 + the calibration scores at least as strange) / (n + 1) for each score."""
    at_least_as_strange = len(calibration) - np.searchsorted(np.sort(calibration), scores, side="left")
    return (1.0 + at_least_as_strange) / (len(calibration) + 1)


def finest_rate(calibration_rows: int) -> float:
    return 1 / (calibration_rows + 1)


def rows_needed(rate: float) -> int:
    """The smallest calibration set whose p-values reach down to this rate."""
    if not 0 < rate < 1:
        raise OddwireError(f"a rate lies between 0 and 1, like 0.01 for 1%, and {rate:g} does not")
    if rate < LEAST_RATE:
        raise OddwireError(f"a rate of {rate:g} takes more calibration rows than any table has")
    rows = math.ceil(1 / rate) - 1
    return next(size for size in (rows - 1, rows, rows + 1) if finest_rate(size) <= rate)  # 1 / rate was rounded


def percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"


def require_resolved(rate: float, calibration_rows: int) -> None:
    if calibration_rows < (needed := rows_needed(rate)):
        raise OddwireError(
            f"a false-alarm rate of {percent(rate)} takes {counted(needed, 'normal calibration row')}; "
            f"the {calibration_rows:,} at hand resolve {percent(finest_rate(calibration_rows))} at best"
        )


def discoveries(p: Floats, false_discovery_rate: float) -> Flags:
    """Select rows so that at most this share of them is expected to be normal (Benjamini and Hochberg)."""
    ordered = np.sort(p)
    passing = ordered[ordered <= false_discovery_rate * np.arange(1, len(p) + 1) / max(len(p), 1)]
    return p <= (passing[-1] if len(passing) else -1.0)
