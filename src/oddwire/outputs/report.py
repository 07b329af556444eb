"""A scan as one HTML file that works offline."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import islice
from typing import Any

import polars as pl

from oddwire.baseline import anomalies
from oddwire.outputs.campaigns import told
from oddwire.outputs.changes import change_lines
from oddwire.outputs.pages import render_page
from oddwire.outputs.parties import contacts
from oddwire.outputs.phrases import account, next_step, parties, period
from oddwire.outputs.promises import how_odd, kept_promise
from oddwire.outputs.timeline import timeline
from oddwire.records.incidents import Finding, Incident, Scan
from oddwire.records.severity import Severity
from oddwire.records.techniques import titled
from oddwire.records.wording import listed

MOST_IN_FULL = 40  # a picture takes a tenth of a second
MOST_CAMPAIGNS, MOST_STEPS = 20, 30
MOST_LISTED = 5_000
MOST_FINDINGS, MOST_PICTURES, MOST_HOSTS = 6, 2, 50
CROWD = 12  # more sources or targets of one finding are counted, not listed
NOT_QUANTITIES = ("port", "ports", "id")
MOST_VALUES, LONGEST_VALUE = 10, 400
STORED_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{6}Z")  # a site keeps times as text


def scan_report(scan: Scan) -> bytes:
    in_full, hosts = scan[:MOST_IN_FULL], _hosts(scan)
    return render_page(
        "scan.html",
        scan=scan,
        read=scan.inspection,
        inputs=listed(scan.inputs, len(scan.inputs)),
        counts={level: sum(incident.severity == level for incident in scan) for level in reversed(Severity)},
        in_full=[(incident, plots_of(incident)) for incident in in_full],
        in_brief=scan[MOST_IN_FULL:MOST_LISTED],
        campaigns=[(campaign, told(campaign, MOST_STEPS)) for campaign in scan.campaigns[:MOST_CAMPAIGNS]],
        timeline=timeline(in_full, scan.inspection) if scan else None,
        hosts=hosts.filter(~pl.col("crowd")).head(MOST_HOSTS).rows(named=True),
        host_count=len(hosts),
        account=account(scan.inspection),
        changes=change_lines(scan.changes, scan.changes),
        promise=[*kept_promise(scan.promise)] if scan.promise else [],
        how_odd=how_odd,
        most_findings=MOST_FINDINGS,
        next_step=next_step,
        parties=parties,
        period=period,
        titled=titled,
        evidence_lines=evidence_lines,
    )


def plots_of(incident: Incident) -> list[Any]:
    from oddwire.outputs.pictures import plot_of  # Matplotlib loads slowly, and a quiet scan needs none

    first_of_kinds: dict[str, Finding] = {}
    for finding in incident.findings:
        first_of_kinds.setdefault(finding.kind, finding)
    plots = [(kind, plot_of(finding)) for kind, finding in islice(first_of_kinds.items(), MOST_PICTURES)]
    return plots[:1] + [(kind, plot) for kind, plot in plots[1:] if plot != plots[0][1]]


def _hosts(scan: Scan) -> pl.DataFrame:
    """Count each host's incidents as source and as target. Those of the most urgent incidents come first."""
    rows, roles = contacts(scan), ("source", "target")
    ends = pl.concat(
        rows.select("incident", "finding", address=role, at_home=f"{role}_at_home", role=pl.lit(role)) for role in roles
    )
    ends = ends.drop_nulls().unique().with_columns(crowd=pl.len().over("finding", "role") > CROWD)
    counts = {role: pl.col("incident").filter(pl.col("role") == role).n_unique() for role in roles}
    hosts = ends.group_by("address", "at_home").agg(pl.min("incident", "crowd"), **counts)
    return hosts.sort("incident", *roles, "address", descending=[False, True, True, False])


def evidence_lines(finding: Finding) -> list[tuple[str, str]]:
    """An anomaly's evidence names features, as keys and as values. All other values may be the traffic's own text."""
    evidence = dict(finding.evidence)
    if finding.family == anomalies.FAMILY:
        evidence |= {name: _spaced(evidence[name]) for name in anomalies.NAMING_FEATURES if name in evidence}
    return [(_spaced(name), in_words(value, name)) for name, value in evidence.items()]


def _spaced(names: Any) -> Any:
    if isinstance(names, Mapping):
        return {_spaced(name): value for name, value in names.items()}
    return names.replace("_", " ") if isinstance(names, str) else [*map(_spaced, names)]


def in_words(value: Any, name: str) -> str:
    """Write evidence without JSON's punctuation."""
    if isinstance(value, str) and (stored := STORED_TIME.fullmatch(value)):
        return f"{stored[1]} {stored[2]} UTC"
    if isinstance(value, Mapping):
        text = ", ".join(f"{key}: {in_words(item, str(key))}" for key, item in value.items() if item is not None)
    elif isinstance(value, list | tuple):
        separator = "; " if value and isinstance(value[0], Mapping) else ", "
        text = separator.join(
            [*(in_words(item, name) for item in value[:MOST_VALUES]), *["…"] * (len(value) > MOST_VALUES)]
        )
    elif isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, float):
        text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    elif isinstance(value, datetime):
        text = f"{value:%Y-%m-%d %H:%M:%S} UTC"
    elif isinstance(value, int) and not name.endswith(NOT_QUANTITIES):
        text = f"{value:,}"
    else:
        text = "" if value is None else str(value)
    return (text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…") or "none"
