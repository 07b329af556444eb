"""How bad an incident is, if it is real."""

from enum import StrEnum


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_alert(self) -> bool:
        return self.rank >= Severity.MEDIUM.rank


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}
