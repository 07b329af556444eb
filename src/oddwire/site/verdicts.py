"""The analysts' verdicts. One that is undone or replaced is kept, but no longer counts."""

from datetime import UTC, datetime
from functools import lru_cache
from sqlite3 import Connection

from oddwire.errors import OddwireError
from oddwire.records.incidents import Incident
from oddwire.records.policy import Verdict
from oddwire.site.documents import restored, stored

# Incidents may have merged since. Their verdicts all stand, until one is given on the whole.
STANDING = """
    SELECT number, aliases.incident, attack, who, given FROM verdicts JOIN aliases ON alias = verdicts.incident
    WHERE NOT undone AND replaced_by IS NULL ORDER BY number
"""
_restored = lru_cache(maxsize=20_000)(restored)  # a console or a sensor reads them again and again


class Verdicts:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def standing(self) -> tuple[Verdict, ...]:
        return tuple(self._verdict(*row) for row in self._database.execute(STANDING))

    def revision(self) -> int:
        """Rises with each verdict that is given or undone."""
        return int(self._database.execute("SELECT count(*) + total(undone) FROM verdicts").fetchone()[0])

    def add(self, incident: Incident, attack: bool, who: str) -> None:
        earlier, row = self._standing_on(incident), (incident.id, attack, who, datetime.now(UTC).timestamp())
        number = self._database.execute("INSERT INTO verdicts VALUES (NULL, 0, ?, ?, ?, ?, NULL)", row).lastrowid
        replaced = [(number, old) for old, *_ in earlier]
        self._database.executemany("UPDATE verdicts SET replaced_by = ? WHERE number = ?", replaced)
        findings = [(number, *stored(finding)) for finding in incident.findings]
        self._database.executemany("INSERT INTO verdict_findings VALUES (?, ?, ?)", findings)

    def undo(self, incident: Incident) -> Verdict:
        if not (rows := self._standing_on(incident)):
            raise OddwireError(f"incident {incident.id} has no verdict of its own")
        self._database.execute("UPDATE verdicts SET undone = 1 WHERE number = ?", rows[-1][:1])
        self._database.execute("UPDATE verdicts SET replaced_by = NULL WHERE replaced_by = ?", rows[-1][:1])
        return self._verdict(*rows[-1])

    def _standing_on(self, incident: Incident) -> list[tuple[int, str, int, str, float]]:
        return [row for row in self._database.execute(STANDING) if row[1] == incident.id]

    def _verdict(self, number: int, incident: str, attack: int, who: str, given: float) -> Verdict:
        rows = self._database.execute("SELECT document, activity FROM verdict_findings WHERE verdict = ?", [number])
        findings = tuple(_restored(*row) for row in rows)
        return Verdict(incident, bool(attack), who, datetime.fromtimestamp(given, UTC), findings)
