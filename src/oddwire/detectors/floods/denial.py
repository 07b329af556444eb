"""How every denial of service is reported: as one story about its victim."""

from typing import Any

import polars as pl

from oddwire.detectors import episodes
from oddwire.detectors.columns import IS_ICMP, SERVICE
from oddwire.detectors.tallies import UNNAMED_SERVER, hourly
from oddwire.records.incidents import Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

UNMISTAKABLE = 30  # times what its detector needs
FEWEST_MINUTES_SHOWN = 3


def senders(rows: pl.DataFrame) -> str:
    """A null source stands for those that a full summary could not name."""
    sources = rows["source"].unique()
    if sources.has_nulls():
        return f"More than {counted(len(sources) - 1, 'address')}"
    return str(sources[0]) if len(sources) == 1 else counted(len(sources), "address")


def victim(rows: pl.DataFrame) -> str:
    targets = rows["target"].unique()
    host = targets[0] or UNNAMED_SERVER if len(targets) == 1 else counted(len(targets), "host")
    services = rows.filter(~IS_ICMP).drop_nulls("port").select(SERVICE)["service"].unique()
    return f"{host} on {services[0]}" if len(services) == 1 else host


def against_the_rule(title: str, peak: float, enough: int) -> Picture:
    return Picture("", title, ["at its peak", "enough for a flood"], [round(peak), enough], bars=True)


def pace_picture(rows: pl.DataFrame, unit: str, enough: int) -> Picture:
    """Show the pace by the minute, unless the flood was too brief for that to say anything."""
    minutes, title = rows.group_by("minute").agg(pl.max("pace")).sort("minute"), f"{unit.title()}s each second"
    if len(minutes) < FEWEST_MINUTES_SHOWN:
        return against_the_rule(title, max(minutes["pace"]), enough)
    return episodes.picture(minutes, "time", title, bars=True)


def finding(rows: pl.DataFrame, *, strength: float, evidence: dict[str, Any], **explanation: Any) -> Finding:
    return episodes.finding(
        hourly(rows),
        kind="flood",
        severity=Severity.HIGH if strength >= UNMISTAKABLE else Severity.MEDIUM,
        family="denial",
        anchor=(rows["target"][0] or UNNAMED_SERVER) if rows["target"].n_unique() == 1 else rows["source"][0],
        strength=strength,
        unmistakable=strength >= UNMISTAKABLE,
        evidence={**evidence, "sources": episodes.commonest(rows["source"].drop_nulls())},
        **explanation,
    )
