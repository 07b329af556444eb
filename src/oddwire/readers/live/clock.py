"""The packets' own time, which goes on while none come."""

import time

from oddwire.packets.layout import NO_TIME, SECOND

PLAUSIBLE = 60 * SECOND  # a longer leap is believed only when a second packet agrees


class Clock:
    def __init__(self) -> None:
        self._time, self._since, self._latest = NO_TIME, 0.0, NO_TIME

    def follow(self, agreed: int, latest: int) -> None:
        """Take a meter's `times`."""
        if latest != self._latest:
            plausible = agreed == NO_TIME or min(abs(latest - agreed), abs(latest - self.now())) <= PLAUSIBLE
            if plausible or agreed > self.now():
                self._time, self._since = latest if plausible else agreed, time.monotonic()
            self._latest = latest

    def now(self) -> int:
        return NO_TIME if self._time == NO_TIME else self._time + int((time.monotonic() - self._since) * SECOND)
