"""Incidents and inspections for people to read."""

import sys
from collections.abc import Sequence
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from oddwire.errors import printable
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.protocols import PROTOCOL_NAMES
from oddwire.records.severity import Severity
from oddwire.records.techniques import titled
from oddwire.records.wording import counted, duration

MOST_CONTEXT = 10  # low and info incidents; JSON has them all
MOST_ALSO = 4
COLOURS = {Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan", Severity.INFO: "blue"}


def print_parts(*parts: RenderableType) -> None:
    """Wrap lines only for a terminal, and leave no padding at their ends."""
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(Group(*parts))
    print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()))


def _period(first: datetime, last: datetime) -> str:
    start, end = (
        f"{first:%Y-%m-%d %H:%M}",
        f"{last:%H:%M}" if first.date() == last.date() else f"{last:%Y-%m-%d %H:%M}",
    )
    return f"{start} UTC" if start.endswith(end) else f"{start} to {end} UTC"


def _parties(incident: Incident) -> str:
    target = incident.target or counted(incident.target_count, "host")
    if incident.port is not None and incident.proto in PROTOCOL_NAMES:
        service = f"{incident.port}/{PROTOCOL_NAMES[incident.proto]}"
        target = f"{target}:{service}" if incident.target and ":" not in target else f"{target} on {service}"
    return f"{incident.source or counted(incident.source_count, 'source')} → {target}"


def labelled(rows: list[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows:
        table.add_row(label, Text(printable(text)))
    return table


def _heading(incident: Incident) -> Text:
    severity = (incident.severity.upper(), f"bold {COLOURS[incident.severity]}")
    period = (_period(incident.first_seen, incident.last_seen), "dim")
    return Text.assemble(severity, "  ", (incident.kind, "bold"), "  ", printable(_parties(incident)), "  ", period)


def _incident(incident: Incident) -> Group:
    lead, *others = incident.findings
    also = [*dict.fromkeys(finding.summary for finding in others)]
    if len(also) > MOST_ALSO + 1:
        also[MOST_ALSO:] = [f"{len(also) - MOST_ALSO:,} more findings; --format json has them all"]
    details = [
        *(("Also", summary) for summary in also),
        ("Usual here", lead.usual),
        ("Could be", lead.could_be),
        ("ATT&CK", incident.technique and titled(incident.technique)),
        ("Incident", f"{incident.id}, {counted(incident.flow_count, 'flow')}"),
    ]
    body = Group(Text(printable(incident.summary)), labelled([(label, text) for label, text in details if text]))
    return Group(_heading(incident), Padding.indent(body, 2), "")


def _verdict(incidents: Sequence[Incident]) -> tuple[list[Group], str, list[tuple[str, str]]]:
    """Return the incidents that are shown, how many there are, and a note on the rest."""
    alerts = sum(incident.severity.is_alert for incident in incidents)
    verdict = counted(alerts, "alert") if alerts else "No alerts"
    if lesser := len(incidents) - alerts:
        verdict += f" and {counted(lesser, 'lesser incident')}"
    rest = [("Not shown", f"{lesser - MOST_CONTEXT:,} lesser ones; --format json has them all")]
    return [*map(_incident, incidents[: alerts + MOST_CONTEXT])], verdict, rest * (lesser > MOST_CONTEXT)


def print_incidents(incidents: Sequence[Incident]) -> None:
    shown, verdict, rest = _verdict(incidents)
    print_parts(*shown, Text(f"{verdict}.", "bold"), labelled(rest))


def print_headings(incidents: Sequence[Incident]) -> None:
    if incidents:
        print_parts(*(Text.assemble(f"  {incident.id}  ", _heading(incident)) for incident in incidents))


def _surroundings(inspection: Inspection) -> list[tuple[str, str]]:
    home = ", ".join(inspection.home_networks) or "none found"
    return [("Home", home), *(("Cannot see", spot) for spot in inspection.blind_spots)]


def print_scan(scan: Scan) -> None:
    read, (shown, verdict, rest) = scan.inspection, _verdict(scan)
    verdict += f" in {counted(read.flows, 'flow')} from {counted(read.records, 'record')}."
    notes = _surroundings(read)
    if read.unusable:
        notes.append(("Skipped", f"{counted(read.unusable, 'record')}; oddwire inspect says why"))
    if scan.allowed:
        notes.append(("Allowed", f"{counted(len(scan.allowed), 'incident')}; oddwire history --allowed shows them"))
    if not read.tables:
        verdict = f"Nothing to scan in {counted(read.records, 'record')}."
    print_parts(*shown, Text(verdict, "bold"), labelled([*notes, *rest]))


def print_inspection(read: Inspection) -> None:
    rows = [
        *(("Input", f"{counted(count, 'file')}: {name}") for name, count in read.files.items()),
        ("Read", counted(read.records, "record") + (f", {decimal(read.bytes)} of frames" if read.bytes else "")),
        ("Used", counted(read.used, "record")),
        *(("Table", f"{counted(count, 'row')}: {name}") for name, count in read.tables.items()),
        *(("Skipped", f"{counted(count, 'record')}: {reason}") for reason, count in read.skipped.items()),
        *(("Skipped", f"{name} {reason}") for name, reason in read.skipped_files.items()),
        *(("Evicted", f"{count:,} {name}") for name, count in read.evicted.items()),
    ]
    if read.first_seen and read.last_seen:
        span = duration(read.last_seen - read.first_seen)
        rows.append(("Time", f"{_period(read.first_seen, read.last_seen)} ({span})"))
    print_parts(labelled([*rows, *_surroundings(read)]))
