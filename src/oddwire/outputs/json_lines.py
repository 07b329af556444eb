"""Incidents and inspections as JSON, one object to a line."""

import json
from dataclasses import fields
from datetime import datetime
from typing import Any

from oddwire.records.incidents import Incident
from oddwire.records.inspection import Inspection

LEADING = ("id", "kind", "severity")
INTERNAL = ("activity", "anchor", "family", "picture")


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    names = [field.name for field in fields(value) if field.name not in INTERNAL]
    return {name: getattr(value, name) for name in sorted(names, key=lambda name: name not in LEADING)}


def as_json(record: Incident | Inspection) -> str:
    return json.dumps(record, default=_plain)
