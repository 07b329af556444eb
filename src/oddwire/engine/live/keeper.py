"""The site's side of a sensor: it judges by the latest baseline, stores the incidents, and learns each day."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection

import polars as pl

from oddwire.baseline.fitting import Lesson
from oddwire.baseline.following import as_shown
from oddwire.baseline.judging import Judge
from oddwire.baseline.summaries import REDUCTIONS
from oddwire.detectors.contract import Scene
from oddwire.engine.live.news import Bulletin
from oddwire.notices.courier import Courier
from oddwire.notices.outbox import Notices
from oddwire.records.incidents import Finding, Incident
from oddwire.records.policy import Verdict
from oddwire.records.sensor import Update
from oddwire.site.campaigns import Campaigns
from oddwire.site.drafts import Drafts
from oddwire.site.folder import Site
from oddwire.site.knowledge import Knowledge, consulting
from oddwire.site.store import Store

log = logging.getLogger(__name__)


class Keeper:
    reductions = REDUCTIONS

    def __init__(self, site: Site, budget: float | None, courier: Courier, detect: Iterable[str] = ()) -> None:
        self.courier, self._detect = courier, detect
        self._site, self._budget, self._settings = site, budget, site.settings()
        self._stamp: object = None
        self._verdicts: tuple[Verdict, ...] = ()
        self._stored: dict[str, Incident] = {}
        self._bulletin, self._campaigns = Bulletin(), Campaigns()
        self.judge: Judge | None = None
        self.closed_findings: set[str] = set()
        """Those that the day before still gives, since it stays as context. They are settled already."""
        self.refresh()
        with site.reading() as database:  # now, and not while a round holds the write lock
            self._campaigns.refresh(database, self._settings.allow, self._verdicts)

    @property
    def learnt_days(self) -> int:
        """A sensor remembers too little of its input to do without."""
        return self.judge.learnt_days if self.judge else 0

    def refresh(self) -> bool:
        """Take up what others have changed: settings, verdicts and lessons. Return whether there was any."""
        with consulting(self._site) as knowledge:
            if has_changed := (stamp := knowledge.stamp()) != self._stamp:
                self.judge, self._verdicts = knowledge.judge(self._budget, self._detect), knowledge.verdicts.standing()
                self._settings, self._stamp = knowledge.settings, stamp
        return has_changed

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterator[Finding]:
        weighed = self.judge.review(findings, scene) if self.judge else findings
        return (finding for finding in weighed if mark_of(finding) not in self.closed_findings)

    def keep(self, incidents: Sequence[Incident], home: Iterable[str], *, tell_all: bool) -> list[Update]:
        changed = [incident for incident in incidents if self._stored.get(incident.id) != incident]
        unchanged = {incident.id for incident in incidents} - {incident.id for incident in changed}
        confirmed = {verdict.incident for verdict in self._verdicts if verdict.attack}
        campaigns, self._campaigns = self._campaigns, Campaigns()  # a failed write would leave them ahead of the site
        with self._site.writing() as database:
            Store(database).add_home_networks(home)
            bulletin, updates = self._bulletin.after(Drafts(database).revise(changed, unchanged, confirmed), tell_all)
            updates = self._queued(database, updates, campaigns) if updates else []
        self._campaigns = campaigns
        self._stored, self._bulletin = {incident.id: incident for incident in incidents}, bulletin
        if updates:
            self.courier.wake()
        return updates

    def settle(self, begun_before: datetime | None = None) -> None:
        with self._site.writing() as database:
            Drafts(database).settle(begun_before)

    def count_hours(self, first: datetime, end: datetime) -> None:
        """Add the complete hours of the last round to the promise's account, and look for a change in them."""
        if self.judge and len(hours := self.judge.hours.filter(_within(first, end))):
            with self._site.writing() as database:
                for change in Knowledge(database, self._settings).count(hours):
                    log.warning("%s", change)

    def learn(self, scene: Scene, findings: Sequence[Finding], first: datetime, end: datetime) -> None:
        day = Scene(scene.home, {one: scene[one].filter(_within(first, end)) for one in REDUCTIONS if one in scene})
        lesson, _ = Lesson.of(day, [one for one in findings if one.last_seen >= first and one.first_seen < end])
        if not len(hours := lesson.seen.hours["window"].sort()):
            return
        with self._site.writing() as database:
            knowledge = Knowledge(database, self._settings)
            learnt = [(note.first_hour, note.last_hour) for note in knowledge.lessons.notes() if note.counts]
            if (hours[0], hours[-1]) not in learnt:  # as it is after a kill while the day was being closed
                for change in knowledge.learn(lesson):
                    log.warning("%s", change)

    def _queued(self, database: Connection, updates: Sequence[Update], campaigns: Campaigns) -> list[Update]:
        news = {update.incident.id: update.news for update in updates}
        shown, _ = as_shown([update.incident for update in updates], self._settings.allow, self._verdicts)
        threads = campaigns.refresh(database, self._settings.allow, self._verdicts)
        Notices(database).add(told := [Update(news[incident.id], threads.placed(incident)) for incident in shown])
        return told


def mark_of(finding: Finding) -> str:
    return f"{finding.kind} {finding.anchor} {finding.first_seen} {finding.last_seen} {finding.flow_count}"


def _within(first: datetime, end: datetime) -> pl.Expr:
    return pl.col("window").is_between(first, end, closed="left")
