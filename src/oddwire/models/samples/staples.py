"""Knows a much repeated normal sample by its hash. Its n-grams may be its own alone, and so look strange."""

from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Integers
from oddwire.features.encoding import Inputs
from oddwire.models.combined import Combined
from oddwire.models.contract import Examples, Scores
from oddwire.models.model import fingerprints


@dataclass(frozen=True)
class WithStaples:
    scorer: Combined
    staples: Integers

    @classmethod
    def of(cls, scorer: Combined, examples: Examples) -> "WithStaples":
        return cls(scorer, fingerprints(examples.rows[(examples.y == 0) & (examples.weights > 1)]))

    def score(self, rows: Inputs) -> Scores:
        scores = self.scorer.score(rows)
        if len(self.staples):
            scores.strangeness[np.isin(fingerprints(rows), self.staples), 0] = 0
        return scores
