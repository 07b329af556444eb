"""What both kinds of group share: days, the slots that were watched, and one finding for each group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.detectors.episodes import finding
from oddwire.detectors.tallies import hourly
from oddwire.detectors.together.spectrum import DAY, Matrix, Mode
from oddwire.records.incidents import Finding
from oddwire.records.severity import Severity

HOUR = 3600
ROUTE = ["source", "target", "proto", "port"]
_EPOCH_SECOND = pl.col("first_seen").dt.epoch("s")
WHEN = {"day": _EPOCH_SECOND // DAY, "second": _EPOCH_SECOND % DAY}


@dataclass(frozen=True)
class Group:
    rows: pl.DataFrame
    """What its members did together, with `flows`, `first_seen` and `last_seen`."""
    mode: Mode
    slot: int
    strength: float

    @cached_property
    def members(self) -> set[str]:
        return {*self.rows["source"]}


def watched(seconds: pl.Series, slot: int) -> NDArray[np.bool_]:
    """Before an input, after it and in its empty hours, all hosts would seem to fall silent together."""
    times, starts = seconds.to_numpy(), np.arange(0, DAY, slot)
    has_traffic = np.bincount(times // HOUR, minlength=DAY // HOUR) > 0
    return np.asarray(has_traffic[starts // HOUR] & (starts + slot > times.min()) & (starts <= times.max()))


def rhythm_of(seconds: pl.Series, slot: int) -> Matrix:
    """Count calls by their roots, lest one host's burst be taken for everyone's."""
    return np.sqrt(np.bincount(seconds.to_numpy() // slot, minlength=DAY // slot), dtype=np.float32)


def merged(groups: Iterable[Group], *, adding: bool = True) -> list[Group]:
    """Keep the strongest of the groups that share half their members, with the others' rows if `adding`."""
    kept: list[Group] = []
    for group in sorted(groups, key=lambda group: -group.strength):
        own = group.members
        alike = (n for n, it in enumerate(kept) if 2 * len(own & (other := it.members)) >= min(len(own), len(other)))
        if (place := next(alike, None)) is None:
            kept.append(group)
        elif adding:
            kept[place] = replace(kept[place], rows=pl.concat([kept[place].rows, group.rows]))
    return kept


def finding_of(group: Group, evidence: dict[str, Any], **explanation: Any) -> Finding:
    members, mode = sorted(group.members), group.mode
    return finding(
        hourly(group.rows),
        kind="coordinated_hosts",
        severity=Severity.MEDIUM,
        anchor=members[0],
        strength=round(group.strength, 2),
        usual=f"independent hosts would give an eigenvalue of at most {mode.bound:.1f}, not {mode.eigenvalue:.1f}",
        evidence={
            "members": members,
            **evidence,
            "eigenvalue": round(mode.eigenvalue, 2),
            "bound": round(mode.bound, 2),
            "slot_seconds": group.slot,
        },
        **explanation,
    )
