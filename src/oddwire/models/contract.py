"""What every kind of model is: a learner fits examples, and gives a scorer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.features.encoding import Inputs


class Scores(NamedTuple):
    """A column for each class."""

    strangeness: Floats
    preference: Floats
    """Highest for the class that the scorer would name."""

    @classmethod
    def of_strangeness(cls, strangeness: Floats) -> "Scores":
        return cls(strangeness, -strangeness)

    @classmethod
    def of_margins(cls, margins: Floats) -> "Scores":
        """Strangeness is the log odds against the class, which, unlike a probability, never rounds to 0 or 1.

        A single column is the second class's margin over the first.
        """
        margins = np.hstack([np.zeros_like(margins), margins]) if margins.shape[1] == 1 else margins
        padding = np.full((len(margins), 1), -np.inf)
        before = np.logaddexp.accumulate(np.hstack([padding, margins[:, :-1]]), axis=1)
        after = np.logaddexp.accumulate(np.hstack([padding, margins[:, :0:-1]]), axis=1)[:, ::-1]
        return cls(np.logaddexp(before, after) - margins, margins)


class Scorer(Protocol):
    def score(self, rows: Inputs) -> Scores: ...


@dataclass(frozen=True)
class Examples:
    rows: Inputs
    y: Integers
    """Class 0 is the normal one, and every class has a row."""
    weights: Floats
    seed: int

    @property
    def class_count(self) -> int:
        return int(self.y.max()) + 1

    def __getitem__(self, rows: slice | Flags | Integers) -> "Examples":
        return Examples(self.rows[rows], self.y[rows], self.weights[rows], self.seed)

    def __add__(self, other: "Examples") -> "Examples":
        rows = Inputs(self.rows.encoding, np.vstack([self.rows.values, other.rows.values]))
        return Examples(rows, np.hstack([self.y, other.y]), np.hstack([self.weights, other.weights]), self.seed)

    def sample(self, number: int, most: int, heavy_first: bool = True) -> Integers:
        """The positions of at most so many rows of a class. Those that stand for many come first, or last."""
        members = np.random.default_rng(self.seed).permutation(np.flatnonzero(self.y == number))
        return np.sort(members[np.argsort((self.weights[members] > 1) != heavy_first, kind="stable")[:most]])

    def capped(self, most: int) -> "Examples":
        """At most so many rows of each class."""
        return self[np.concatenate([self.sample(number, most) for number in range(self.class_count)])]


@dataclass(frozen=True)
class Learner:
    fit: Callable[..., Scorer]
    """Takes examples. Its keyword arguments are the model's settings, and their defaults are the model's."""
    grid: Mapping[str, Sequence[Any]]
    """What a search tries unless told otherwise."""
    dense: bool = True
    """Whether it takes dense rows, and so can use polynomial features."""
    one_class: bool = False

    @property
    def defaults(self) -> dict[str, Any]:
        return dict(self.fit.__kwdefaults__ or {})
