"""A record's start and end in Unix microseconds, from whichever encoding its exporter chose."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddwire.readers.netflow.exporters import Columns

Times = NDArray[np.int64]

UNKNOWN = 0
MILLISECOND, SECOND = 1_000, 1_000_000
WRAP = 1 << 32
LATEST = WRAP * SECOND  # where a header's seconds end, in 2106
NTP_EPOCH = 2_208_988_800  # seconds from 1900 to 1970
MOST_LEAD = 86_400_000  # milliseconds that an uptime may lie after the export; beyond, it is from before a wrap


def start_and_end(columns: Columns, exported: Times, boot: Times, knows_boot: NDArray[np.bool_]) -> tuple[Times, Times]:
    """`exported` and `boot` are in milliseconds."""
    if "boot" in columns:
        stated = _scaled(columns["boot"], MILLISECOND) // MILLISECOND
        boot, knows_boot = np.where(stated != UNKNOWN, stated, boot), knows_boot | (stated != UNKNOWN)
    start, end, event = (_time(name, columns, exported, boot, knows_boot) for name in ("start", "end", "event"))
    duration = _duration(columns, len(exported))
    end = _either(end, event)
    end = _either(end, np.where(start != UNKNOWN, start + duration, exported * MILLISECOND))
    return _either(start, np.maximum(end - duration, 0)), end


def _either(first: Times, second: Times) -> Times:
    return np.where(first != UNKNOWN, first, second)


def _scaled(values: NDArray[Any], unit: int) -> Times:
    return np.where(values < LATEST // unit, values, UNKNOWN).astype(np.int64) * unit


def _time(name: str, columns: Columns, exported: Times, boot: Times, knows_boot: NDArray[np.bool_]) -> Times:
    """Finer encodings override coarser ones."""
    time = np.zeros(len(exported), np.int64)
    if (seconds := columns.get(f"{name}_seconds")) is not None:
        time = _scaled(seconds, SECOND)
    if (uptime := columns.get(f"{name}_uptime")) is not None:
        age = (exported + MOST_LEAD - boot - uptime.astype(np.int64)) % WRAP - MOST_LEAD
        time = np.where(knows_boot, np.maximum(exported - age, 0) * MILLISECOND, time)
    if (age_column := columns.get(f"{name}_age")) is not None:
        time = np.maximum(exported * MILLISECOND - _scaled(age_column, 1), 0)
    if (milliseconds := columns.get(f"{name}_milliseconds")) is not None:
        time = _either(_scaled(milliseconds, MILLISECOND), time)
    if (ntp := columns.get(f"{name}_ntp")) is not None:
        whole, fraction = (part.astype(np.int64) for part in np.divmod(ntp, WRAP))
        since_1970 = (whole - NTP_EPOCH) % WRAP * SECOND + (fraction * SECOND + WRAP // 2) // WRAP
        time = np.where(ntp != UNKNOWN, since_1970, time)
    return time


def _duration(columns: Columns, count: int) -> Times:
    if "duration_microseconds" in columns:
        return _scaled(columns["duration_microseconds"], 1)
    if "duration_milliseconds" in columns:
        return _scaled(columns["duration_milliseconds"], MILLISECOND)
    if "start_uptime" in columns and "end_uptime" in columns:
        span = (columns["end_uptime"] - columns["start_uptime"]).astype(np.int32).astype(np.int64)
        return np.maximum(span, 0) * MILLISECOND
    return np.zeros(count, np.int64)
