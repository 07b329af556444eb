"""Tests whether a stream stays exchangeable, by betting against the uniformity of its online p-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers

LARGEST_LOG = 80  # that single precision holds


class Bet(NamedTuple):
    power: float
    """A low one wins fast on a large change, and a high one wins at all on a small change."""
    share: float = 1.0
    """Of the capital, at stake. With all of it, this is the randomised power martingale."""

    def log_gains(self, p: Floats) -> Floats:
        """The gain's mean over uniform p-values is 1, so the running product is a martingale."""
        return np.asarray(np.log(1 - self.share + self.share * self.power * p ** (self.power - 1)))


ON_ALL = (Bet(0.15), Bet(0.4), Bet(0.7), Bet(0.9))
ON_A_FEW = (Bet(0.2, 0.2), Bet(0.2, 0.03))  # a new service makes a few rows very strange, and leaves the rest


class OnlineRanks:
    """Ranks each score among all so far. Scores are whole numbers below `levels`, so only their counts are kept."""

    def __init__(self, levels: int, rng: np.random.Generator, history: Integers | None = None) -> None:
        self._levels, self._rng = np.arange(levels + 1, dtype=np.int16)[:, None], rng
        self._at_least = np.zeros(levels + 1, np.int64) if history is None else (history >= self._levels).sum(axis=1)

    def p_values(self, scores: Integers) -> Floats:
        """A coin splits each tie, which makes the p-values of an exchangeable stream uniform and independent."""
        reaches, places = scores.astype(np.int16) >= self._levels, np.arange(len(scores))
        running = reaches.cumsum(axis=1, dtype=np.int32)
        at_least, above = (self._at_least[level] + running[level, places] for level in (scores, scores + 1))
        p = (at_least - self._rng.random(len(scores)) * (at_least - above)) / (self._at_least[0] + places + 1)
        self._at_least += running[:, -1] if len(scores) else 0
        return np.asarray(p)


class RestartedMixture:
    """The mean capital of several bets, each of which starts afresh when it falls below 1 (Page's rule).

    Otherwise a quiet spell would lose more than a later change could win back. The capital never exceeds the
    Shiryaev-Roberts sum over all starts, so with no change it takes on average at least c steps to reach c.
    """

    def __init__(self, bets: Sequence[Bet] = ON_ALL) -> None:
        self._bets, self._starts = bets, [0] * len(bets)
        self._logs, self._steps = np.zeros((len(bets), 1)), np.zeros(0, int)

    def capital(self, p: Floats, steps: Integers) -> Floats:
        """Go on with at least one more p-value, and return the capital after each. `steps` numbers them."""
        self._starts = [self._start(bet, len(self._steps)) for bet in range(len(self._bets))]
        p = p.astype(np.float32)
        logs = np.hstack([self._logs[:, -1:], [bet.log_gains(p) for bet in self._bets]]).cumsum(axis=1)
        logs -= np.minimum.accumulate(logs, axis=1).clip(max=0)
        self._logs, self._steps = logs, steps
        return np.asarray(np.exp(logs[:, 1:].clip(max=LARGEST_LOG), dtype=np.float32).mean(axis=0))

    def began(self, place: int) -> int:
        """The step from which the richest bet had run, at a place in the last p-values: the change's likely start."""
        return self._start(int(self._logs[:, place + 1].argmax()), place + 1)

    def _start(self, bet: int, end: int) -> int:
        fresh = np.flatnonzero(self._logs[bet, :end] == 0)
        return int(self._steps[fresh[-1]]) if len(fresh) else self._starts[bet]


def likeliest_step(excess: Floats) -> int:
    """The row from which a lasting rise best explains these deviations. Several columns must share a scale."""
    sums = excess.reshape(len(excess), -1)[::-1].cumsum(axis=0)[::-1]
    return int(np.argmax(np.square(sums.clip(0)).sum(axis=1) / np.arange(len(excess), 0, -1)))
