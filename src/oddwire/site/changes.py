"""The pulse of every hour that the site has learnt or judged, and the changes that were noticed in it."""

import json
from datetime import UTC, datetime
from sqlite3 import Connection

import numpy as np
import polars as pl

from oddwire.drift.noticing import changes_in, continues, resumes_at
from oddwire.drift.pulse import FEATURES, FIGURES, LEVEL, Pulse, pulse_of
from oddwire.records.changes import Change
from oddwire.records.policy import Policy

STORED = "<f4"


class Changes:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def reported(self) -> tuple[Change, ...]:
        return self._read("WHERE NOT continues")

    def held_from(self) -> datetime | None:
        """The first hour that stays out of the baseline."""
        return min((change.began for change in self.reported() if change.held), default=None)

    def accept(self) -> None:
        self._database.execute("UPDATE changes SET held = 0")

    def notice(self, hours: pl.DataFrame, policy: Policy) -> tuple[Change, ...]:
        """Add these host-hours, and return the changes that they bring to light."""
        if (fresh := self._add(pulse_of(hours))) is None:
            return ()
        known, last = len(self.reported()), next(reversed(self._read()), None)
        for change in changes_in(self._pulse(resumes_at(last)), policy.timezone, policy.seed, fresh):
            times = change.began.timestamp(), change.noticed.timestamp()
            row = (*times, json.dumps(change.moved), change.abrupt, change.abrupt, continues(change, last))
            self._database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", row)
            last = change
        return self.reported()[known:]

    def _add(self, pulse: Pulse) -> int | None:
        """An hour that was seen twice counts once, as its fuller account. Return the first that was news."""
        query = """
            INSERT INTO pulse VALUES (?, ?, ?) ON CONFLICT (hour)
            DO UPDATE SET size = excluded.size, figures = excluded.figures WHERE excluded.size > size
        """
        rows = [
            (int(hour), float(one[LEVEL].sum()), one.astype(STORED).tobytes()) for hour, one in zip(*pulse, strict=True)
        ]
        return min((row[0] for row in rows if self._database.execute(query, row).rowcount), default=None)

    def _pulse(self, since: float) -> Pulse:
        rows = self._database.execute(
            "SELECT hour, figures FROM pulse WHERE hour >= ? ORDER BY hour", [since]
        ).fetchall()
        figures = np.frombuffer(b"".join(row[1] for row in rows), STORED).reshape(-1, len(FIGURES), len(FEATURES))
        return Pulse(np.array([row[0] for row in rows]), figures)

    def _read(self, condition: str = "") -> tuple[Change, ...]:
        # A baseline that was learnt wholly after a change has nothing to be kept from.
        held = "held AND began > (SELECT min(first_seen) FROM lessons WHERE counts)"
        query = f"SELECT began, noticed, moved, abrupt, {held} FROM changes {condition} ORDER BY rowid"
        return tuple(
            Change(
                began=datetime.fromtimestamp(began, UTC),
                noticed=datetime.fromtimestamp(noticed, UTC),
                moved=json.loads(moved),
                abrupt=bool(abrupt),
                held=bool(is_held),
            )
            for began, noticed, moved, abrupt, is_held in self._database.execute(query)
        )
