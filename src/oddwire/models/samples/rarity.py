"""Scores a sample by how few of a class's samples have its n-grams. It keeps totals, and nothing of any one sample."""

from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Scores
from oddwire.models.samples.encoding import common_grams, counts_of

MOST_GRAMS = 1 << 17


@dataclass(frozen=True)
class Rarity:
    size: int
    columns: Integers
    holders: Integers
    """For each of these n-grams and each class, the samples that have it."""

    def score(self, rows: Inputs) -> Scores:
        """An n-gram adds 1 / (1 + its holders). Dividing by the length itself would let padding hide an attack."""
        counts = counts_of(rows, self.size)
        grams = np.diff(counts.indptr)[:, None]
        familiar: Floats = counts[:, self.columns].sign() @ (self.holders / (self.holders + 1))
        return Scores.of_strangeness((grams - familiar) / np.sqrt(np.maximum(grams, 1)))


def fit_rarity(examples: Examples, size: int) -> Rarity:
    counts = counts_of(examples.rows, size)
    columns, _ = common_grams(counts, MOST_GRAMS)
    holders = counts[:, columns].sign().T @ np.eye(examples.class_count)[examples.y]
    return Rarity(size, columns, holders.astype(np.int32))
