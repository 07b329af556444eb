"""The n-grams that a model knows, and samples as vectors over them. Models of tables load this too, but not SciPy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.encoding import Encoding, Inputs
from oddwire.models.samples.encoding import common_grams, counts_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_GRAMS = 1 << 15  # of each size


@dataclass(frozen=True)
class Vocabulary:
    """The common n-grams of sizes 1, 2 and so on, with their weights in TF-IDF."""

    columns: tuple[Integers, ...]
    weights: tuple[Floats, ...]
    unknown: float
    """The weight of any other n-gram, which only counts towards a vector's length."""

    @classmethod
    def of(cls, rows: Inputs, longest: int, most: int = MOST_GRAMS) -> "Vocabulary":
        columns, holders = zip(*(common_grams(counts_of(rows, n + 1), most) for n in range(longest)), strict=True)
        if not len(columns[0]):
            raise OddwireError("the samples are too few, or have nothing in common to learn from")
        unknown = 1 + float(np.log(len(rows) + 1))
        return cls(columns, tuple((unknown - np.log(each + 1)).astype(np.float32) for each in holders), unknown)

    def roots(self, rows: Inputs) -> "csr_array":
        """The square roots of the n-grams' shares, as in Hellinger's distance, lest a loop drown the rest."""
        return self._joined([counts_of(rows, size + 1).sqrt() for size in range(len(self.columns))])

    def tf_idf(self, rows: Inputs) -> "csr_array":
        parts = [counts_of(rows, size + 1).copy() for size in range(len(self.columns))]
        for counts, columns, weights in zip(parts, self.columns, self.weights, strict=True):
            weight_of = np.full(counts.shape[1], self.unknown, np.float32)
            weight_of[columns] = weights
            counts.data = (1 + np.log(counts.data)) * weight_of[counts.indices]
        return self._joined(parts)

    def table(self, rows: Inputs) -> Inputs:
        """The plain counts, for trees."""
        values = np.hstack([counts_of(rows, n)[:, columns].toarray() for n, columns in enumerate(self.columns, 1)])
        return Inputs(Encoding(rows.encoding.features * values.shape[1]), values)

    def _joined(self, parts: "list[csr_array]") -> "csr_array":
        """Each size of n-gram weighs the same."""
        from scipy.sparse import hstack

        from oddwire.similarity.profiles import unit_rows

        known = [unit_rows(part)[:, columns] for part, columns in zip(parts, self.columns, strict=True)]
        return hstack(known, format="csr") * np.float32(len(parts) ** -0.5)
