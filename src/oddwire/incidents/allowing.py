"""Applies the allow-list. A finding is hidden only if all of its traffic is allowed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, product

import polars as pl

from oddwire.incidents.grouping import incident_of, ranked
from oddwire.records.activity import PORT, activity_of
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Finding, Incident
from oddwire.records.networks import as_numbers

ENDS = ("source", "target")
SUBJECT = {"finding": pl.UInt32, "kind": pl.String, "domain": pl.String, "sid": pl.Int64}


def allowed_apart(
    incidents: Sequence[Incident], allowances: Iterable[Allowance]
) -> tuple[tuple[Incident, ...], tuple[Incident, ...]]:
    """Return the incidents without their allowed findings, and those that have no other."""
    findings = [finding for incident in incidents for finding in incident.findings]
    remains = iter(_remains(findings, allowances))
    shown, allowed = [], []
    for incident in incidents:
        if not (rest := tuple(filter(None, islice(remains, len(incident.findings))))):
            allowed.append(incident)
        elif len(rest) == len(incident.findings):
            shown.append(replace(incident, findings=rest))
        else:
            shown.append(incident_of(incident.id, rest))
    return ranked(shown), tuple(allowed)


def are_allowed(findings: Sequence[Finding], allowances: Iterable[Allowance]) -> list[bool]:
    return [finding is None for finding in _remains(findings, allowances)]


def _remains(findings: Sequence[Finding], allowances: Iterable[Allowance]) -> Sequence[Finding | None]:
    """Give None for each one that is hidden, and mark what is allowed in the others."""
    if not findings or not (in_force := [allowance for allowance in allowances if not allowance.expired]):
        return findings
    rows = with_numbers(activity_of(findings).select("finding", *ENDS, port=PORT).unique())
    rows = rows.join(_subjects(findings), on="finding").with_columns(covered=covered_by(in_force))
    exposed = set(rows.filter(~pl.col("covered"))["finding"].unique())
    spared = _spared(rows.filter(pl.col("finding").is_in(exposed), pl.col("covered").any().over("finding")))
    marked = [replace(finding, spared=spared[n]) if n in spared else finding for n, finding in enumerate(findings)]
    return [finding if number in exposed else None for number, finding in enumerate(marked)]


def with_numbers(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(as_numbers(rows[end]).alias(f"{end}_number") for end in ENDS)


def covered_by(allowances: Iterable[Allowance], if_unknown: pl.Expr | bool = False) -> pl.Expr:
    """`if_unknown` decides where it hangs on a null."""
    return pl.any_horizontal(map(_covers, allowances)).fill_null(if_unknown)


def _spared(rows: pl.DataFrame) -> dict[int, tuple[str, ...]]:
    names = rows.with_columns(pl.col("domain").str.strip_prefix(".").replace("", None))
    names = names.unpivot([*ENDS, "domain"], index=["finding", "covered"]).drop_nulls()
    names = names.group_by("finding", "value").agg(pl.all("covered")).filter("covered")
    return {number: tuple(sorted(values)) for number, values in names.group_by("finding").agg("value").iter_rows()}


def _covers(allowance: Allowance) -> pl.Expr:
    exact = {"kind": allowance.kind, "sid": allowance.sid, "port": allowance.port}
    conditions = [pl.col(name) == value for name, value in exact.items() if value is not None]
    for name, networks in allowance.addresses.items():
        conditions.append(
            pl.any_horizontal(networks.contain(pl.col(f"{end}_number")) for end in ([name] if name in ENDS else ENDS))
        )
    if allowance.domain is not None:
        conditions.append(pl.col("domain").str.ends_with(f".{allowance.domain.lower()}"))
    return pl.all_horizontal(conditions)


def sids_of(finding: Finding) -> list[int | None]:
    """None stands for whatever else it is about, such as the rules that its evidence has no room for."""
    named = [rule["signature_id"] for rule in finding.evidence.get("signatures", ())]
    return named if named and len(named) == finding.evidence.get("rules") else [*named, None]


def subjects_of(finding: Finding) -> tuple[tuple[str, int | None], ...]:
    return tuple(product((f".{name}".lower() for name in finding.domains or [""]), sids_of(finding)))


def _subjects(findings: Sequence[Finding]) -> pl.DataFrame:
    rows = [(number, one.kind, *subject) for number, one in enumerate(findings) for subject in subjects_of(one)]
    return pl.DataFrame(rows, SUBJECT, orient="row")
