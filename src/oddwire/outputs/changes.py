"""A site's changes, for people and for programs."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from oddwire.incidents.grouping import ID_DIGITS
from oddwire.records.changes import Change
from oddwire.records.incidents import Finding, Incident
from oddwire.records.severity import Severity

KIND = "drift"


def change_lines(told: Iterable[Change], standing: Iterable[Change]) -> Iterator[tuple[str, str]]:
    yield from (("Change", str(change)) for change in told)
    if held := [change.began for change in standing if change.held]:
        yield (
            "Held back",
            f"The hours from {min(held):%Y-%m-%d %H:%M} UTC on stay out of the baseline, and the budget may not hold. "
            "If the change is intended, run oddwire learn with --accept-change.",
        )


def as_incident(change: Change) -> Incident:
    """A stream of incidents has one shape, so there a change is context that names no host."""
    account: dict[str, Any] = {
        **dict.fromkeys(("source", "target", "port", "proto", "p_value", "technique")),
        **dict.fromkeys(("source_count", "target_count", "flow_count"), 0),
        "kind": KIND,
        "severity": Severity.INFO,
        "summary": str(change),
        "first_seen": change.began,
        "last_seen": change.noticed,
    }
    finding = Finding(
        **account,
        could_be="new software, a holiday or a moved sensor",
        evidence={"moved": change.moved, "abrupt": change.abrupt, "held": change.held},
        family=KIND,
        anchor="site",
        activity=pl.DataFrame(),
    )
    identity = hashlib.sha256(f"{KIND} {change.began}".encode()).hexdigest()[:ID_DIGITS]
    return Incident(id=identity, findings=(finding,), **account)
