"""How bad an incident is, if it is real."""

from enum import StrEnum


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

    @property
    def is_alert(self) -> bool:
        return self.rank >= Severity.MEDIUM.rank
