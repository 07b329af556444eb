"""When incidents were active, as percentages of the time that was read."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import polars as pl

from oddwire.records.incidents import Incident
from oddwire.records.inspection import Inspection

CELLS = 200
TICKS = 5


class Timeline(NamedTuple):
    ticks: list[str]
    """Evenly spaced, from end to end."""
    lanes: list[tuple[Incident, list[tuple[float, float]]]]
    """Each incident, with the start and the width of each spell of its activity."""


def timeline(incidents: Sequence[Incident], read: Inspection) -> Timeline:
    ends = [time for incident in incidents for time in (incident.first_seen, incident.last_seen)]
    ends += filter(None, (read.first_seen, read.last_seen))
    first, last = min(ends), max(ends)
    seconds = (last - first).total_seconds()
    if first.date() == last.date():
        form = "%H:%M:%S" if seconds < 600 else "%H:%M"
    else:
        form = "%d %b %H:%M" if (last - first).days < 10 else "%Y-%m-%d"
    ticks = [format(first + (last - first) * step / (TICKS - 1), form) for step in range(TICKS)]
    return Timeline(ticks, [(incident, _spells(incident, first, seconds)) for incident in incidents])


def _spells(incident: Incident, first: datetime, seconds: float) -> list[tuple[float, float]]:
    times = pl.concat(finding.activity.select(start="first_seen", end="last_seen") for finding in incident.findings)
    cell = (pl.all() - first).dt.total_microseconds() / 1e6 / (seconds or 1) * CELLS
    cells = times.select(cell.floor().clip(0, CELLS - 1)).drop_nulls().unique().sort("start")
    start, end = pl.col("start"), pl.col("end")
    spells = cells.group_by(spell=(start > end.cum_max().shift(fill_value=0) + 1).cum_sum(), maintain_order=True)
    return spells.agg(start.min(), end.max()).select(start * 100 / CELLS, (end + 1 - start) * 100 / CELLS).rows()
