"""Incidents and inspections as JSON, one object to a line."""

import json
from dataclasses import fields
from datetime import datetime
from typing import Any

from oddwire.records.incidents import Incident
from oddwire.records.inspection import Inspection
from oddwire.records.wording import rfc3339

LEADING = ("id", "kind", "severity")
INTERNAL = ("activity", "anchor", "family", "picture")


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        return rfc3339(value)
    names = [field.name for field in fields(value) if field.name not in INTERNAL]
    return {name: getattr(value, name) for name in sorted(names, key=lambda name: name not in LEADING)}


def as_json(record: Incident | Inspection) -> str:
    return json.dumps(record, default=_plain)
