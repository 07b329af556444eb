"""Answers questions from the history, in any process, while it is written."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeAlias

import polars as pl

from oddwire.errors import OddwireError
from oddwire.incidents.spans import comparable, spans_of
from oddwire.records.incidents import Incident
from oddwire.records.tables import EPOCH
from oddwire.site.folder import Site
from oddwire.site.history.parts import (
    IDENTITY,
    OPEN,
    SECOND,
    STORED,
    Part,
    all_parts,
    folder_of,
    scan,
    seconds,
    standing,
)
from oddwire.site.history.query import Query, as_address, as_name
from oddwire.site.history.rollups import CLIENT, HOUR, KEYS, NAMED, SERVER, SUMS, seen_by

FOUND = pl.Schema({**STORED, "open": pl.Boolean()})
MOST_FOUND = 1_000_000  # an answer is held in memory
MOST_TRIES, MOST_AT_ONCE = 8, 8
Sieve: TypeAlias = Callable[[pl.DataFrame], pl.Series]


class History:
    def __init__(self, site: Site) -> None:
        self._folder = folder_of(site)

    def extent(self) -> tuple[int, datetime | None, datetime | None]:
        """How many flows there are, and their first and last second."""
        parts = [part for part in standing(all_parts(self._folder)) if part.rows]
        times = [EPOCH + time * SECOND for part in parts for time in (part.earliest, part.latest)]
        return sum(part.rows for part in parts), min(times, default=None), max(times, default=None)

    def search(self, query: Query, limit: int = 100, offset: int = 0) -> pl.DataFrame:
        """Give a page of flows, the latest to start first."""
        most = _last_row(limit, offset)
        return self._answer(query, lambda parts: _latest(parts, query, most))[offset:]

    def of_incident(self, incident: Incident, limit: int = 100, offset: int = 0) -> pl.DataFrame:
        spans, most = spans_of(incident), _last_row(limit, offset)
        is_forged = any(finding.kind == "arp_spoofing" for finding in incident.findings)
        host, peer = (None, None) if is_forged else map(as_address, (incident.source, incident.target))
        query = Query(host, peer, since=spans.since, until=min(spans.until, incident.last_seen + HOUR) + SECOND)
        found = self._answer(
            query, lambda parts: _latest(parts, query, most, lambda rows: spans.overlap(comparable(rows)))
        )
        return found[offset:]

    def timeline(
        self, host: str, since: datetime | None = None, until: datetime | None = None, step: timedelta = HOUR
    ) -> pl.DataFrame:
        """Sum up the flows by the step in which they started. Steps of whole hours come from the roll-ups."""
        if step < SECOND:
            raise OddwireError("a timeline's step is at least a second")

        def answer(parts: list[Part]) -> pl.DataFrame:
            rows = _rows_of(host, parts, period, "hours", may_use_roll_ups=not step % HOUR)
            sums = rows.group_by(pl.col("time").dt.truncate(step)).agg(pl.sum("flows", "opened", "sent", "received"))
            return sums.sort("time").collect()

        return self._answer(period := Query(since=since, until=until), answer)

    def peers(
        self,
        subject: str,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> pl.DataFrame:
        """Say who talked with an address or to a name, most flows first. `total` counts the peers on all pages."""
        most, lowest, highest = _last_row(limit, offset), pl.col("lowest_port"), pl.col("highest_port")

        def answer(parts: list[Part]) -> pl.DataFrame:
            peers = _rows_of(subject, parts, period, "peers").group_by("peer").agg(SUMS["peers"]).collect()
            order, falling = ("flows", "peer"), (True, False)
            page = peers.lazy().sort(order, descending=falling).head(most).collect()[offset:]
            port = pl.when(lowest == highest).then(lowest)
            return page.with_columns(port=port, total=len(peers)).drop("lowest_port", "highest_port")

        return self._answer(period := Query(since=since, until=until), answer)

    def _answer(self, query: Query, answer: Callable[[list[Part]], pl.DataFrame]) -> pl.DataFrame:
        for _ in range(MOST_TRIES):
            parts = standing(all_parts(self._folder))
            try:
                return answer([part for part in parts if part.rows and query.touches(part)])
            except (OSError, pl.exceptions.ComputeError) as error:
                why = str(error).partition("\n")[0]
                if parts == standing(all_parts(self._folder)):  # else a merge took a file away
                    break
        raise OddwireError(f"cannot read the history in {self._folder}: {why}")


def _last_row(limit: int, offset: int) -> int:
    if min(limit, offset) < 0 or limit + offset > MOST_FOUND:
        raise OddwireError(f"a search gives between 0 and {MOST_FOUND:,} rows; choose a shorter period to see others")
    return limit + offset


def _about(subject: str, is_name: bool) -> pl.Expr:
    return (pl.col("subject") == subject) & (pl.col("is_name") == is_name)


def _rows_of(subject: str, parts: list[Part], period: Query, kind: str, may_use_roll_ups: bool = True) -> pl.LazyFrame:
    """Give the rows of a roll-up. Where there is none, or the period cuts a part, each flow is one."""
    address = as_address(subject)
    subject, roles = (address, (CLIENT, SERVER)) if address else (as_name(subject), (NAMED,))
    whole = [part for part in parts if may_use_roll_ups and period.covers(part) and part.is_rolled_up]
    others = [part.path for part in parts if part not in whole]
    flows = (scan(others) if others else pl.LazyFrame(schema=STORED)).filter(period.condition)
    flows = flows.filter(pl.col("start") >= period.since) if period.since else flows
    flows = flows.filter(pl.any_horizontal(pl.col(roles) == subject)).collect().lazy()
    rows = [seen_by(flows.filter(pl.col(role) == subject), role) for role in roles]
    if whole:
        rows.append(scan([part.roll_up(kind) for part in whole]).filter(_about(subject, not address)))
    columns = rows[0].group_by(KEYS[kind]).agg(SUMS[kind]).collect_schema().names()
    return pl.concat(table.select(columns) for table in rows)


def _stretches(parts: list[Part], query: Query) -> Iterator[tuple[int, pl.LazyFrame]]:
    """Give each part's matches, with a second before which they all start. Roll-ups say where not to look."""
    host, peer = map(as_address, (query.host, query.peer))
    subject = host or peer or (query.name and as_name(query.name))
    kind = "peers" if host and peer else "hours"
    rolled = {str(part.roll_up(kind)): part for part in parts if subject and part.is_rolled_up}
    times = {}
    if subject and rolled:
        rows = scan([part.roll_up(kind) for part in rolled.values()], "file").filter(
            _about(subject, not (host or peer))
        )
        rows = rows.filter(peer=peer) if kind == "peers" else rows
        found = rows.group_by("file").agg(pl.min("first_seen"), pl.max("last_seen")).collect()
        times = {Path(file).stem: (first, last) for file, first, last in found.iter_rows()}
    for part in parts:
        flows = scan([part.path]).filter(query.condition).with_columns(open=part.series == OPEN)
        if stretch := times.get(part.path.stem):
            yield seconds(stretch[1]) + 1, flows.filter(pl.col("start").is_between(*stretch))
        elif str(part.roll_up(kind)) not in rolled:
            yield part.latest, flows


def _latest(parts: list[Part], query: Query, most: int, sieve: Sieve | None = None) -> pl.DataFrame:
    """Read back in time, more parts at each step, until no other can hold a later flow."""
    waiting = sorted(_stretches(parts, query), key=lambda stretch: -stretch[0])
    found, at_once = pl.DataFrame(schema=FOUND), 1
    while waiting and most:
        cut = found["start"][-1] if len(found) == most else None
        if cut and waiting[0][0] <= seconds(cut):
            break
        rows = pl.concat(flows for _, flows in waiting[:at_once])
        rows = rows.filter(pl.col("start") >= cut) if cut else rows
        if sieve:
            rows = (table := rows.collect()).filter(sieve(table)).lazy()
        order = [*IDENTITY, "end"]
        found = pl.concat([found.lazy(), rows]).sort(order, descending=True).head(most).collect()
        waiting, at_once = waiting[at_once:], min(2 * at_once, MOST_AT_ONCE)
    return found
