"""Open-set rejection as in TCM-DR: a row of a known class has one p-value that stands out from the rest."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.conformal.transductive import TransductiveKnn
from oddwire.errors import OddwireError

FEWEST_CLASSES = 4  # one to hold out, a peak, and two sides to have a spread
UNKNOWN = -1


class Machine(Protocol):
    classes: Integers

    def p_values(self, rows: Floats) -> Floats: ...


def peak_to_side_ratio(p: Floats, least_spread: float) -> Floats:
    """The largest p-value's lead over the mean of the others, in their standard deviations."""
    ordered = np.sort(p, axis=1)
    peak, sides = ordered[:, -1:], ordered[:, :-1]
    return np.asarray((peak - sides).mean(axis=1) / np.maximum(sides.std(axis=1), least_spread))


class OpenSetClassifier:
    """Learns what a stranger's ratio looks like by holding each class out, and rejects rows that are no clearer.

    `rejected` is the share of those held-out rows that the threshold turns away.
    """

    def __init__(
        self,
        rows: Floats,
        classes: Integers,
        machine: Callable[[Floats, Integers], Machine] = TransductiveKnn,
        rejected: float = 0.95,
    ) -> None:
        if len(names := np.unique(classes)) < FEWEST_CLASSES or names[0] < 0:
            raise OddwireError(f"open-set rejection needs {FEWEST_CLASSES} classes or more, numbered from 0 up")
        self._least_spread = 1 / len(rows)  # p-values move in steps of about this size
        strangers = [
            machine(rows[classes != name], classes[classes != name]).p_values(rows[classes == name]) for name in names
        ]
        ratios = peak_to_side_ratio(np.concatenate(strangers), self._least_spread)
        self.threshold = float(np.quantile(ratios, rejected))
        self._machine = machine(rows, classes)

    def predict(self, rows: Floats) -> Integers:
        """Each row's class, or UNKNOWN."""
        p = self._machine.p_values(rows)
        clear = peak_to_side_ratio(p, self._least_spread) > self.threshold
        return np.where(clear, self._machine.classes.astype(int)[p.argmax(axis=1)], UNKNOWN)
