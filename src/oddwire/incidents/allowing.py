"""Applies the allow-list. A finding is hidden only if all of its traffic is allowed."""

from collections.abc import Iterable, Sequence

import polars as pl

from oddwire.incidents.grouping import incident_of, ranked
from oddwire.records.activity import PORT, activity_of
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Finding, Incident
from oddwire.records.networks import as_numbers

ENDS = ("source", "target")


def allowed_apart(
    incidents: Sequence[Incident], allowances: Iterable[Allowance]
) -> tuple[tuple[Incident, ...], tuple[Incident, ...]]:
    """Return the incidents without their allowed findings, and those that have no other."""
    findings = [finding for incident in incidents for finding in incident.findings]
    hidden = iter(are_allowed(findings, allowances))
    shown, allowed = [], []
    for incident in incidents:
        if not (rest := [finding for finding in incident.findings if not next(hidden)]):
            allowed.append(incident)
        else:
            shown.append(incident if len(rest) == len(incident.findings) else incident_of(incident.id, rest))
    return ranked(shown), tuple(allowed)


def are_allowed(findings: Sequence[Finding], allowances: Iterable[Allowance]) -> list[bool]:
    if not findings or not (in_force := [allowance for allowance in allowances if not allowance.expired]):
        return [False] * len(findings)
    rows = activity_of(findings).select("finding", *ENDS, port=PORT).unique()
    rows = rows.with_columns(as_numbers(rows[end]) for end in ENDS)
    covered = pl.any_horizontal(_covers(allowance, findings) for allowance in in_force).fill_null(False)
    exposed = set(rows.filter(~covered)["finding"].unique())
    return [number not in exposed for number in range(len(findings))]


def _covers(allowance: Allowance, findings: Sequence[Finding]) -> pl.Expr:
    conditions = [pl.col("finding").is_in([n for n, finding in enumerate(findings) if _is_about(allowance, finding)])]
    for name, networks in allowance.addresses.items():
        conditions.append(
            pl.any_horizontal(networks.contain(pl.col(end)) for end in ([name] if name in ENDS else ENDS))
        )
    if allowance.port is not None:
        conditions.append(pl.col("port") == allowance.port)
    return pl.all_horizontal(conditions)


def _is_about(allowance: Allowance, finding: Finding) -> bool:
    if allowance.kind not in (None, finding.kind):
        return False
    within = [f".{name}".lower().endswith(f".{allowance.domain}".lower()) for name in finding.domains]
    return allowance.domain is None or (bool(within) and all(within))
