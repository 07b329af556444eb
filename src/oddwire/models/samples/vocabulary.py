"""The n-grams that a model knows, and samples as vectors over them. Models of tables load this too, but not SciPy."""

from collections.abc import Sequence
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
REPERTOIRE_SHARE = 0.75  # of the distance between traces; chosen on development data, as docs/samples.md tells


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

    @property
    def places_width(self) -> int:
        return len(self.columns[0]) + sum(map(len, self.columns))

    def places(self, rows: Inputs) -> "csr_array":
        """Which calls a trace makes, then the roots of its n-grams' shares (Hellinger), lest a loop drown the rest."""
        roots = self._joined([counts_of(rows, size + 1).sqrt() for size in range(len(self.columns))])
        return side_by_side(
            [self._joined([counts_of(rows, 1).sign()]), roots], (REPERTOIRE_SHARE, 1 - REPERTOIRE_SHARE)
        )

    def tf_idf(self, rows: Inputs, counted: bool = True) -> "csr_array":
        """Unless they are `counted`, an n-gram is only there or not."""
        parts = [counts_of(rows, size + 1).copy() for size in range(len(self.columns))]
        for counts, columns, weights in zip(parts, self.columns, self.weights, strict=True):
            weight_of = np.full(counts.shape[1], self.unknown, np.float32)
            weight_of[columns] = weights
            counts.data = weight_of[counts.indices] * (1 + np.log(counts.data) if counted else 1)
        return self._joined(parts)

    def table(self, rows: Inputs) -> Inputs:
        """The plain counts, for trees."""
        values = np.hstack([counts_of(rows, n)[:, columns].toarray() for n, columns in enumerate(self.columns, 1)])
        return Inputs(Encoding(rows.encoding.features * values.shape[1]), values)

    def _joined(self, parts: "list[csr_array]") -> "csr_array":
        """Each size of n-gram weighs the same."""
        from oddwire.similarity.profiles import unit_rows

        return side_by_side([unit_rows(part)[:, self.columns[size]] for size, part in enumerate(parts)])


def side_by_side(parts: "Sequence[csr_array]", shares: Sequence[float] = ()) -> "csr_array":
    """The product of two such rows is the mean of their parts' products, weighted by any `shares`."""
    from scipy.sparse import hstack

    scales = np.sqrt(shares or [1 / len(parts)] * len(parts), dtype=np.float32)
    return hstack([part * scale for part, scale in zip(parts, scales, strict=True)], format="csr")
