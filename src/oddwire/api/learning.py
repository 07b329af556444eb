"""The commands that teach a site from its traffic."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Unpack

from oddwire.api.reading import ReadOptions, analysed, reading_of
from oddwire.api.setup import Setup
from oddwire.baseline.fitting import Lesson, screened
from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.baseline.promise import promise
from oddwire.baseline.summaries import REDUCTIONS
from oddwire.detectors.contract import Scene
from oddwire.errors import OddwireError
from oddwire.incidents.grouping import group
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.cards import Card
from oddwire.records.changes import Change
from oddwire.records.incidents import Finding, Incident
from oddwire.records.learning import Status
from oddwire.site.folder import Site
from oddwire.site.knowledge import Knowledge, consulting
from oddwire.site.queue import Queue
from oddwire.site.store import Store

__all__ = ["learn", "roll_back", "status"]


@dataclass(frozen=True)
class Learnt:
    status: Status
    screened: tuple[Incident, ...]
    """What would alert with no baseline, and was left out."""
    suspects: tuple[Incident, ...]
    """Anomalies that would have alerted, the strangest first. Chance gives about as many as the budget allows."""
    changes: tuple[Change, ...]
    """Those that this traffic brought to light."""


class Student:
    reductions = REDUCTIONS
    learnt_days = None

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterable[Finding]:
        self.lesson, self.talk = Lesson.of(scene, findings)
        return ()


def learn(
    paths: Paths,
    *,
    site: PathLike,
    home_net: str | Iterable[str] = (),
    detect: str | Iterable[str] = (),
    accept_change: bool = False,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> Learnt:
    """Learn or extend a site's baseline from unlabelled traffic. An hour that is given twice counts once.

    The hours after an abrupt change are held back, until `accept_change` takes them in.
    """
    inputs, opened, student = find_inputs(paths), Site(site, create=True), Student()
    settings, setup = opened.settings(), Setup(home_net, options=options, detect=detect).at(opened)
    reader = Reader(inputs, reading_of(setup.tables, setup.options))
    read = analysed(reader, setup.detectors, setup.home, student, scheduler=scheduler).inspection
    if not read.flows:
        raise OddwireError("a baseline is learnt from flows, and the input has none")
    if student.lesson.seen.hours.is_empty():
        raise OddwireError("no home host did anything but attack in this input; --home-net names your networks")
    with opened.writing() as database:
        knowledge, findings = Knowledge(database, settings), student.lesson.findings
        changes = knowledge.learn(student.lesson, accept_change)
        judge, store = knowledge.judge(), Store(database)
        left_out = [*compress(findings, screened(findings, knowledge.policy()))]
        odd = group(judge.suspects(student.lesson.seen, student.talk, left_out) if judge else ())
        suspects = sorted(odd, key=lambda incident: -max(one.strength for one in incident.findings))
        named = group(left_out)
        store.add(incident for incident in (*named, *suspects) if not store.has(incident))
        return Learnt(_status(knowledge), named, tuple(suspects), changes)


def roll_back(site: PathLike, baseline: int) -> Status:
    """Return to the baseline with that number, as `status` lists them, or with 0 to none. It can be undone alike."""
    with (opened := Site(site)).writing() as database:
        knowledge = Knowledge(database, opened.settings())
        knowledge.lessons.roll_back(baseline)
        return _status(knowledge)


def status(site: PathLike) -> Status:
    """Say what a site has learnt, and set the alerts of its scans beside its budget."""
    with consulting(Site(site)) as knowledge:
        return _status(knowledge)


def _status(knowledge: Knowledge) -> Status:
    (queue := Queue()).refresh(knowledge.database, knowledge.policy().allow)
    return status_of(knowledge, queue.judged())


def status_of(knowledge: Knowledge, judged: Iterable[Card]) -> Status:
    judge, policy, hours = knowledge.judge(), knowledge.policy(), Store(knowledge.database).judged_hours()
    confirmed = {verdict.incident for verdict in policy.verdicts if verdict.attack}
    return Status(
        promise=promise(judge.calibration, hours / HOURS_A_DAY, judged, confirmed) if judge else None,
        hosts=judge.group_sizes() if judge else {},
        lessons=knowledge.lessons.notes(),
        changes=knowledge.changes.reported(),
        verdicts=Counter(verdict.word for verdict in policy.verdicts),
    )
