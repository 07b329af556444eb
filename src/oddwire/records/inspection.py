"""An account of what was read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

NOT_NEEDED = " not needed"  # after a table's name, as the reason that its rows were skipped


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """Always, `records` is `used` plus the sum of `skipped`."""

    records: int
    bytes: int | None
    """The original lengths of the frames. None without a capture."""
    used: int
    skipped: Mapping[str, int]
    flows: int
    first_seen: datetime | None
    last_seen: datetime | None
    home_networks: tuple[str, ...] = ()
    blind_spots: tuple[str, ...] = ()
    """What cannot be seen from this input."""
    tables: Mapping[str, int] = field(default_factory=dict)
    """The rows of each table."""
    files: Mapping[str, int] = field(default_factory=dict)
    """How many files of each format were read."""
    skipped_files: Mapping[str, str] = field(default_factory=dict)
    """Files that were of no use, with the reasons."""
    first_skipped: Mapping[str, str] = field(default_factory=dict)
    """For each kind of bad record, the first one's file and line."""
    evicted: Mapping[str, int] = field(default_factory=dict)
    """What each full table had to let go. While this is empty, no cap has touched the result."""
    warnings: tuple[str, ...] = ()

    def __add__(self, other: "Inspection") -> "Inspection":
        """Account for both inputs."""
        both = (self, other)
        counted = ("skipped", "tables", "files", "evicted")
        return Inspection(
            records=self.records + other.records,
            bytes=None if self.bytes is other.bytes is None else (self.bytes or 0) + (other.bytes or 0),
            used=self.used + other.used,
            flows=self.flows + other.flows,
            first_seen=min((one.first_seen for one in both if one.first_seen), default=None),
            last_seen=max((one.last_seen for one in both if one.last_seen), default=None),
            blind_spots=tuple(dict.fromkeys(self.blind_spots + other.blind_spots)),
            warnings=tuple(dict.fromkeys(self.warnings + other.warnings)),
            skipped_files={**self.skipped_files, **other.skipped_files},
            first_skipped={**other.first_skipped, **self.first_skipped},
            **{name: dict(Counter(getattr(self, name)) + Counter(getattr(other, name))) for name in counted},  # type: ignore[arg-type]
        )

    @property
    def unusable(self) -> int:
        """Count the skipped records, but for rows of a table that the command had no need of."""
        return sum(count for reason, count in self.skipped.items() if not reason.endswith(NOT_NEEDED))

    @property
    def nothing_usable(self) -> bool:
        return 0 < self.records == self.unusable


NOTHING_READ = Inspection(records=0, bytes=None, used=0, skipped={}, flows=0, first_seen=None, last_seen=None)
