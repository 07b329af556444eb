"""Tells the flows that are stored already, so that inputs may overlap or be read again."""

from collections.abc import Iterable

import polars as pl

from oddwire.site.history.parts import IDENTITY, UNREADABLE, Part, scan


class Repeats:
    def __init__(self) -> None:
        self._known: dict[Part, pl.Series] = {}

    def drop(self, flows: pl.DataFrame, parts: Iterable[Part]) -> pl.DataFrame:
        """Return the flows that are in none of these parts."""
        starts = flows["start"].dt.epoch("s").unique()
        near = [part for part in parts if starts.is_between(part.earliest, part.latest).any()]
        self._known = {part: self._known[part] if part in self._known else _identities(part) for part in near}
        if not near:
            return flows
        return flows.filter(~flows.select(IDENTITY).hash_rows().is_in(pl.concat(self._known.values()).implode()))


def _identities(part: Part) -> pl.Series:
    try:
        return scan([part.path]).select(IDENTITY).collect().hash_rows()
    except (FileNotFoundError, *UNREADABLE):
        return pl.Series(dtype=pl.UInt64)
