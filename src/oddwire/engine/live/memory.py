"""Keeps the journal in step with the summaries: by adding the new pieces, and now and then by writing it afresh."""

from collections import Counter
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec
import polars as pl

from oddwire.engine.live.days import Days
from oddwire.engine.summaries import Piece, Summaries
from oddwire.site.journal import Journal

MOST_PIECES, FEWEST_ROWS, MOST_UNSAVED_ROWS = 10_000, 100_000, 4_000_000


class Mark(msgspec.Struct):
    layout: str = ""
    """Summaries are of no use to a release that shapes or hashes them otherwise."""
    number: int = 0
    """Of the last round."""
    positions: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    """For each kind of source."""
    days: Days = msgspec.field(default_factory=Days)
    counts: dict[str, int] = msgspec.field(default_factory=dict)
    counts_at_closing: dict[str, int] = msgspec.field(default_factory=dict)
    had_open_flows: bool = False
    closed_findings: set[str] = msgspec.field(default_factory=set)


class Memory:
    def __init__(self, journal: Journal, summaries: Summaries) -> None:
        self._journal, self._summaries = journal, summaries
        self._unsaved: list[Piece] = []
        self._pieces = self._rows = self._unsaved_rows = 0
        self._afresh = True
        layout = repr([version("oddwire"), pl.__version__, [(name, rows.schema) for name, rows in summaries.pieces()]])
        self.mark = journal.mark(Mark)
        self.resumed, self.mark.layout = self.mark.layout == layout, layout
        if self.resumed:
            summaries.merge(journal.pieces())
            summaries.counts.update(self.mark.counts)
        summaries.on_piece = self._note

    def snapshot(self) -> Callable[[], None]:
        """Return what saves it, which another thread may call while the summaries are scored."""
        self._summaries.flush()
        mark = msgspec.structs.replace(self.mark, number=self.mark.number + 1, counts=dict(self._summaries.counts))
        afresh, pieces, self._unsaved, self._unsaved_rows = self._afresh, self._unsaved, [], 0
        if afresh:
            pieces = [*self._summaries.pieces()]
            self._pieces, self._rows = 0, -sum(len(rows) for _, rows in pieces)
        self._afresh = True  # should the disk be full

        def save() -> None:
            self._journal.write(mark, pieces, afresh=afresh)
            self._afresh = self._pieces > MOST_PIECES or self._rows > FEWEST_ROWS
            self.mark.number += 1

        return save

    def age(self) -> None:
        """Call it when summaries have been forgotten. A table that had no rows for a whole day is missing again."""
        self._summaries.counts -= Counter(self.mark.counts_at_closing)
        self.mark.counts_at_closing, self._afresh = dict(self._summaries.counts), True

    def _note(self, piece: Piece) -> None:
        size = len(piece[1])
        self._pieces, self._rows, self._unsaved_rows = self._pieces + 1, self._rows + size, self._unsaved_rows + size
        self._afresh |= self._unsaved_rows > MOST_UNSAVED_ROWS
        if self._afresh:
            self._unsaved.clear()
        else:
            self._unsaved.append(piece)
