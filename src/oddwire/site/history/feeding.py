"""Stores a scan's flows, but not those that the history has already, so that inputs may be scanned again or overlap."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

import polars as pl

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.records.tables import Batch
from oddwire.records.wording import counted
from oddwire.site.folder import Site
from oddwire.site.history.parts import (
    QUICK_ROW_GROUP,
    SCANNED,
    STORED,
    Part,
    all_parts,
    describe,
    encoded,
    middle,
    next_serial,
    of_series,
    standing,
    storable,
)
from oddwire.site.history.repeats import Repeats
from oddwire.site.history.room import Room
from oddwire.site.history.upkeep import merge


class Feed:
    def __init__(self, site: Site) -> None:
        self._site, self._room = site, Room(site)
        self._waiting: list[pl.DataFrame] = []
        self._own: set[Part] = set()
        self._repeats = Repeats()
        self._clock: int | None = None
        self._lost, self._why = 0, ""

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the flows that it needs."""
        return (*STORED, "final") if self._room.is_wanted else ()

    def passing(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if "flows" in batch and self._room.is_wanted:
                self._waiting.append(storable(batch["flows"], "final").filter("final").drop("final"))
                if sum(map(len, self._waiting)) >= self._room.full_rows:
                    self._store()
            yield batch

    def finish(self) -> None:
        self._store()
        if self._clock is not None:
            with self._site.writing(), suppress(OddwireError):
                sum(merge(self._room, of_series(standing(all_parts(self._room.folder)), SCANNED)))
            self._room.prune(self._clock)
            self._room.sweep()
        if self._lost:
            message = f"the history could not keep {counted(self._lost, 'flow')}: {self._why}"
            warnings.warn(message, OddwireWarning, stacklevel=2)

    def _store(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not any(map(len, waiting)):
            return
        flows = pl.concat(waiting)
        self._clock = clock = middle(flows)
        with self._site.writing():  # scans take turns
            parts = all_parts(self._room.folder)
            if len(flows := self._repeats.drop(flows, {*standing(parts)} - self._own)):
                serial = next_serial(parts)
                part = describe(self._room.folder, flows, SCANNED, (serial, serial), 0, clock)
                try:
                    self._room.store(part.path, encoded(flows, QUICK_ROW_GROUP), may_evict=True)
                    self._own.add(part)
                except OddwireError as error:
                    self._lost, self._why = self._lost + len(flows), str(error)
        self._room.prune(None)
