"""The default model. Boosting knows the attacks that it was shown; distance and density know only what is usual."""

from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.conformal.ranks import p_values
from oddwire.features.encoding import Inputs
from oddwire.models import bayes, boosting, neighbours
from oddwire.models.contract import Examples, Learner, Scorer, Scores

YARDSTICK_SHARE, FEWEST_FOR_YARDSTICK, MOST_FOR_YARDSTICK = 0.2, 20, 4000
ATTACK_PROTOTYPES = 256
ROWS_PER_CLASS = 20_000


@dataclass(frozen=True)
class Yardstick:
    """Puts one part's strangeness for one class on the common scale: minus the logarithm of its p-value."""

    scores: Floats
    surprises: Floats
    slope: float
    """Past the strangest score the scale still rises, lest far rows tie, but slowly, lest one part swamp the rest."""

    @classmethod
    def of(cls, scores: Floats) -> "Yardstick":
        distinct = np.unique(scores)
        surprises = -np.log(p_values(scores, distinct))
        tail = distinct[-1] - np.median(scores)
        return cls(distinct, surprises, float(surprises[-1] / tail) if tail > 0 else 1.0)

    def __call__(self, scores: Floats) -> Floats:
        beyond = np.maximum(scores - self.scores[-1], 0)
        return np.asarray(np.interp(scores, self.scores, self.surprises) + np.log1p(self.slope * beyond))


@dataclass(frozen=True)
class Combined:
    parts: tuple[Scorer, ...]
    """The first names the class."""
    yardsticks: tuple[tuple[Yardstick, ...], ...]
    """For each part and class."""
    power: float
    """Surprises are joined by this norm: 1 is Fisher's method, and a high one lets any single part decide."""

    def score(self, rows: Inputs) -> Scores:
        scores = [part.score(rows) for part in self.parts]
        surprises = [
            [yardstick(column) for yardstick, column in zip(yardsticks, each.strangeness.T, strict=True)]
            for yardsticks, each in zip(self.yardsticks, scores, strict=True)
        ]
        return Scores(np.linalg.norm(np.array(surprises), self.power, axis=0).T, scores[0].preference)


def fit(
    examples: Examples,
    *,
    rounds: int = 40,
    leaves: int = 24,
    learning_rate: float = 0.25,
    prototypes: int = 2048,
    bins: int = 16,
    power: float = 2.0,
) -> Combined:
    """No `prototypes` leaves distance out, and no `bins` density."""
    held = np.zeros(len(examples.y), bool)
    for number, size in enumerate(np.bincount(examples.y)):
        if (wanted := min(int(YARDSTICK_SHARE * size), MOST_FOR_YARDSTICK)) >= FEWEST_FOR_YARDSTICK or not number:
            held[examples.sample(number, wanted, heavy_first=False)] = True
    fitted, unseen = examples[~held].capped(ROWS_PER_CLASS), examples[held] if held.any() else examples
    parts: list[Scorer] = []
    if examples.class_count > 1:
        parts.append(boosting.fit(fitted, rounds=rounds, leaves=leaves, learning_rate=learning_rate))
    if prototypes or not (parts or bins):
        parts.append(neighbours.fit_distances(fitted, prototypes or 1, ATTACK_PROTOTYPES))
    if bins:
        parts.append(bayes.fit_density(fitted, bins=bins))
    return Combined(tuple(parts), tuple(yardsticks_of(part, unseen) for part in parts), power)


def yardsticks_of(part: Scorer, unseen: Examples, fewest: int = 1) -> tuple[Yardstick, ...]:
    """A class too small to spare rows is measured by those of all the classes."""
    strangeness = part.score(unseen.rows).strangeness
    own = strangeness[np.arange(len(unseen.y)), unseen.y]
    members = (unseen.y == number for number in range(strangeness.shape[1]))
    return tuple(Yardstick.of(own[rows] if rows.sum() >= fewest else own) for rows in members)


LEARNER = Learner(fit, {"rounds": (40, 120), "power": (1.0, 2.0, 4.0)})
