"""How an incident's hosts, times and next step read, wherever it is shown."""

import shlex
from datetime import datetime, timedelta
from itertools import chain

from rich.filesize import decimal

from oddwire.readers.captures import CAPTURE
from oddwire.records.incidents import Extent, Incident, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.protocols import PROTOCOL_NAMES
from oddwire.records.wording import counted, duration

MINUTE = timedelta(minutes=1)
MOST_INPUTS = 8


def period(first: datetime, last: datetime) -> str:
    start = f"{first:%Y-%m-%d %H:%M}"
    end = f"{last:%H:%M}" if first.date() == last.date() else f"{last:%Y-%m-%d %H:%M}"
    return f"{start} UTC" if start.endswith(end) else f"{start} to {end} UTC"


def parties(incident: Extent) -> str:
    target = incident.target or counted(incident.target_count, "host")
    if incident.port is not None and incident.proto in PROTOCOL_NAMES:
        service = f"{incident.port}/{PROTOCOL_NAMES[incident.proto]}"
        target = f"{target}:{service}" if incident.target and ":" not in target else f"{target} on {service}"
    return f"{incident.source or counted(incident.source_count, 'source')} → {target}"


def _search_for(incident: Incident) -> list[str]:
    hosts = zip(("--host", "--peer"), filter(None, (incident.source, incident.target)), strict=False)
    since, until = (f"{time:%Y-%m-%dT%H:%M}" for time in (incident.first_seen, incident.last_seen + MINUTE))
    return [*chain(*hosts), "--since", since, "--until", until]


def next_step(incident: Incident, scan: Scan) -> str:
    if scan.from_site:  # which keeps no inputs, but their flows
        return shlex.join(["oddwire", "search", *scan.options, *_search_for(incident), "-o", f"{incident.id}.csv"])
    can_repeat = 0 < len(scan.inputs) <= MOST_INPUTS and "-" not in scan.inputs
    inputs = [f"./{name}" if name.startswith("-") else name for name in scan.inputs] if can_repeat else ["INPUT..."]
    output = f"{incident.id}.{'pcap' if CAPTURE.name in scan.inspection.files else 'csv'}"
    return shlex.join(["oddwire", "extract", incident.id, *inputs, *scan.options, "-o", output])


def account(read: Inspection) -> list[tuple[str, str]]:
    """Say what was read, as labels and their texts."""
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
        rows.append(
            ("Time", f"{period(read.first_seen, read.last_seen)} ({duration(read.last_seen - read.first_seen)})")
        )
    return rows
