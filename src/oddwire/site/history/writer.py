"""A live sensor's side of the history. A site has one such writer at a time."""

from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import chain, takewhile

import polars as pl

from oddwire.errors import OddwireError
from oddwire.records.tables import FLOW_REVISIONS
from oddwire.site.folder import Site
from oddwire.site.history.parts import (
    LIVE,
    OPEN,
    QUICK_ROW_GROUP,
    SCANNED,
    STORED,
    UNREADABLE,
    Part,
    all_parts,
    describe,
    encoded,
    middle,
    next_serial,
    of_series,
    read_whole,
    seconds,
    standing,
    storable,
)
from oddwire.site.history.repeats import Repeats
from oddwire.site.history.room import Room
from oddwire.site.history.unfinished import Unfinished
from oddwire.site.history.upkeep import merge, roll_up_steps

BUSY_ROWS = 20_000  # in one flush: upkeep then waits for a lull,
MOST_UNMERGED = 256  # unless so many parts wait that listing them costs more than merging them
NOT_KEPT, DAMAGED = "flows that the history could not keep", "flows in damaged files of the history"
_NONE = storable(pl.DataFrame(schema=FLOW_REVISIONS), "flow_id", "final")


class HistoryWriter:
    def __init__(self, site: Site) -> None:
        self._room = Room(site)
        self._arrived: list[pl.DataFrame] = []
        self._unfinished = Unfinished(pl.DataFrame(schema=STORED))
        self._repeats = Repeats()
        self._thread = ThreadPoolExecutor(1, "history")
        self._upkeep: Future[int] | None = None
        self._serial = next_serial(all_parts(self._room.folder))
        self._is_stopping = False
        self.lost: Counter[str] = Counter()
        self.problem: str | None = None

    def rewind(self, number: int) -> None:
        """Before all else, drop what was flushed after `number`."""
        parts = all_parts(self._room.folder)
        for series in (of_series(standing(parts), LIVE), of_series(parts, OPEN)):
            for part in takewhile(lambda part: part.flush > number, reversed(series)):
                part.remove()
        for part in of_series(all_parts(self._room.folder), OPEN)[-1:]:
            with suppress(*UNREADABLE):
                self._unfinished = Unfinished(read_whole(part))
        self._room.sweep()

    def add(self, flows: pl.DataFrame) -> None:
        if self._room.is_wanted:
            self._arrived.append(storable(flows, "flow_id", "final"))

    def flush(self, number: int, now: datetime | None = None) -> None:
        """Store what was added. Lower numbers can no longer be rewound. Retention counts back from `now`."""
        if not self._room.is_wanted:
            return
        arrived, self._arrived = pl.concat([_NONE, *self._arrived]), []
        were_open = len(self._unfinished)
        ended = self._unfinished.update(arrived, now)
        if len(arrived) or len(ended):
            clock = seconds(now) if now else middle(arrived)
            if were_open or len(self._unfinished):
                self._store_open(number, clock)
            self._store_ended(ended, number, clock)
        self._room.prune(seconds(now) if now else None)
        self._keep_up(number, is_busy=len(arrived) >= BUSY_ROWS)

    def close(self) -> None:
        """Wait for the step of upkeep that is under way."""
        self._is_stopping = True
        self._thread.shutdown()

    def _store_open(self, number: int, clock: int) -> None:
        older = of_series(all_parts(self._room.folder), OPEN)
        with suppress(OddwireError):  # then none stays, since an old list would show ended flows twice
            self._store(self._unfinished.rows, OPEN, number, clock)
            to_rewind_to = [part for part in older if part.flush != number][-1:]
            older = [part for part in older if part not in to_rewind_to]
        for part in older:
            part.remove()

    def _store_ended(self, flows: pl.DataFrame, number: int, clock: int) -> None:
        if len(flows := self._repeats.drop(flows, of_series(standing(all_parts(self._room.folder)), SCANNED))):
            try:
                self._store(flows, LIVE, number, clock)
                self.problem = None
            except OddwireError as error:
                self.lost[NOT_KEPT] += len(flows)
                self.problem = f"New flows are not kept in the history: {error}."

    def _store(self, flows: pl.DataFrame, series: str, number: int, clock: int) -> None:
        part = describe(self._room.folder, flows, series, (self._serial, self._serial), number, clock)
        self._serial += 1
        self._room.store(part.path, encoded(flows, QUICK_ROW_GROUP), may_evict=True)

    def _keep_up(self, number: int, is_busy: bool) -> None:
        if self._upkeep and not self._upkeep.done():
            return
        if self._upkeep and (damaged := self._upkeep.result()):
            self.lost[DAMAGED] += damaged
        live = of_series(standing(all_parts(self._room.folder)), LIVE)
        can_wait = is_busy and sum(part.flush > 0 and part.rows < self._room.full_rows for part in live) < MOST_UNMERGED
        while live and live[-1].flush == number:
            live.pop()
        self._upkeep = None if can_wait else self._thread.submit(self._tidy, live, is_busy)

    def _tidy(self, committed: list[Part], is_busy: bool) -> int:
        damaged = 0
        with suppress(OddwireError, OSError):  # with no room it waits, and `flush` says why
            for lost in chain(merge(self._room, committed), () if is_busy else roll_up_steps(self._room)):
                damaged += lost
                if self._is_stopping:
                    break
        return damaged
