"""Answers questions from the history, in any process, while it is written."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from oddwire.errors import OddwireError
from oddwire.incidents.spans import comparable, spans_of
from oddwire.records.incidents import Incident
from oddwire.records.networks import Networks
from oddwire.records.tables import EPOCH
from oddwire.site.folder import Site
from oddwire.site.history.parts import (
    IDENTITY,
    OPEN,
    SECOND,
    STORED,
    UNREADABLE,
    Part,
    all_parts,
    folder_of,
    scan,
    seconds,
    standing,
)
from oddwire.site.history.query import Query, as_address, as_name
from oddwire.site.history.rollups import CLIENT, HOUR, SERVER, SUMS, summed

FOUND = pl.Schema({**STORED, "open": pl.Boolean()})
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

    def search(self, query: Query, limit: int | None = None) -> pl.DataFrame:
        """The latest to start come first."""
        if limit is not None and limit < 1:
            raise OddwireError(f"a limit is at least 1, not {limit}")
        return self._answer(query, lambda parts: _latest(parts, query, limit))

    def of_incident(self, incident: Incident, limit: int) -> pl.DataFrame:
        spans = spans_of(incident)
        is_forged = any(finding.kind == "arp_spoofing" for finding in incident.findings)
        host, peer = (None, None) if is_forged else map(as_address, (incident.source, incident.target))
        query = Query(host, peer, since=spans.since, until=min(spans.until, incident.last_seen + HOUR) + SECOND)
        return self._answer(
            query, lambda parts: _latest(parts, query, limit, lambda rows: spans.overlap(comparable(rows)))
        )

    def timeline(self, host: str) -> pl.DataFrame:
        """Sum up the flows by the hour in which they started."""

        def answer(parts: list[Part]) -> pl.DataFrame:
            hours = _rows_of(host, parts, "hours").group_by("time").agg(pl.sum("flows", "sent", "received"))
            return hours.sort("time").collect()

        return self._answer(Query(), answer)

    def peers(self, host: str, limit: int = 100) -> pl.DataFrame:
        """Say who talked with it, most flows first. `total` counts the peers past the limit too."""

        def answer(parts: list[Part]) -> pl.DataFrame:
            rows = _rows_of(host, parts, "peers").drop_nulls("peer")
            shown, total = _of_busiest(rows.collect(), limit)
            peers = shown.group_by("peer").agg(SUMS).with_columns(total=total)
            return peers.sort("flows", "peer", descending=(True, False))

        return self._answer(Query(), answer)

    def names_at(self, networks: Networks) -> list[str]:
        """Give the names by which servers in these networks were looked up."""

        def answer(parts: list[Part]) -> pl.DataFrame:
            flows = scan([part.path for part in parts]) if parts else pl.LazyFrame(schema=STORED)
            return flows.select("dst_name", "dst_ip").drop_nulls().unique().collect(engine="streaming")

        return self._answer(Query(), answer).filter(networks.hold("dst_ip"))["dst_name"].unique().to_list()

    def _answer(self, query: Query, answer: Callable[[list[Part]], pl.DataFrame]) -> pl.DataFrame:
        for _ in range(MOST_TRIES):
            parts = standing(all_parts(self._folder))
            try:
                return answer([part for part in parts if part.rows and query.touches(part)])
            except (OSError, *UNREADABLE) as error:
                why = str(error).partition("\n")[0]
                if parts == standing(all_parts(self._folder)):  # else a merge took a file away
                    break
        for path in filter(_is_damaged, (path for part in parts for path in part.files)):
            raise OddwireError(f"{path} is damaged; delete it to search the rest of the history")
        raise OddwireError(f"cannot read the history in {self._folder}: {why}")


def _of_busiest(rows: pl.DataFrame, limit: int) -> tuple[pl.DataFrame, int]:
    """Keep the rows of the busiest peers, and count all peers.

    A server may have a million. Sorting hashes that carry their flows is ten times as fast as grouping them.
    """
    if rows.is_empty():
        return rows, 0
    flows = rows["flows"].to_numpy().astype(np.uint64)
    bits = int(flows.max()).bit_length()
    keys = rows["peer"].hash().to_numpy() >> bits
    ordered = np.sort(keys << bits | flows)
    peers = ordered >> bits
    firsts = np.flatnonzero(np.concatenate([[True], peers[1:] != peers[:-1]]))
    sums = pl.DataFrame({"key": peers[firsts], "flows": np.add.reduceat(ordered & (2**bits - 1), firsts)})
    busiest = sums.top_k(limit, by=("flows", "key"))["key"]
    return rows.filter(pl.Series(keys).is_in(busiest.implode())), len(sums)


def _is_damaged(path: Path) -> bool:
    try:
        scan([path]).collect()
    except (OSError, *UNREADABLE) as error:
        return not isinstance(error, OSError)
    return False


def _about(subject: str, is_name: bool) -> pl.Expr:
    return (pl.col("subject") == subject) & (pl.col("is_name") == is_name)


def _rows_of(host: str, parts: list[Part], kind: str) -> pl.LazyFrame:
    """Give the rows of a roll-up, summed now for the parts that have none."""
    address, rolled = as_address(host) or host, [part for part in parts if part.is_rolled_up]
    others = [part.path for part in parts if part not in rolled]
    flows = scan(others) if others else pl.LazyFrame(schema=STORED)
    own = flows.filter(Query(address).condition).collect()
    rows = [summed(own.filter(pl.col(role) == address), kind, role) for role in (CLIENT, SERVER)]
    if rolled:
        rows.append(scan([part.roll_up(kind) for part in rolled]).filter(_about(address, is_name=False)))
    return pl.concat(rows)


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


def _latest(parts: list[Part], query: Query, most: int | None, sieve: Sieve | None = None) -> pl.DataFrame:
    """Read back in time, more parts at each step, until no other can hold a later flow."""
    waiting = sorted(_stretches(parts, query), key=lambda stretch: -stretch[0])
    found, at_once = pl.DataFrame(schema=FOUND), 1 if most else len(waiting)
    while waiting:
        cut = found["start"][-1] if len(found) == most else None
        if cut and waiting[0][0] <= seconds(cut):
            break
        rows = pl.concat(flows for _, flows in waiting[:at_once])
        rows = rows.filter(pl.col("start") >= cut) if cut else rows
        if sieve:
            rows = (table := rows.collect()).filter(sieve(table)).lazy()
        order = [*IDENTITY, "end"]
        found = pl.concat([found.lazy(), rows]).sort(order, descending=True).slice(0, most).collect()
        waiting, at_once = waiting[at_once:], min(2 * at_once, MOST_AT_ONCE)
    return found
