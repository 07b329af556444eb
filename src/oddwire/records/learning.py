"""Accounts of a site's baseline, and of how its promise is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from oddwire.records.changes import Change

Support: TypeAlias = Literal["resolved", "extrapolated", "unsupported"]


@dataclass(frozen=True, kw_only=True)
class Promise:
    """What a baseline can promise at a budget, and the alerts that it gave."""

    false_alarms_per_day: float
    support: Mapping[str, Support]
    """For each group. Where it is unsupported, the detectors' defaults decide."""
    learnt_days: float
    """Observed ones, less what was screened out."""
    finest_resolved: float
    finest_extrapolated: float
    """The smallest budgets that the learnt days support."""
    scanned_days: float
    alerts: int
    """Within the budget. Those confirmed as attacks, and the unmistakable, are `apart`."""
    apart: int
    likely_alerts: tuple[int, int]
    """If the promise holds and there was no attack, nineteen times in twenty."""


@dataclass(frozen=True)
class LessonNote:
    number: int
    """Also names the baseline that it made."""
    counts: bool
    """False once it is rolled back."""
    learnt: datetime
    first_hour: datetime
    last_hour: datetime


@dataclass(frozen=True, kw_only=True)
class Status:
    promise: Promise | None
    """Over all scans with a baseline. None if nothing has been learnt."""
    hosts: Mapping[str, int]
    """How many are in each group."""
    lessons: tuple[LessonNote, ...]
    changes: tuple[Change, ...]
    verdicts: Mapping[str, int]
