"""How every denial of service is reported: as one story about its victim."""

from typing import Any

import polars as pl

from oddwire.detectors import attempts, episodes
from oddwire.detectors.tallies import UNNAMED_SERVER, hourly
from oddwire.records.incidents import Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

UNMISTAKABLE = 30  # times what its detector needs
MOST_POINTS = 300


def senders(rows: pl.DataFrame) -> str:
    """A null source stands for those that a full summary could not name."""
    sources = rows["source"].unique()
    if sources.has_nulls():
        return f"More than {counted(len(sources) - 1, 'address')}"
    return str(sources[0]) if len(sources) == 1 else counted(len(sources), "address")


def victim(rows: pl.DataFrame) -> str:
    host = rows["target"][0] or UNNAMED_SERVER
    services = rows.filter(~attempts.IS_ICMP).drop_nulls("port").select(attempts.SERVICE)["service"].unique()
    return f"{host} on {services[0]}" if len(services) == 1 else host


def _picture(rows: pl.DataFrame) -> Picture | None:
    if "pace" not in rows:
        return None
    minutes = rows.group_by("minute").agg(pl.max("pace")).sort("minute")
    minutes = minutes.gather_every(len(minutes) // MOST_POINTS + 1)
    return Picture("time", "each second", minutes["minute"].to_list(), minutes["pace"].to_list(), bars=True)


def finding(rows: pl.DataFrame, *, strength: float, evidence: dict[str, Any], **explanation: Any) -> Finding:
    return episodes.finding(
        hourly(rows),
        kind="flood",
        severity=Severity.HIGH if strength >= UNMISTAKABLE else Severity.MEDIUM,
        family="denial",
        anchor=rows["target"][0] or UNNAMED_SERVER,
        strength=strength,
        unmistakable=strength >= UNMISTAKABLE,
        picture=_picture(rows),
        evidence={**evidence, "sources": episodes.commonest(rows["source"].drop_nulls())},
        **explanation,
    )
