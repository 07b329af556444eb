"""The site's SQLite file, and the steps that bring an older one up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from oddwire.errors import OddwireError
from oddwire.site.documents import DAMAGE
from oddwire.site.store import Store

SECONDS_TO_WAIT = 60  # for another process's change
# A file's `user_version` counts the steps that it has had. Released steps never change.
STEPS = (
    (
        "CREATE TABLE incidents (id TEXT PRIMARY KEY, kind TEXT, severity TEXT, first_seen REAL, last_seen REAL)",
        "CREATE TABLE aliases (alias TEXT PRIMARY KEY, incident TEXT NOT NULL)",
        "CREATE INDEX aliases_by_incident ON aliases (incident)",
        "CREATE TABLE findings (incident TEXT NOT NULL, anchor TEXT, family TEXT, first_seen REAL, last_seen REAL,"
        " document TEXT, activity BLOB)",
        "CREATE INDEX findings_by_incident ON findings (incident)",
        "CREATE INDEX findings_by_story ON findings (anchor, family, last_seen)",
    ),
    (
        "CREATE TABLE secret AS SELECT randomblob(16) AS seed",
        "CREATE TABLE lessons (number INTEGER PRIMARY KEY, counts INTEGER, learnt REAL, first_seen REAL,"
        " last_seen REAL, hours BLOB, habits BLOB)",
        "CREATE TABLE lesson_findings (lesson INTEGER, document TEXT, activity BLOB)",
        "CREATE INDEX findings_by_lesson ON lesson_findings (lesson)",
        "CREATE TABLE baselines (number INTEGER, lesson INTEGER)",
        "CREATE TABLE verdicts (number INTEGER PRIMARY KEY, undone INTEGER, incident TEXT, attack INTEGER, who TEXT,"
        " given REAL, replaced_by INTEGER)",
        "CREATE TABLE verdict_findings (verdict INTEGER, document TEXT, activity BLOB)",
        "CREATE INDEX findings_by_verdict ON verdict_findings (verdict)",
        "CREATE TABLE pulse (hour INTEGER PRIMARY KEY, size REAL, figures BLOB)",
        "CREATE TABLE changes (began REAL, noticed REAL, moved TEXT, abrupt INTEGER, held INTEGER, continues INTEGER)",
        "CREATE TABLE judged_hours (hour REAL PRIMARY KEY)",
        "CREATE TABLE fit (basis TEXT, days REAL, usual TEXT, reference BLOB, known BLOB, hosts BLOB, ranks BLOB)",
    ),
    ("CREATE TABLE home_networks (network TEXT PRIMARY KEY)",),
    (
        "ALTER TABLE incidents ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE findings ADD COLUMN draft TEXT",
        "CREATE INDEX findings_by_draft ON findings (draft) WHERE draft IS NOT NULL",
        "CREATE TABLE destinations (destination TEXT PRIMARY KEY, least TEXT, given_up INTEGER, given_up_at REAL)",
        "CREATE TABLE notices (number INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT, incident TEXT, key TEXT,"
        " place INTEGER, placed REAL, line TEXT)",
        "CREATE INDEX notices_by_destination ON notices (destination, number)",
        "CREATE TABLE told (destination TEXT, incident TEXT, at REAL, PRIMARY KEY (destination, incident))",
        "CREATE INDEX told_by_time ON told (at)",
        "CREATE TABLE sightings (role TEXT, address TEXT, seen REAL, PRIMARY KEY (role, address)) WITHOUT ROWID",
        "CREATE TABLE cards (revision INTEGER PRIMARY KEY AUTOINCREMENT, incident TEXT UNIQUE, card BLOB)",
        "CREATE TABLE bundles (key TEXT PRIMARY KEY, issued TEXT)",
        "CREATE TABLE warnings (key TEXT, indicator TEXT, until REAL, PRIMARY KEY (key, indicator)) WITHOUT ROWID",
    ),
)


@contextmanager
def transaction(path: Path, *, writes: bool) -> Iterator[sqlite3.Connection]:
    """All that is done within happens whole or not at all. Writers take turns, and readers wait for no one."""
    try:
        with closing(sqlite3.connect(path, timeout=SECONDS_TO_WAIT, isolation_level=None)) as database, database:
            if _version(database, path) < len(STEPS):
                _upgrade(database, path)
            with suppress(sqlite3.OperationalError):  # the switch does not wait its turn, so the next one makes it
                database.execute("PRAGMA journal_mode = WAL")
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield database
    except sqlite3.Error as error:
        has_no_room = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_SHMSIZE
        raise OddwireError(f"cannot use {path}: {'the disk may be full' if has_no_room else error}") from None
    except DAMAGE as error:
        cause = repr(error)[:200]
        raise OddwireError(f"cannot use what is in {path}, which may be damaged: {cause}") from error


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    database.execute("BEGIN IMMEDIATE")
    for number in range(_version(database, path), len(STEPS)):
        for statement in (*STEPS[number], f"PRAGMA user_version = {number + 1}"):
            database.execute(statement)
    Store(database).fill_index()
    database.commit()


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(STEPS):
        raise OddwireError(f"{path} is a site of version {version}; upgrade Oddwire to use it")
    return version
