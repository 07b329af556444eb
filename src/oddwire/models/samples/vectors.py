"""Scorers on TF-IDF vectors of n-grams: nearest neighbours, a linear SVM and a forest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from oddwire.conformal.arrays import Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.encoding import Encoding, Inputs
from oddwire.models import forests
from oddwire.models.contract import Examples, Scorer, Scores
from oddwire.models.networks import bounded_effort
from oddwire.models.samples.encoding import SampleEncoding, common_grams, counts_of
from oddwire.similarity.profiles import WIDTH, products, unit_rows

MOST_GRAMS, GRAMS_FOR_TREES = 1 << 15, 512  # of each size
ROWS_PER_CLASS = 5000
VOTES_PER_MARGIN = 0.3  # which gives the two about the same spread


@dataclass(frozen=True)
class Vocabulary:
    """The common n-grams of sizes 1, 2 and so on, and their weights."""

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

    def vectors(self, rows: Inputs) -> sparse.csr_array:
        """Counts are taken as logarithms, so that a loop does not drown the rest. Each size weighs the same."""
        parts = []
        for size, (columns, weights) in enumerate(zip(self.columns, self.weights, strict=True), 1):
            weight_of = np.full(WIDTH, self.unknown, np.float32)
            weight_of[columns] = weights
            counts = counts_of(rows, size).copy()
            counts.data = (1 + np.log(counts.data)) * weight_of[counts.indices]
            parts.append(unit_rows(counts)[:, columns])
        return sparse.hstack(parts, format="csr") * np.float32(len(parts) ** -0.5)

    def table(self, rows: Inputs) -> Inputs:
        """The plain counts, for trees."""
        counts = [counts_of(rows, size)[:, columns] for size, columns in enumerate(self.columns, 1)]
        values = sparse.hstack(counts).toarray()
        return Inputs(Encoding(rows.encoding.features * values.shape[1]), values)


@dataclass(frozen=True)
class Nearest:
    """The mean cosine distance to a class's `k` nearest samples."""

    vocabulary: Vocabulary
    references: tuple[tuple[Floats, Integers, Integers], ...]
    """Each class's vectors, in compressed rows."""
    k: int

    @cached_property
    def _matrices(self) -> list[sparse.csr_array]:
        width = sum(map(len, self.vocabulary.columns))
        matrices = [sparse.csr_array(parts, shape=(len(parts[2]) - 1, width)) for parts in self.references]
        for matrix in matrices:
            matrix.check_format()  # SciPy would follow a damaged file's indices out of bounds
        return matrices

    def score(self, rows: Inputs) -> Scores:
        vectors, columns = self.vocabulary.vectors(rows), []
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
        return Scores.of_margins(self.vocabulary.vectors(rows) @ self.weights + self.biases)


@dataclass(frozen=True)
class Voting:
    vocabulary: Vocabulary
    forest: forests.Forest

    def score(self, rows: Inputs) -> Scores:
        return self.forest.score(self.vocabulary.table(rows))


@dataclass(frozen=True)
class Named:
    """One scorer says how strange a sample is, and two others together name its class."""

    judge: Scorer
    linear: Linear
    voting: Voting

    def score(self, rows: Inputs) -> Scores:
        preference = self.voting.score(rows).preference + VOTES_PER_MARGIN * self.linear.score(rows).preference
        return Scores(self.judge.score(rows).strangeness, preference)


def fit_nearest(examples: Examples, *, k: int = 3, longest: int = 3) -> Nearest:
    if isinstance(encoding := examples.rows.encoding, SampleEncoding) and encoding.of_bytes:
        raise OddwireError("nearest neighbours would keep the payloads in the model; use the default model")
    vocabulary = Vocabulary.of(examples.rows, longest)
    members = (examples.rows[examples.sample(number, ROWS_PER_CLASS)] for number in range(examples.class_count))
    return Nearest(
        vocabulary, tuple((own.data, own.indices, own.indptr) for own in map(vocabulary.vectors, members)), k
    )


def fit_linear(examples: Examples, *, c: float = 1.0, longest: int = 3) -> Linear:
    from sklearn.svm import LinearSVC

    vocabulary, machine = Vocabulary.of(examples.rows, longest), LinearSVC(C=c, random_state=examples.seed)
    with bounded_effort():
        machine.fit(vocabulary.vectors(examples.rows), examples.y, examples.weights)
    return Linear(vocabulary, machine.coef_.T, machine.intercept_)


def fit_voting(examples: Examples, *, trees: int = 300, longest: int = 3) -> Voting:
    examples = examples.capped(ROWS_PER_CLASS)
    vocabulary = Vocabulary.of(examples.rows, longest, GRAMS_FOR_TREES)
    table = Examples(vocabulary.table(examples.rows), examples.y, examples.weights, examples.seed)
    return Voting(vocabulary, forests.fit_random(table, trees=trees))
