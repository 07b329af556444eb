"""Samples as the inputs of a model: their hashed n-grams, and their length, which reports of drift speak of."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features.encoding import Encoding, Feature, Inputs
from oddwire.readers.samples.kinds import BYTE_KINDS
from oddwire.similarity.symbols import lengths, symbols

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEWEST_SAMPLES = 3  # an n-gram that fewer have may be someone's secret, so no model keeps it


@dataclass(frozen=True)
class SampleEncoding(Encoding):
    features: tuple[Feature, ...] = (Feature("length", None, 0.0),)
    kind: str = "files"
    text: tuple[str, ...] = ()
    """The columns of a table that make up a sample."""
    ports: tuple[str, ...] = ()
    """Where the requests went, such as 80/6."""
    calls_by: str | None = None
    """Whether the traces gave each call by `name` or by `number`."""

    @property
    def of_bytes(self) -> bool:
        return self.kind in BYTE_KINDS

    def columns_in(self, rows: pl.DataFrame) -> pl.DataFrame:
        wanted = pl.Binary() if self.of_bytes else pl.List(pl.String)
        if rows.schema.get("content") != wanted:
            raise OddwireError(f"a model of {self.kind} needs samples whose content is {wanted}")
        if self.calls_by and (given := calls_by(rows["content"])) not in (None, self.calls_by):
            raise OddwireError(f"the model knows calls by {self.calls_by}, and these traces give them by {given}")
        return rows.select(pl.col("content").fill_null(b"" if self.of_bytes else []))

    def encode(self, rows: pl.DataFrame) -> "Contents":
        contents = self.columns_in(rows)["content"]
        return Contents(self, lengths(contents).astype(np.float32)[:, None], contents)

    def trial(self, exemplars: Floats) -> "Contents":
        return self.encode(pl.DataFrame({"content": [b"a trial" if self.of_bytes else ["a", "1"]]}))


@dataclass(frozen=True)
class Contents(Inputs):
    contents: pl.Series
    counted: dict[int, "csr_array"] = field(default_factory=dict)

    def __getitem__(self, rows: slice | Flags | Integers) -> "Contents":
        places = np.arange(len(self))[rows]
        counted = {size: counts[places] for size, counts in self.counted.items()}
        return Contents(self.encoding, self.values[rows], self.contents.gather(places), counted)

    @property
    def identity(self) -> Floats:
        parts = np.split(symbols(self.contents), np.cumsum(lengths(self.contents)))[:-1]
        return np.frombuffer(
            b"".join(blake2b(part.tobytes(), digest_size=8).digest() for part in parts), np.float32
        ).reshape(-1, 2)


def calls_by(contents: pl.Series) -> str | None:
    """None if the traces begin with both, or have no calls."""
    calls = contents.list.head(64).explode().drop_nulls().str.contains(r"^\d+$").unique().to_list()
    return ("number" if calls[0] else "name") if len(calls) == 1 else None


def are_bytes(rows: Inputs) -> bool:
    return isinstance(rows.encoding, SampleEncoding) and rows.encoding.of_bytes


def counts_of(rows: Inputs, size: int) -> "csr_array":
    """How often each sample has each n-gram of this size."""
    from oddwire.similarity.profiles import profiles

    assert isinstance(rows, Contents)
    if size not in rows.counted:
        rows.counted[size] = profiles(rows.contents, (size,))
    return rows.counted[size]


def common_grams(counts: "csr_array", most: int) -> tuple[Integers, Integers]:
    """The columns that the most samples have, in rising order, and how many have each."""
    holders = np.bincount(counts.indices)
    columns = np.flatnonzero(holders >= FEWEST_SAMPLES)
    columns = np.sort(columns[np.argsort(-holders[columns], kind="stable")[:most]])
    return columns.astype(np.int32), holders[columns]
