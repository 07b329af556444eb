"""Scorers on vectors of n-grams: nearest neighbours, a linear SVM and a forest."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.encoding import Inputs
from oddwire.models import forests
from oddwire.models.contract import Examples, Scores
from oddwire.models.networks import bounded_effort
from oddwire.models.samples.encoding import are_bytes
from oddwire.models.samples.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRAMS_FOR_TREES = 512  # of each size
ROWS_PER_CLASS = 5000


@dataclass(frozen=True)
class Nearest:
    """The mean distance to a class's `k` nearest samples."""

    vocabulary: Vocabulary
    references: tuple[tuple[Floats, Integers, Integers], ...]
    """Each class's vectors, in compressed rows."""
    k: int

    @cached_property
    def _matrices(self) -> "list[csr_array]":
        from scipy.sparse import csr_array

        width = self.vocabulary.places_width
        matrices = [csr_array(parts, shape=(len(parts[2]) - 1, width)) for parts in self.references]
        for matrix in matrices:
            matrix.check_format()  # SciPy would follow a damaged file's indices out of bounds
        return matrices

    def score(self, rows: Inputs) -> Scores:
        from oddwire.similarity.profiles import products

        vectors, columns = self.vocabulary.places(rows), []
        for references in self._matrices:
            k = min(self.k, references.shape[0])
            columns.append(1 - np.partition(products(vectors, references), -k)[:, -k:].mean(axis=1))
        # Sums in single precision differ with the batch, and would part a sample from its equals.
        return Scores.of_strangeness(np.column_stack(columns).round(4))


@dataclass(frozen=True)
class Linear:
    vocabulary: Vocabulary
    weights: Floats
    biases: Floats

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_margins(self.vocabulary.tf_idf(rows) @ self.weights + self.biases)


@dataclass(frozen=True)
class Voting:
    vocabulary: Vocabulary
    forest: forests.Forest

    def score(self, rows: Inputs) -> Scores:
        return self.forest.score(self.vocabulary.table(rows))


def fit_nearest(examples: Examples, *, k: int = 1, longest: int = 3) -> Nearest:
    if are_bytes(examples.rows):
        raise OddwireError("nearest neighbours would keep the payloads in the model; use the default model")
    vocabulary = Vocabulary.of(examples.rows, longest)
    members = (examples.rows[examples.sample(number, ROWS_PER_CLASS)] for number in range(examples.class_count))
    return Nearest(vocabulary, tuple((own.data, own.indices, own.indptr) for own in map(vocabulary.places, members)), k)


def fit_linear(examples: Examples, *, c: float = 1.0, longest: int = 3) -> Linear:
    from sklearn.svm import LinearSVC

    vocabulary, machine = Vocabulary.of(examples.rows, longest), LinearSVC(C=c, random_state=examples.seed)
    with bounded_effort():
        machine.fit(vocabulary.tf_idf(examples.rows), examples.y, examples.weights)
    return Linear(vocabulary, machine.coef_.T, machine.intercept_)


def fit_voting(examples: Examples, *, trees: int = 300, longest: int = 3) -> Voting:
    examples = examples.capped(ROWS_PER_CLASS)
    vocabulary = Vocabulary.of(examples.rows, longest, GRAMS_FOR_TREES)
    table = Examples(vocabulary.table(examples.rows), examples.y, examples.weights, examples.seed)
    return Voting(vocabulary, forests.fit_random(table, trees=trees))
