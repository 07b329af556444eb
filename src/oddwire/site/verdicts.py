"""The analysts' verdicts. One that is undone or replaced is kept, but no longer counts."""

from datetime import UTC, datetime
from sqlite3 import Connection

from oddwire.errors import OddwireError
from oddwire.records.incidents import Incident
from oddwire.records.policy import Verdict
from oddwire.site.documents import restored, stored

# An incident may have merged into another since. Its latest verdict that was not undone stands.
STANDING = """
    SELECT max(number), aliases.incident, attack, who, given FROM verdicts JOIN aliases ON alias = verdicts.incident
    WHERE NOT undone GROUP BY aliases.incident ORDER BY 1
"""


class Verdicts:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def standing(self) -> tuple[Verdict, ...]:
        return tuple(self._verdict(*row) for row in self._database.execute(STANDING))

    def add(self, incident: Incident, attack: bool, who: str) -> None:
        row = (incident.id, attack, who, datetime.now(UTC).timestamp())
        number = self._database.execute("INSERT INTO verdicts VALUES (NULL, 0, ?, ?, ?, ?)", row).lastrowid
        findings = [(number, *stored(finding)) for finding in incident.findings]
        self._database.executemany("INSERT INTO verdict_findings VALUES (?, ?, ?)", findings)

    def undo(self, incident: Incident) -> Verdict:
        if not (rows := [row for row in self._database.execute(STANDING) if row[1] == incident.id]):
            raise OddwireError(f"incident {incident.id} has no verdict")
        self._database.execute("UPDATE verdicts SET undone = 1 WHERE number = ?", [rows[0][0]])
        return self._verdict(*rows[0])

    def _verdict(self, number: int, incident: str, attack: int, who: str, given: float) -> Verdict:
        rows = self._database.execute("SELECT document, activity FROM verdict_findings WHERE verdict = ?", [number])
        findings = tuple(restored(*row) for row in rows)
        return Verdict(incident, bool(attack), who, datetime.fromtimestamp(given, UTC), findings)
