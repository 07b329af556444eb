"""Finds wrong labels by consensus, as RHT-SVM does: many classifiers, each fitted on a random subset of the rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.dataset import Dataset
from oddwire.features.encoding import Encoding

VOTERS = (16, 48)  # in each hearing; the first one's suspects are left out of the second's subsets
SUBSET_ROWS, MOST_OF_A_TYPE = 8000, 0.5
SMALLEST_LEAF = 3
FEWEST_TO_JUDGE = 30  # distinct rows; fewer of a type cannot vouch for each other


@dataclass(frozen=True)
class Suspects:
    """The rows that a model was trained without, the most suspect first."""

    file: NDArray[np.str_]
    row: Integers
    """Counted from 1, without the header."""
    label: NDArray[np.str_]
    consensus: NDArray[np.str_]
    margin: Floats

    def table(self) -> pl.DataFrame:
        schema = {"file": pl.String, "row": pl.Int64, "label": pl.String, "consensus": pl.String, "margin": pl.Float32}
        return pl.DataFrame({name: column.tolist() for name, column in vars(self).items()}, schema)


def margins_of(data: Dataset, seed: int) -> tuple[Floats, Integers]:
    """Return each row's mean signed margin, from -1 to 1, and its label's strongest rival. NaN where none can tell."""
    if (np.bincount(data.y) >= FEWEST_TO_JUDGE).sum() < 2:
        raise OddwireError(f"an audit of labels takes two classes of {FEWEST_TO_JUDGE} distinct rows or more")
    rows = Encoding.learn(data.features, data.y == 0).encode(data.features).filled
    rows = np.ascontiguousarray(rows, np.float32)
    types = data.types.rank("dense").to_numpy()
    sizes = np.bincount(types)[types]
    # A type's share of a subset goes by the root of its size, so that a small one is not outvoted by mere numbers.
    chances = np.minimum(SUBSET_ROWS * sizes**-0.5 / (sizes**-0.5).sum(), MOST_OF_A_TYPE)
    suspect = np.zeros(len(data), bool)
    for hearing, voters in enumerate(VOTERS):
        votes = _votes(data, rows, np.where(suspect, 0, chances), [[seed, hearing, voter] for voter in range(voters)])
        own = votes[np.arange(len(data)), data.y]
        votes[np.arange(len(data)), data.y] = 0
        margins = np.where(sizes >= FEWEST_TO_JUDGE, own - votes.max(axis=1), np.nan)
        suspect = margins < 0
    return margins, votes.argmax(axis=1)


def _votes(data: Dataset, rows: Floats, chances: Floats, seeds: list[list[int]]) -> Floats:
    """Each class's mean share of the vote. A classifier has no say on a row that it was fitted on."""
    from sklearn.tree import DecisionTreeClassifier

    votes, voters = np.zeros((len(rows), len(data.classes)), np.float32), np.zeros(len(rows))

    def vote(seed: list[int]) -> tuple[Flags, Floats, Integers]:
        random = np.random.default_rng(seed)
        fitted = random.random(len(rows)) < chances
        tree = DecisionTreeClassifier(
            criterion="entropy", max_features=0.3, min_samples_leaf=SMALLEST_LEAF, random_state=random.integers(2**31)
        ).fit(rows[fitted], data.y[fitted])
        shares = np.zeros((tree.tree_.node_count + 1, len(data.classes)), np.float32)
        shares[:-1, tree.classes_] = tree.tree_.value[:, 0]
        return fitted, shares, np.where(fitted, -1, tree.apply(rows, check_input=False))

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        for fitted, shares, leaves in pool.map(vote, seeds):
            votes += shares.take(leaves, axis=0)
            voters += ~fitted
    return votes / np.maximum(voters, 1)[:, None]
