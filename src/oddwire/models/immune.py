"""Negative selection: spheres are grown and cloned to cover what is not self.

Each sphere reaches to the nearest normal row, as in Ji and Dasgupta's V-detector.
"""

from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.conformal.neighbours import DISTANCES_AT_ONCE, nearest
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores

GENERATIONS = 8
CANDIDATES = 4  # for each place in a generation, as many mutants as clones
MUTATED_COLUMNS = 3  # on average; mutants that differ in all would lie where no traffic does
STEADY_GROWTH = 0.75  # a sphere that gains less of a step has met other normal rows


@dataclass(frozen=True)
class Repertoire:
    centres: Floats
    radii: Floats
    middle: Floats
    extent: float
    """All of self lies this near to its middle. No number of spheres could cover what is beyond."""

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_strangeness(self.depths(rows.dense)[:, None])

    def depths(self, points: Floats) -> Floats:
        """How deep each point lies in what is covered: a lower bound on its distance from self."""
        points, centres = points.astype(np.float64), self.centres.astype(np.float64)
        depths = np.linalg.norm(points - self.middle, axis=1) - self.extent
        lengths, step = np.square(centres).sum(axis=1), DISTANCES_AT_ONCE // (len(centres) + 1) + 1
        for start in range(0, len(points), step):
            part, found = points[start : start + step], depths[start : start + step]
            squares = np.square(part).sum(axis=1)[:, None] - 2 * part @ centres.T + lengths
            np.maximum(found, (self.radii - np.sqrt(squares.clip(0))).max(axis=1, initial=-np.inf), out=found)
        # Rounded, since the product's last bits depend on the batch and would break ties.
        return np.asarray(depths.round(5))

    def joined_by(self, centres: Floats, radii: Floats) -> "Repertoire":
        return Repertoire(np.vstack([self.centres, centres]), np.hstack([self.radii, radii]), self.middle, self.extent)


def _away_from(own: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The step from the nearest normal row to each point, and its length."""
    steps = points - own[nearest(points, own, 1)[:, 0]]
    return steps, np.linalg.norm(steps, axis=1)


def _mutants(parents: Floats, count: int, mutation: float, rng: np.random.Generator) -> Floats:
    points = parents[rng.integers(len(parents), size=count)]
    changed = rng.random(points.shape) < MUTATED_COLUMNS / max(points.shape[1], 1)
    return np.asarray(points + changed * rng.normal(0, mutation, points.shape), np.float32)


def _grown(own: Floats, centres: Floats, growth: int) -> tuple[Floats, Floats]:
    """Move each centre twice as far from self, so many times, while its sphere grows in step."""
    steps, radii = _away_from(own, centres)
    for _ in range(growth):
        moved = centres + steps
        further, wider = _away_from(own, moved)
        grows = wider >= (1 + STEADY_GROWTH) * radii
        centres[grows], steps[grows], radii[grows] = moved[grows], further[grows], wider[grows]
    return centres, radii


def fit(
    examples: Examples, *, detectors: int = 2000, mutation: float = 1.0, growth: int = 6, rows: int = 5000
) -> Repertoire:
    own, rng = examples.capped(rows).rows.dense, np.random.default_rng(examples.seed)
    middle = own.mean(axis=0)
    found = Repertoire(own[:0], np.zeros(0, np.float32), middle, float(np.linalg.norm(own - middle, axis=1).max()))
    seeds = own[:0]  # where the spheres began; clones of grown ones would drift ever further out
    for places in map(len, np.array_split(np.arange(detectors), min(GENERATIONS, detectors))):
        parents = (own, seeds) if len(seeds) else (own,)
        candidates = np.vstack([_mutants(each, CANDIDATES * places, mutation, rng) for each in parents])
        # Those win that are the furthest from self beyond what the repertoire already knows.
        gains = _away_from(own, candidates)[1] - found.depths(candidates).clip(0)
        seeds = candidates[np.argsort(-gains, kind="stable")[:places]]
        found = found.joined_by(*_grown(own, seeds.copy(), growth))
    return found


LEARNER = Learner(fit, {"mutation": (0.5, 1.0, 2.0), "growth": (3, 6)}, one_class=True)
