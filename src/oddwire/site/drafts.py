"""A sensor's incidents. Each round may revise or withdraw them, until their day is closed."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection
from typing import NamedTuple

from oddwire.records.incidents import Incident
from oddwire.site.store import STALE, Part, Store, is_withdrawn, told_by


class Revision(NamedTuple):
    before: Incident | None
    after: Incident | None
    """None if it was withdrawn, or has become part of another."""


class Drafts:
    def __init__(self, database: Connection) -> None:
        self._database, self._store = database, Store(database)

    def revise(
        self, changed: Sequence[Incident], unchanged: Collection[str], confirmed: Collection[str]
    ) -> list[Revision]:
        """Replace every draft but the `unchanged`. An incident that an analyst has `confirmed` is never withdrawn."""
        outdated = {draft: name for draft, name in self._open() if draft not in unchanged}
        before = {name: told_by(name, self._store.parts(name)) for name in outdated.values()}
        self._database.executemany("UPDATE findings SET draft = ? WHERE draft = ?", [(STALE, one) for one in outdated])
        after: dict[str, Incident] = {}
        # When an incident comes apart, the part that gave it its id keeps it.
        for incident in sorted(changed, key=lambda incident: incident.id not in before):
            known = self._continued_by(incident)
            for name, parts in known.items():
                if not (name in before or name in after or is_withdrawn(parts)):
                    before[name] = told_by(name, parts)
                after.pop(name, None)
            kept = [part for parts in known.values() for part in parts if part.draft != STALE]
            whole = self._store.replace(
                [*known], incident, [*kept, *(Part(one, incident.id) for one in incident.findings)]
            )
            after[whole.id] = whole
        for name in before.keys() - after.keys():
            after |= self._rest_of(before[name], name in confirmed)
        return [Revision(before.get(name), after.get(name)) for name in before | after]

    def settle(self, begun_before: datetime | None = None) -> None:
        for name in {name for _, name in self._open()}:
            incident = told_by(name, self._store.parts(name))
            if not begun_before or incident.first_seen < begun_before:
                self._store.replace([name], incident, [*map(Part, incident.findings)])

    def _open(self) -> list[tuple[str, str]]:
        return self._database.execute(
            "SELECT DISTINCT draft, incident FROM findings WHERE draft > ?", [STALE]
        ).fetchall()

    def _continued_by(self, incident: Incident) -> dict[str, list[Part]]:
        """Two incidents of one round stay two, as in a scan, unless a settled one joins them."""
        known = {name: self._store.parts(name) for name in self._store.continued_by(incident)}
        return {
            name: parts for name, parts in known.items() if name == incident.id or not all(one.draft for one in parts)
        }

    def _rest_of(self, incident: Incident, confirmed: bool) -> Iterator[tuple[str, Incident]]:
        if parts := self._store.parts(incident.id):
            kept = [*map(Part, incident.findings)] if confirmed else [one for one in parts if one.draft != STALE]
            rest = self._store.replace([incident.id], incident, kept or parts)
            yield from [(rest.id, rest)] if kept else ()
