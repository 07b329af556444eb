"""A lasting change in what is normal, in a table or on a site."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from oddwire.errors import OddwireWarning
from oddwire.records.wording import listed

MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Change:
    """Of a site. Its times are the traffic's own."""

    began: datetime
    noticed: datetime
    moved: Mapping[str, float]
    """Each feature's estimated factor, the largest move first."""
    abrupt: bool
    held: bool = False
    """Whether the later hours stay out of the baseline until it is accepted."""

    def __str__(self) -> str:
        moves = [
            f"{name.replace('_', ' ')} ×{factor:.{2 if factor < 1 else 1}f}" for name, factor in self.moved.items()
        ]
        return (
            f"The site's traffic changed {'abruptly' if self.abrupt else 'gradually'} from about "
            f"{self.began:%Y-%m-%d %H:%M} UTC: {listed(moves, len(moves), MOST_NAMED)}."
        )


@dataclass(frozen=True, kw_only=True)
class TableChange:
    """Rows count from 1, through all the files."""

    began: int
    noticed: int
    moved: Mapping[str, str]
    """How each feature moved, the clearest first."""
    labelled: bool
    """Whether labels kept the attacks out of the test."""

    def __str__(self) -> str:
        moves = listed([f"{name} is {how}" for name, how in self.moved.items()], len(self.moved), MOST_NAMED)
        return (
            f"from about row {self.began:,} (noticed at row {self.noticed:,}) the {'normal ' * self.labelled}rows are "
            f"stranger than the model was calibrated for{f': {moves}' if moves else ''}. "
            f"{'E' if self.labelled else 'Unless they are attacks of a new kind, e'}xpect more false alarms than "
            "promised; oddwire calibrate, on new normal rows, restores the rate"
        )


class ChangeWarning(OddwireWarning):
    def __init__(self, change: TableChange) -> None:
        super().__init__(change)
        self.change = change
