"""Fits a baseline. It depends only on what was learnt and decided, never on the order of learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from oddwire.baseline.anomalies import habits_behind
from oddwire.baseline.baseline import Baseline
from oddwire.baseline.calibration import Calibration, ranks_of
from oddwire.baseline.courses import COURSES, without_courses
from oddwire.baseline.groups import grouped, roles
from oddwire.baseline.likeness import ALERT_SCORE, Precedents, routines, score_of
from oddwire.baseline.observing import (
    HABIT,
    HOURS_A_DAY,
    UNIT,
    Observations,
    acting_hours,
    conversations,
    observe,
    observed_days,
)
from oddwire.baseline.scoring import COLUMNS, Scorer, block_length, block_of, with_novelties
from oddwire.detectors.contract import Scene
from oddwire.incidents.allowing import are_allowed
from oddwire.records.incidents import Finding
from oddwire.records.policy import Policy

DAY = timedelta(days=1)
HOURS_REMEMBERED = 56 * HOURS_A_DAY  # observed ones
FIRST_LEARNING, PROBATION = 14 * DAY, 7 * DAY
SETTLING_IN = 7 * DAY  # by then a host has shown its routine, and any further habit was new when it came
DOUBTED = 4  # times as many hours as may alert, since one odd neighbour in five blunts a score
MOST_FLAGGED = 0.02  # of the hours; under a lavish budget the fit would lose ordinary ones

HOUR = pl.col("window")


@dataclass(frozen=True)
class Lesson:
    """What one `learn` saw. The traffic of alerts is left out of the observations."""

    seen: Observations
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, scene: Scene, findings: Sequence[Finding]) -> tuple["Lesson", pl.DataFrame]:
        """Also give the conversations behind it."""
        talk = conversations(scene, findings := without_courses(findings))
        return cls(observe(scene, talk), tuple(findings)), talk


def screened(findings: Sequence[Finding], policy: Policy) -> list[bool]:
    """Mark what would alert with no baseline, until someone calls it benign or allows it."""
    precedents, allowed = Precedents(policy.verdicts), are_allowed(findings, policy.allow)
    return [
        finding.severity.is_alert and not is_allowed and not precedents.say_benign(finding)
        for finding, is_allowed in zip(findings, allowed, strict=True)
    ]


def fit(lessons: Sequence[Lesson], policy: Policy) -> Baseline:
    seen = _remembered(Observations.merged([lesson.seen for lesson in lessons]))
    precedents = Precedents(policy.verdicts)
    findings = [finding for lesson in lessons for finding in lesson.findings]
    marks = screened(findings, policy)
    attacks, harmless = ([one for one, mark in zip(findings, marks, strict=True) if mark == side] for side in (1, 0))
    hours = seen.hours.join(acting_hours([*attacks, *precedents.attacks]), on=UNIT, how="anti", maintain_order="left")
    days, hosts = observed_days(hours), grouped(roles(hours, seen.habits), policy.groups)
    block = block_length(days)
    habits = _shown_in(seen.habits, hours).join(habits_behind(precedents.attacks), on=HABIT, how="anti")
    hours = with_novelties(hours.join(hosts, on="host", maintain_order="left"), _once_new(habits, block, policy))
    # Shuffled, so that the candidates for an hour of the clock come from many hosts and days.
    hours = hours.select(*UNIT, "group", *COLUMNS)[np.random.default_rng(0).permutation(len(hours))]
    cleared = _among(acting_hours(precedents.benign))
    settled = _is_settled() | cleared

    def scored(rows: pl.DataFrame, fitted: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(score=Scorer(fitted, days, policy).score(rows).score, cleared=cleared)

    # Doubted hours leave the fit, but keep their ranks. Only the flagged lose their habits, whose return would alert.
    trial = scored(hours, hours.filter(settled))
    trial = Calibration(ranks_of(trial), days, policy.budget, policy.groups).judge(trial)
    flagged, doubted = (trial.filter(_is_rare(times), ~cleared) for times in (1, DOUBTED))
    reference = hours.filter(settled & ~_among(doubted))
    final = _with_courses(scored(hours, reference) if len(doubted) else trial, reference, policy)
    return Baseline(
        reference=reference,
        known=_shown_in(habits, hours.filter(~_among(flagged))).select(HABIT).unique(),
        hosts=hosts,
        ranks=ranks_of(_with_findings(final, harmless, policy)),
        usual=routines(finding for finding in harmless if not finding.unmistakable),
        recurring=routines(attacks),
        days=days,
    )


def _is_rare(times: int) -> pl.Expr:
    return (pl.col("p_value") <= (times * pl.col("rate")).clip(upper_bound=MOST_FLAGGED)) | pl.col("outlying")


def _remembered(seen: Observations) -> Observations:
    oldest = pl.lit(seen.hours["window"].unique().top_k(HOURS_REMEMBERED)).min()
    return Observations(seen.hours.filter(oldest <= HOUR), seen.habits.filter(oldest <= pl.col("last")))


def _is_settled() -> pl.Expr:
    """A host's later hours wait before they join the fit, so that an attacker can walk it only a step a week."""
    return (HOUR.min().over("host") + FIRST_LEARNING > HOUR) | (HOUR.max() - PROBATION >= HOUR)


