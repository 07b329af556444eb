"""The site's policy and its fitted baseline. The fit is only a cache: lessons, verdicts and settings are the record."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from sqlite3 import Connection
from typing import Any

import polars as pl

from oddwire.baseline import anomalies
from oddwire.baseline.baseline import Baseline
from oddwire.baseline.courses import courses_among
from oddwire.baseline.fitting import HOURS_REMEMBERED, Lesson, fit
from oddwire.baseline.judging import Judge
from oddwire.errors import OddwireError
from oddwire.records.changes import Change
from oddwire.records.policy import Policy
from oddwire.site.changes import Changes
from oddwire.site.documents import packed, unpacked
from oddwire.site.folder import Site
from oddwire.site.lessons import Lessons
from oddwire.site.settings import Settings
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

FIT_VERSION = 3  # raise it when the same lessons would give another fit
TABLES = ("reference", "known", "hosts", "ranks")
Fit = tuple[object, ...]  # a row of the table


class Knowledge:
    def __init__(self, database: Connection, settings: Settings, keep: Callable[[Fit], None] | None = None) -> None:
        self.database, self.settings, self._keep = database, settings, keep or partial(_keep, database)
        self.lessons, self.verdicts, self.changes = Lessons(database), Verdicts(database), Changes(database)

    def policy(self) -> Policy:
        (seed,) = self.database.execute("SELECT seed FROM secret").fetchone()
        settings = self.settings
        return Policy(
            budget=settings.false_alarms_per_day,
            groups=settings.groups,
            timezone=settings.timezone,
            allow=tuple(entry for entry in settings.allow if not entry.expired),
            verdicts=self.verdicts.standing(),
            seed=int.from_bytes(seed),
        )

    def judge(self, budget: float | None = None, detect: Iterable[str] = ()) -> Judge | None:
        """None if nothing has been learnt. Fits the baseline again if anything behind it has changed."""
        if not (counting := [note.number for note in self.lessons.notes() if note.counts]):
            return None
        policy, held = self.policy(), self.changes.held_from()
        policy = replace(policy, courses=courses_among(detect or self.settings.detect))
        given = [(verdict.incident, verdict.when) for verdict in policy.verdicts]
        basis = repr((FIT_VERSION, counting, held, given, replace(policy, verdicts=(), seed=0)))
        baseline = self._cached(basis) or self._cache(
            basis, fit(self.lessons.remembered(HOURS_REMEMBERED, held), policy)
        )
        return Judge(baseline, replace(policy, budget=budget or policy.budget))

    def stamp(self) -> object:
        """It differs whenever `judge` or the verdicts may, and costs little."""
        verdicts = self.database.execute("SELECT count(*), total(undone) FROM verdicts").fetchone()
        return verdicts, self.lessons.notes(), self.changes.held_from(), self.settings

    def count(self, hours: pl.DataFrame) -> tuple[Change, ...]:
        """Add judged hours to the promise's account, and return the changes that they bring to light."""
        Store(self.database).add_judged_hours(hours["window"].unique())
        return self.changes.notice(hours, self.policy())

    def learn(self, lesson: Lesson, accept_change: bool = False) -> tuple[Change, ...]:
        """Return the changes that it brings to light."""
        with self.guarded():
            self.lessons.add(lesson)
            changes = self.changes.notice(lesson.seen.hours, self.policy())
            if accept_change:
                self.changes.accept()
        return tuple(replace(change, held=change.held and not accept_change) for change in changes)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Refuse the change that is made within, if a confirmed attack would then pass unseen."""
        attacks = [(one.incident, part) for one in self.verdicts.standing() if one.attack for part in one.findings]
        attacks = [(incident, part) for incident, part in attacks if anomalies.is_own(part)]  # others follow
        before = self.judge() if attacks else None
        yield
        if not before or not (after := self.judge()):
            return
        confirmed = {verdict.incident for verdict in self.verdicts.standing() if verdict.attack}
        for incident, finding in attacks:
            if incident in confirmed and before.would_find(finding) and not after.would_find(finding):
                raise OddwireError(
                    f"nothing was changed, since the site would then miss the confirmed attack {incident}; "
                    "scan for more of it and label that, or undo its verdict"
                )

    def _cached(self, basis: str) -> Baseline | None:
        row = self.database.execute(f"SELECT days, usual, {', '.join(TABLES)} FROM fit WHERE basis = ?", [basis])
        for days, usual, *tables in row:
            parts: dict[str, Any] = dict(zip(TABLES, map(unpacked, tables), strict=True))
            return Baseline(**parts, **json.loads(usual), days=days)
        return None

    def _cache(self, basis: str, baseline: Baseline) -> Baseline:
        usual = json.dumps({"usual": baseline.usual, "recurring": baseline.recurring})
        self._keep((basis, baseline.days, usual, *(packed(getattr(baseline, name)) for name in TABLES)))
        return baseline


@contextmanager
def consulting(site: Site) -> Iterator[Knowledge]:
    """For reading. A fit that had to be made is kept afterwards, so that no writer waits for it."""
    fits: list[Fit] = []
    with site.reading() as database:
        yield Knowledge(database, site.settings(), fits.append)
    if fits:
        with site.writing() as database:
            _keep(database, fits[-1])


def _keep(database: Connection, row: Fit) -> None:
    database.execute("DELETE FROM fit")
    database.execute("INSERT INTO fit VALUES (?, ?, ?, ?, ?, ?, ?)", row)
