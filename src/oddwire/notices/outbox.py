"""The notices that wait for each destination. They are queued in the transaction that stores their incidents."""

import secrets
import time
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from oddwire.outputs.json_lines import as_notice
from oddwire.records.sensor import News, Update
from oddwire.records.severity import Severity

MOST_WAITING = 10_000  # for each destination; the oldest go first
FOLLOWED_FOR = 90 * 86400  # seconds since the last notice of an incident


class Notice(NamedTuple):
    number: int
    key: str
    """Random, and the same each time that the notice is sent."""
    incident: str
    line: str


class Mark(NamedTuple):
    """Where and when a notice was about to be written."""

    offset: int
    time: float


class Notices:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def address_to(self, destinations: Mapping[str, Severity]) -> None:
        """Name the destinations with their least severities, and forget any other."""
        for (name,) in self._database.execute("SELECT destination FROM destinations").fetchall():
            for table in () if name in destinations else ("destinations", "notices", "told"):
                self._database.execute(f"DELETE FROM {table} WHERE destination = ?", [name])
        upsert = "INSERT INTO destinations VALUES (?1, ?2, 0, 0) ON CONFLICT (destination) DO UPDATE SET least = ?2"
        self._database.executemany(upsert, destinations.items())

    def add(self, updates: Sequence[Update]) -> None:
        if not updates:
            return
        self._database.execute("DELETE FROM told WHERE at < ?", [time.time() - FOLLOWED_FOR])
        for name, least in self._database.execute("SELECT destination, least FROM destinations").fetchall():
            for update in updates:
                self._queue(name, Severity(least), update)
            query = "SELECT number FROM notices WHERE destination = ? ORDER BY number DESC LIMIT 1 OFFSET ?"
            for (number,) in self._database.execute(query, [name, MOST_WAITING]).fetchall():
                self.give_up(name, number)

    def _queue(self, name: str, least: Severity, update: Update) -> None:
        """An incident is new to a destination until it has been told, and from then on it is followed."""
        incident, ends = update.incident, update.news is News.WITHDRAWN
        pair = (name, incident.id)
        known = self._database.execute("DELETE FROM told WHERE destination = ? AND incident = ?", pair).rowcount
        if not known and (ends or incident.severity.rank < least.rank):
            return
        if not ends:
            self._database.execute("INSERT INTO told VALUES (?, ?, ?)", [*pair, time.time()])
            update = Update(News.UPDATED if known else News.NEW, incident)
        row = (*pair, secrets.token_hex(16), as_notice(update))
        self._database.execute("INSERT INTO notices (destination, incident, key, line) VALUES (?, ?, ?, ?)", row)

    def waiting(self, name: str, after: int = 0, most: int = MOST_WAITING) -> list[Notice]:
        query = "SELECT number, key, incident, line FROM notices WHERE destination = ? AND number > ? ORDER BY 1"
        return [Notice(*row) for row in self._database.execute(f"{query} LIMIT ?", [name, after, most])]

    def count(self, name: str) -> int:
        return int(self._database.execute("SELECT count(*) FROM notices WHERE destination = ?", [name]).fetchone()[0])

    def told_since(self, name: str, since: float) -> list[str]:
        """Give the incidents that it has heard of since then, but for those that were withdrawn."""
        query = "SELECT incident FROM told WHERE destination = ? AND at >= ?"
        return [incident for (incident,) in self._database.execute(query, [name, since])]

    def remove(self, name: str, up_to: int) -> int:
        query = "DELETE FROM notices WHERE destination = ? AND number <= ?"
        return self._database.execute(query, [name, up_to]).rowcount

    def give_up(self, name: str, up_to: int) -> None:
        query = "UPDATE destinations SET given_up = given_up + ?, given_up_at = ? WHERE destination = ?"
        self._database.execute(query, [self.remove(name, up_to), time.time(), name])

    def given_up(self, name: str, since: float) -> int:
        """Count all that were ever given up, if any was since then."""
        query = "SELECT total(given_up) FROM destinations WHERE destination = ? AND given_up_at >= ?"
        return int(self._database.execute(query, [name, since]).fetchone()[0])

    def mark(self, notice: Notice, mark: Mark) -> None:
        self._database.execute("UPDATE notices SET place = ?, placed = ? WHERE number = ?", [*mark, notice.number])

    def mark_of(self, notice: Notice) -> Mark | None:
        query = "SELECT place, placed FROM notices WHERE number = ? AND place IS NOT NULL"
        return next((Mark(*row) for row in self._database.execute(query, [notice.number]).fetchall()), None)