def _among(hours: pl.DataFrame, window: str = "window") -> pl.Expr:
    return pl.struct("host", window=window).hash().is_in(hours.select(pl.struct(UNIT).hash()).to_series().implode())


def _shown_in(habits: pl.DataFrame, hours: pl.DataFrame) -> pl.DataFrame:
    """Keep what is left of each habit's days when only these hours count."""
    first, last = (pl.when(_among(hours, end)).then(end) for end in ("first", "last"))
    return habits.with_columns(first=pl.coalesce(first, last), last=pl.coalesce(last, first)).drop_nulls("first")


def _once_new(habits: pl.DataFrame, block: timedelta, policy: Policy) -> pl.DataFrame:
    """Find the habits that would have been new, had their first block of time not been learnt."""
    first, last = (block_of(pl.col(end), block, policy.timezone) for end in ("first", "last"))

    def was_new(by: str | None) -> pl.Expr:
        start = pl.min("first").over(by) if by else pl.min("first")
        return (first == last) | (pl.col("first") >= start + SETTLING_IN)

    own = habits.group_by(HABIT).agg(pl.min("first"), pl.max("last"))
    anywhere = own.group_by("kind", "value").agg(pl.min("first"), pl.max("last"))
    anywhere = anywhere.filter(was_new(None)).select("kind", "value", since=first)
    new = own.filter(was_new("host")).join(anywhere, on=["kind", "value"], how="left")
    return new.select("host", "kind", window="first", to_site=pl.col("since").eq_missing(first))


def _with_courses(hours: pl.DataFrame, reference: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    for name in policy.courses:
        scores = COURSES[name].scored(hours, reference, policy.timezone).select(*UNIT, course="score")
        hours = hours.join(scores, on=UNIT, how="left").with_columns(score=pl.max_horizontal("score", "course"))
        hours = hours.drop("course")
    return hours


def _with_findings(hours: pl.DataFrame, findings: Sequence[Finding], policy: Policy) -> pl.DataFrame:
    """An hour's score is the highest that any detector reaches. A finding counts in its first hour."""
    usual = routines(findings, 2)  # another day's must vouch for it
    budgeted = [
        finding
        for finding, allowed in zip(findings, are_allowed(findings, policy.allow), strict=True)
        if not allowed and not finding.unmistakable
    ]
    scores = pl.Series([score_of(finding, usual) for finding in budgeted], dtype=pl.Float32)
    starts = acting_hours(budgeted).sort(UNIT[::-1]).unique("finding", keep="first")
    starts = starts.group_by(UNIT).agg(found=pl.lit(scores).gather(pl.col("finding")).max())
    hours = hours.join(starts, on=UNIT, how="left").with_columns(score=pl.max_horizontal("score", "found"))
    return hours.with_columns(cleared=pl.col("cleared") | (pl.col("score") >= ALERT_SCORE))
