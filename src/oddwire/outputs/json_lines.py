"""Incidents and inspections as JSON, one object to a line."""

import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import datetime
from typing import Any

from oddwire.outputs.changes import as_incident
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.learning import Status
from oddwire.records.sensor import Update
from oddwire.records.wording import rfc3339

LEADING = ("id", "kind", "severity")
INTERNAL = ("activity", "anchor", "family", "hubs", "marks", "picture", "spared")


def _plain(value: Any) -> object:
    return rfc3339(value) if isinstance(value, datetime) else _fields(value)


def _fields(value: Any) -> dict[str, Any]:
    names = [field.name for field in fields(value) if field.name not in INTERNAL]
    return {name: getattr(value, name) for name in sorted(names, key=lambda name: name not in LEADING)}


def as_json(record: Incident | Inspection | Status | dict[str, Any]) -> str:
    return json.dumps(record, default=_plain)


def as_notice(update: Update) -> str:
    """One line of ASCII: the incident, with its `news`."""
    return as_json({"news": update.news, **_fields(update.incident)})


def without_gaps(event: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is unknown or empty, for formats that have no null."""
    pruned = {name: without_gaps(value) if isinstance(value, dict) else value for name, value in event.items()}
    return {name: value for name, value in pruned.items() if value not in (None, [], {})}


def as_lines(records: Iterable[Incident | dict[str, Any]]) -> str:
    return "".join(f"{as_json(record)}\n" for record in records)


def render(scan: Scan) -> str:
    return as_lines([*scan, *map(as_incident, scan.changes)])
