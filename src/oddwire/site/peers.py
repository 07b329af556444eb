"""The site's signing key, and what its peers have sent."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import NamedTuple

import polars as pl

from oddwire.baseline.likeness import Precedents
from oddwire.errors import OddwireError
from oddwire.incidents.allowing import are_allowed
from oddwire.matching.indicators import Indicators
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Finding
from oddwire.records.peers import Peer, judged_warnings
from oddwire.records.tables import Batch
from oddwire.site.folder import Site
from oddwire.site.verdicts import Verdicts

REFRESH_SECONDS = 10


class Peers:
    """Kept by key, so that a peer's record and its latest bundle outlast a change of its name."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def named(self, keys: Mapping[str, str]) -> tuple[Peer, ...]:
        judged = judged_warnings(Verdicts(self._database).standing())
        record = Counter((key, agreed) for (key, _), agreed in judged.items())
        return tuple(
            Peer(name, key, self.issued(key), self._in_force(key), record[key, True], record[key, False])
            for name, key in keys.items()
        )

    def issued(self, key: str) -> datetime | None:
        row = self._database.execute("SELECT issued FROM bundles WHERE key = ?", [key]).fetchone()
        return datetime.fromisoformat(row[0]) if row else None

    def replace(self, key: str, issued: datetime, expiries: Mapping[str, datetime]) -> None:
        self._database.execute("INSERT OR REPLACE INTO bundles VALUES (?, ?)", [key, issued.isoformat()])
        self._database.execute("DELETE FROM warnings WHERE key = ?", [key])
        rows = [(key, value, until.timestamp()) for value, until in expiries.items()]
        self._database.executemany("INSERT INTO warnings VALUES (?, ?, ?)", rows)

    def _in_force(self, key: str) -> tuple[str, ...]:
        query = "SELECT indicator FROM warnings WHERE key = ? AND until > ? ORDER BY indicator"
        return tuple(value for (value,) in self._database.execute(query, [key, datetime.now(UTC).timestamp()]))


class _Hearsay(NamedTuple):
    indicators: Indicators | None

    def hits(self, batch: Batch) -> Iterator[pl.DataFrame]:
        yield from self.indicators.hits(batch) if self.indicators else ()


class Grapevine:
    """Keeps up with imports, expiries and verdicts, since a sensor runs for months."""

    def __init__(self, site: Site, keys: Mapping[str, str]) -> None:
        self._site, self._keys = site, keys
        self._peers: tuple[Peer, ...] = ()
        self._indicators: Indicators | None = None
        self._allow: tuple[Allowance, ...] = ()
        self._precedents, self._due = Precedents(()), time.monotonic()

    def __reduce__(self) -> tuple[object, ...]:
        """A cluster's workers get the indicators in force, and nothing else of the site."""
        self.peers()
        return _Hearsay, (self._indicators,)

    def peers(self) -> tuple[Peer, ...]:
        if time.monotonic() >= self._due:
            with self._site.reading() as database:
                peers = Peers(database).named(self._keys)
                self._precedents = Precedents(Verdicts(database).standing())
            with suppress(OddwireError):  # a sensor reports half-edited settings elsewhere
                self._allow = self._site.settings().allow
            if peers != self._peers:
                text = "\n".join({value for peer in peers for value in peer.indicators})
                self._peers, self._indicators = peers, Indicators({"peers": text}) if text else None
            self._due = time.monotonic() + REFRESH_SECONDS
        return self._peers

    def undismissed(self, findings: Sequence[Finding]) -> list[Finding]:
        """What is allowed or was called benign is no evidence for a warning."""
        pairs = zip(findings, are_allowed(findings, self._allow), strict=True)
        return [one for one, is_allowed in pairs if not (is_allowed or self._precedents.say_benign(one))]

    def hits(self, batch: Batch) -> Iterator[pl.DataFrame]:
        self.peers()
        return _Hearsay(self._indicators).hits(batch)
