"""p-values finer than a calibration set resolves, and the alert counts that a calibrated threshold should give."""

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.conformal.ranks import finest_rate, p_values

FEWEST_FOR_A_TAIL = 300  # calibration scores
TAIL_SIZE = 30
FARTHEST_EXTRAPOLATION = 10  # times finer than the ranks resolve
CHANCE_OF_A_GAP, FEWEST_GAPS = 0.005, 4


def finest_extrapolated_rate(calibration: Floats) -> float:
    """The finest rate that these sorted scores support at all."""
    has_tail = len(calibration) >= FEWEST_FOR_A_TAIL and 0 < calibration[-TAIL_SIZE - 1] < calibration[-TAIL_SIZE // 2]
    return finest_rate(len(calibration)) / (FARTHEST_EXTRAPOLATION if has_tail else 1)


def extrapolated_p_values(calibration: Floats, scores: Floats) -> Floats:
    """Rank among the sorted scores, and past the highest follow a Pareto tail, fitted by Hill's estimator."""
    p, floor = p_values(calibration, scores), finest_extrapolated_rate(calibration)
    if floor < finest_rate(len(calibration)):
        start, beyond = calibration[-TAIL_SIZE - 1], scores > calibration[-1]
        shape = np.log(calibration[-TAIL_SIZE:] / start).mean()
        tail = (TAIL_SIZE + 1) * finest_rate(len(calibration)) * (scores[beyond] / start) ** (-1 / shape)
        p[beyond] = tail.clip(floor, p[beyond])
    return p


def outliers(calibration: Floats, most: int) -> int:
    """Count the highest of these sorted, positive scores that a gap sets apart from the tail of the rest, up to `most`.

    In a Pareto tail, k times the log ratio of the k-th highest score to the next is exponential, with one mean for
    all k (Rényi's representation). So each such gap is tested against the mean of those below it.
    """
    tail = np.log(calibration[::-1][: most + TAIL_SIZE + 1])
    gaps = -np.diff(tail) * np.arange(1, len(tail))
    for count in range(min(most, len(gaps) - FEWEST_GAPS), 0, -1):
        below = gaps[count : count + TAIL_SIZE]
        if gaps[count - 1] > below.sum() * (CHANCE_OF_A_GAP ** (-1 / len(below)) - 1):
            return count
    return 0


def likely_counts(ranks_allowed: float, calibration_days: float, days: float, level: float = 0.95) -> tuple[int, int]:
    """Bound the false alerts in so many days, under a threshold that so many calibration scores reached.

    The threshold's own rate is uncertain, as a gamma law, so the count is negative binomial and not Poisson.
    """
    share, expected = days / (days + calibration_days), ranks_allowed * days / calibration_days
    if not expected:
        return 0, 0
    counts = np.arange(1, int(20 * (expected + days / calibration_days)) + 20)
    steps = np.log(share * (ranks_allowed + counts - 1) / counts)
    chances = np.exp(ranks_allowed * np.log1p(-share) + np.concatenate([[0], steps.cumsum()])).cumsum()
    low, high = np.searchsorted(chances, [(1 - level) / 2, (1 + level) / 2])
    return int(low), int(high)
