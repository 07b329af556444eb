"""A finding as it is stored: JSON, and its activity as a table. A new field needs a default, for older documents."""

import io
import json
import zlib
from dataclasses import fields
from datetime import datetime

import msgspec
import polars as pl

from oddwire.errors import OddwireError
from oddwire.records.campaigns import Role, Tie
from oddwire.records.incidents import Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import rfc3339

DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError),
    *(msgspec.DecodeError, pl.exceptions.PolarsError, pl.exceptions.PanicException),
)
"""How a changed value shows itself. SQLite keeps no checksums, so it hands such a value over like any other."""
SMALL_TABLE, PARQUET = 1_000, b"PAR1"


def packed(table: pl.DataFrame) -> bytes:
    """Parquet costs a millisecond a table, so a small one is Arrow instead, deflated with a checksum."""
    if len(table) > SMALL_TABLE:
        table.write_parquet(buffer := io.BytesIO(), statistics=False)
        return buffer.getvalue()
    table.write_ipc_stream(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    return zlib.compress(buffer.getvalue(), 1)


def unpacked(content: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(content) if content[:4] == PARQUET else pl.read_ipc_stream(zlib.decompress(content))
    except (*DAMAGE, OSError, zlib.error):
        raise OddwireError("a table in the site is damaged") from None


def stored(finding: Finding) -> tuple[str, bytes]:
    document = {field.name: getattr(finding, field.name) for field in fields(finding) if field.name != "spared"}
    if picture := finding.picture:
        document["picture"] = {**vars(picture), "times": any(isinstance(x, datetime) for x in picture.x)}
    activity = packed(document.pop("activity"))
    return json.dumps(document, default=rfc3339), activity


def restored(text: str, activity: bytes) -> Finding:
    try:
        document = json.loads(text)
        if picture := document["picture"]:
            if picture.pop("times"):
                picture["x"] = [*map(datetime.fromisoformat, picture["x"])]
            document["picture"] = Picture(**picture)
        document |= {name: datetime.fromisoformat(document[name]) for name in ("first_seen", "last_seen")}
        document |= {"severity": Severity(document["severity"]), "domains": tuple(document["domains"])}
        document["marks"] = tuple(Tie(Role(role), value) for role, value in document.get("marks", ()))
        document["hubs"] = tuple(document.get("hubs", ()))
        return Finding(**document, activity=unpacked(activity))
    except DAMAGE:
        raise OddwireError("a finding in the site is damaged") from None
