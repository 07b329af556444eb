"""Merges small parts and rolls up finished ones. A new file is whole before the old go, so any step may be cut off."""

from collections.abc import Iterator

import polars as pl

from oddwire.site.history.parts import (
    LIVE,
    ROLL_UPS,
    SCANNED,
    UNREADABLE,
    Part,
    all_parts,
    describe,
    encoded,
    of_series,
    read_whole,
    standing,
)
from oddwire.site.history.rollups import rolled_up
from oddwire.site.history.room import DAY, Room

MOST_SMALL_PARTS = 32


def merge(room: Room, parts: list[Part]) -> Iterator[int]:
    """Merge parts of one series, pausing after each step. Yields how many flows were in damaged files."""
    *finished, growing = _runs(parts, room.full_rows)
    for run in (*finished, _smallest(growing)):
        if len(run) > 1:
            yield _merge(room, run)


def roll_up_steps(room: Room) -> Iterator[int]:
    """Like `merge`. It is safe in any process, since a roll-up only says again what its part says."""
    parts = standing(all_parts(room.folder))
    for series in (LIVE, SCANNED):
        *finished, _ = _runs(of_series(parts, series), room.full_rows)
        for part, *others in reversed(finished):
            if not others and not part.is_rolled_up:
                flows, lost = _read([part])
                for kind in ROLL_UPS if flows else ():
                    room.store(part.roll_up(kind), encoded(rolled_up(flows[0], kind)))
                room.prune(None)
                yield lost


def _runs(parts: list[Part], full_rows: int) -> list[list[Part]]:
    """Cut a series into what will be one part each: a full one, or a day's. The last run still grows."""
    runs: list[list[Part]] = [[]]
    rows = 0
    for part in parts:
        if runs[-1] and (part.clock // DAY != runs[-1][-1].clock // DAY or part.rows >= full_rows):
            runs.append([])
            rows = 0
        runs[-1].append(part)
        if (rows := rows + part.rows) >= full_rows:
            runs.append([])
            rows = 0
    return runs


def _smallest(run: list[Part]) -> list[Part]:
    """A part is rewritten only when that doubles it, so a flow is rewritten a few times at most."""
    if len(run) < MOST_SMALL_PARTS:
        return []
    doubled = (at for at, part in enumerate(run) if part.rows <= sum(later.rows for later in run[at + 1 :]))
    return run[next(doubled, 0) :]


def _merge(room: Room, run: list[Part]) -> int:
    tables, lost = _read(run)
    if tables:
        flows, clock = pl.concat(tables).sort("start"), max(part.clock for part in run)
        merged = describe(room.folder, flows, run[0].series, (run[0].first, run[-1].last), 0, clock)
        room.store(merged.path, encoded(flows))
        for part in run:
            part.remove()
    return lost


def _read(parts: list[Part]) -> tuple[list[pl.DataFrame], int]:
    tables, lost = [], 0
    for part in parts:
        try:
            tables.append(read_whole(part))
        except FileNotFoundError:  # it has expired meanwhile
            continue
        except UNREADABLE:
            part.remove()
            lost += part.rows
    return tables, lost
