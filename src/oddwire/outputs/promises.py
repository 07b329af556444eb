"""A baseline and its promise, in words."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import ROUND_CEILING, Context

from oddwire.outputs.phrases import period
from oddwire.records.incidents import Incident
from oddwire.records.learning import Promise, Status
from oddwire.records.wording import counted, duration, listed

Line = tuple[str, str]


def how_odd(incident: Incident) -> str | None:
    if not (p := incident.p_value):
        return None
    extrapolated = any(finding.extrapolated for finding in incident.findings if finding.p_value == p)
    how_often = f"about 1 in {1 / p:,.0f}" if p <= 0.5 else "most"
    return f"p = {p:.2g}: {how_often} of a normal host's hours score as high{', by extrapolation' * extrapolated}"


def _days(days: float) -> str:
    return duration(timedelta(days)) if days else "no time"


def _supports(promise: Promise) -> str:
    if not promise.learnt_days:
        return "no budget, as all its hours were screened out"
    finer = promise.finest_extrapolated < promise.finest_resolved
    resolved = f"budgets from {_up(promise.finest_resolved)} a day"
    return f"{resolved}, and by extrapolation from {_up(promise.finest_extrapolated)}" if finer else resolved


def _up(budget: float) -> str:
    """Round up, so that the figure that is shown is itself supported."""
    return f"{Context(2, ROUND_CEILING).create_decimal(budget):f}"


def kept_promise(promise: Promise) -> Iterator[Line]:
    yield "Baseline", f"{_days(promise.learnt_days)} of traffic, which supports {_supports(promise)}"
    budget = f"{promise.false_alarms_per_day:g} false alarm{'s' * (promise.false_alarms_per_day != 1)} a day"
    unsupported = [group for group, support in promise.support.items() if support == "unsupported"]
    if len(unsupported) == len(promise.support):
        yield "Budget", f"too little is learnt for {budget}, so the defaults decide"
        return
    if unsupported:
        budget += f"; too little is learnt of {listed(unsupported, len(unsupported))}, where the defaults decide"
    yield "Budget", budget + " (extrapolated)" * ("extrapolated" in promise.support.values())
    if promise.scanned_days:
        (low, high), rate = promise.likely_alerts, promise.alerts / promise.scanned_days
        observed = f"{counted(promise.alerts, 'alert')} in {_days(promise.scanned_days)}, or {rate:.2g} a day"
        apart = f"; {promise.apart:,} more outside the budget" if promise.apart else ""
        yield "Observed", f"{observed}, where chance gives {low:,} to {high:,}{apart}"


def site_status(status: Status) -> Iterator[Line]:
    yield from kept_promise(status.promise) if status.promise else [("Baseline", "none; oddwire learn makes one")]
    if status.hosts:
        yield "Groups", ", ".join(f"{group} ({hosts:,})" for group, hosts in status.hosts.items())
    if status.verdicts:
        yield "Verdicts", ", ".join(f"{count:,} {verdict}" for verdict, count in status.verdicts.items())


def lessons(status: Status) -> Iterator[Line]:
    for note in status.lessons:
        learnt = f"{period(note.first_hour, note.last_hour)}, learnt on {note.learnt:%Y-%m-%d}"
        yield f"Baseline {note.number}", learnt if note.counts else f"{learnt}; rolled back"
