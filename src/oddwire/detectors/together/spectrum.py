"""Finds the hosts that move together, by the eigenvalues of their correlations beyond the Marchenko-Pastur bound."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Positions = NDArray[np.intp]

DAY = 86_400
BLOCK = 24  # slots; a host's mean over so many is its rhythm
MOST_HOSTS = 400  # in one matrix, since the cost is cubic
MOST_GROUPS = 6  # in one matrix
MARGIN = 1.25  # times the bound's excess over 1, which chance passes a little in a finite matrix
CORE = 5  # hosts; a member weighs at least `LEAST_WEIGHT` of what the last of these does
LEAST_WEIGHT = 0.5


@dataclass(frozen=True)
class Mode:
    members: Positions
    eigenvalue: float
    bound: float

    @property
    def strength(self) -> float:
        return (self.eigenvalue - 1) / (MARGIN * (self.bound - 1))


def activity(hosts: pl.Series, events: pl.DataFrame, slot: int) -> Matrix:
    """Mark in which slots of the day each host did anything."""
    rows = events.join(hosts.to_frame("source").with_row_index("row"), on="source")
    marks = np.zeros((len(hosts), DAY // slot), np.float32)
    marks[rows["row"].to_numpy(), rows["second"].to_numpy() // slot] = 1
    return marks


def busiest_hosts(events: pl.DataFrame) -> pl.Series:
    return events.group_by("source").len().top_k(MOST_HOSTS, by=["len", "source"])["source"].sort()


def without_rhythm(marks: Matrix, seen: NDArray[np.bool_], common: Matrix) -> Matrix:
    """Take from each host its own slow rhythm, and then its share in the `common` one. Slots not `seen` become 0."""
    blocks, known = np.vstack([marks, common]).reshape(len(marks) + 1, -1, BLOCK), seen.reshape(-1, BLOCK)
    blocks *= known
    blocks -= blocks.sum(axis=2, keepdims=True) / known.sum(axis=1, keepdims=True, dtype=np.float32).clip(1) * known
    rest, rhythm = blocks[:-1].reshape(marks.shape), blocks[-1].ravel()
    rest -= np.outer(rest @ rhythm / max(rhythm @ rhythm, 1), rhythm)
    return rest


def modes(rest: Matrix) -> Iterator[Mode]:
    """Yield the groups whose correlations no independent hosts would show, the clearest first."""
    lengths = np.linalg.norm(rest, axis=1)
    if len(moving := np.flatnonzero(lengths > 0.1)) < CORE:
        return
    rows = rest[moving] / lengths[moving, None]
    # Hosts that are all busy in the same few hours give fewer independent samples than the day has slots.
    energy = np.square(rows).reshape(len(rows), -1, BLOCK).sum(axis=(0, 2))
    samples = (BLOCK - 1) * energy.sum() ** 2 / np.square(energy).sum()
    bound = float((1 + np.sqrt(len(rows) / samples)) ** 2)
    values, vectors = np.linalg.eigh(rows @ rows.T)
    for value, vector in zip(values[::-1][:MOST_GROUPS], vectors.T[::-1], strict=False):
        weights = vector * np.sign(np.sum(vector**3))
        members = np.flatnonzero(weights >= LEAST_WEIGHT * abs(np.sort(weights)[-CORE]))
        if (mode := Mode(moving[members], float(value), bound)).strength < 1:
            return
        if len(members) >= CORE:
            yield mode
