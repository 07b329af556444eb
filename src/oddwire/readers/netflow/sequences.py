"""Finds what an exporter sent that never came, by its sequence numbers."""

WRAP = 1 << 32
LONGEST_GAP = 1 << 24  # a longer leap is a restart
MOST_LATENESS = 1 << 10  # and so is a longer step back


class Sequence:
    def __init__(self) -> None:
        self._last = self._gap_end = self._gap = self._missing = 0
        self._size: int | None = None

    def missed(self, number: int, size: int | None) -> int:
        """Take a message's number and how far it moves the count, if known. Negative if it was only late."""
        step = (number - self._last) % WRAP
        if size and size <= self._missing and 0 < (self._gap_end - number) % WRAP <= min(self._gap, MOST_LATENESS):
            self._missing -= size
            return -size
        before, self._last, self._size = self._size, number, size
        if step > LONGEST_GAP:
            self._missing = 0
        # Some exporters, such as softflowd, count a message's own records in its number.
        elif before is not None and size is not None and step > before and step != size:
            self._gap_end, self._gap, self._missing = number, step - before, step - before
            return self._gap
        return 0
