"""The site's incidents. One that goes on in a later scan grows, and every id that was ever issued still finds it."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

from oddwire.errors import NotFoundError
from oddwire.incidents.grouping import incident_of, ranked
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, Finding, Incident
from oddwire.site.documents import restored, stored
from oddwire.site.index import Index

STALE = ""


class Part(NamedTuple):
    finding: Finding
    draft: str | None = None
    """The live incident that may yet revise it, or `STALE` once that has. None if it is settled."""


class Store:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def incidents(self) -> tuple[Incident, ...]:
        query = "SELECT incident, document, activity, draft FROM findings WHERE draft IS NOT ? ORDER BY incident, rowid"
        by_incident = groupby(self._database.execute(query, [STALE]), itemgetter(0))
        return ranked(told_by(name, [Part(restored(*row[1:3]), row[3]) for row in own]) for name, own in by_incident)

    def find(self, prefix: str) -> Incident:
        return told_by(name := self.name_of(prefix), self.parts(name))

    def name_of(self, prefix: str) -> str:
        """Give the id under which an incident now stands."""
        query = "SELECT DISTINCT incident FROM aliases WHERE alias >= ?1 AND alias < ?1 || '~'"
        matches = self._database.execute(query, [prefix.lower()]).fetchall()
        if len(matches) != 1:
            how_many = "several incidents" if matches else "no incident"
            raise NotFoundError(f"the site has {how_many} with the id {prefix}")
        return str(matches[0][0])

    def has_withdrawn(self, name: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM incidents WHERE id = ? AND withdrawn", [name]).fetchone())

    def fill_index(self) -> None:
        index = Index(self._database)
        query = "SELECT id FROM incidents WHERE NOT withdrawn AND id NOT IN (SELECT incident FROM cards)"
        for (name,) in self._database.execute(query).fetchall():
            index.put(told_by(name, self.parts(name)))

    def has(self, incident: Incident) -> bool:
        return bool(self._database.execute("SELECT 1 FROM aliases WHERE alias = ?", [incident.id]).fetchone())

    def judged_hours(self) -> int:
        """Count the hours of traffic that were scanned with a baseline."""
        return int(self._database.execute("SELECT count(*) FROM judged_hours").fetchone()[0])

    def home_networks(self) -> tuple[str, ...]:
        """Those of every scan so far."""
        return tuple(network for (network,) in self._database.execute("SELECT network FROM home_networks ORDER BY 1"))

    def add_home_networks(self, networks: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO home_networks VALUES (?)", zip(networks))

    def add_judged_hours(self, hours: Iterable[datetime]) -> None:
        rows = [(hour.timestamp(),) for hour in hours]
        self._database.executemany("INSERT OR IGNORE INTO judged_hours VALUES (?)", rows)

    def add(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            known = self.continued_by(incident)
            before = [part.finding for name in known for part in self.parts(name) if part.draft != STALE]
            self.replace(known, incident, [*map(Part, _merged(before, incident.findings))])

    def replace(self, known: Sequence[str], incident: Incident, parts: Sequence[Part]) -> Incident:
        """Put one incident of these `parts` in place of the `known` ones, under the first one's id."""
        whole = told_by(known[0], parts) if known else incident
        for name in known:
            self._delete(name)
            self._database.execute("UPDATE aliases SET incident = ? WHERE incident = ?", [whole.id, name])
        self._database.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?)", [incident.id, whole.id])
        self._insert(whole, parts)
        return whole

    def _delete(self, name: str) -> None:
        self._database.execute("DELETE FROM findings WHERE incident = ?", [name])
        self._database.execute("DELETE FROM incidents WHERE id = ?", [name])
        Index(self._database).drop(name)

    def _insert(self, incident: Incident, parts: Sequence[Part]) -> None:
        row = (incident.id, incident.kind, incident.severity, *_span(incident), is_withdrawn(parts))
        self._database.execute("INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?)", row)
        rows = [(incident.id, one.anchor, one.family, *_span(one), *stored(one), draft) for one, draft in parts]
        self._database.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        if not is_withdrawn(parts):
            Index(self._database).put(incident)

    def parts(self, name: str) -> list[Part]:
        query = "SELECT draft, document, activity FROM findings WHERE incident = ? ORDER BY rowid"
        return [Part(restored(*row), draft) for draft, *row in self._database.execute(query, [name])]

    def continued_by(self, incident: Incident) -> list[str]:
        """The stored incidents that this one repeats or continues, the earliest first."""
        query = """
            SELECT first_seen, id FROM incidents WHERE id IN (
                SELECT incident FROM aliases WHERE alias = ?1 UNION SELECT incident FROM findings
                WHERE anchor = ?2 AND family = ?3 AND last_seen >= ?4 - ?6 AND first_seen <= ?5 + ?6)
        """
        stories = [(incident.id, part.anchor, part.family, *_span(part)) for part in incident.findings]
        found = {row for story in stories for row in self._database.execute(query, [*story, QUIET_GAP.total_seconds()])}
        return [name for _, name in sorted(found)]


def told_by(name: str, parts: Sequence[Part]) -> Incident:
    settled, drafts = ([one for one, draft in parts if (draft is None) == wanted] for wanted in (True, False))
    return incident_of(name, _merged(settled, drafts))


def is_withdrawn(parts: Iterable[Part]) -> bool:
    """It keeps its last findings, so that its id still resolves."""
    return all(part.draft == STALE for part in parts)


def _span(item: Finding | Incident) -> tuple[float, float]:
    return item.first_seen.timestamp(), item.last_seen.timestamp()


def _merged(before: Sequence[Finding], now: Sequence[Finding]) -> list[Finding]:
    """Traffic that is scanned again counts once, under the newer or else the fuller account of it."""
    kept = [old for old in before if not any(_covers(new, old) for new in now)]
    return [*kept, *(new for new in now if not any(_covers(old, new) for old in kept))]


def _covers(one: Finding, other: Finding) -> bool:
    return (
        (one.kind, one.anchor, one.family) == (other.kind, other.anchor, other.family)
        and one.first_seen <= other.first_seen <= other.last_seen <= one.last_seen
        and (one.severity.rank >= other.severity.rank or not other.unmistakable)
        and other.activity.join(one.activity, on=ACTIVITY_KEYS, how="anti", nulls_equal=True).is_empty()
    )
