"""The time of live exports, which goes on while none come and never passes this machine's."""

import time
from datetime import UTC, datetime

TOLERANCE = 120  # seconds; well within the lag that pairing allows


class ExportClock:
    def __init__(self) -> None:
        self.lag: float | None = None
        """How far the foremost exporter is behind this machine. A replay may be years behind."""
        self.read_until = time.time()
        """All that arrived before has been read. After a stall, a message may have waited ever since."""
        self._latest = 0.0

    def now(self) -> datetime | None:
        return None if self.lag is None else datetime.fromtimestamp(max(self.read_until - self.lag, self._latest), UTC)

    def correction(self, exported: int, usual: int) -> int:
        """Follow a header's time. Give the seconds to add if it is in the future, or far behind the other exporters.

        The `usual` correction holds while it fits, so that records keep their distances.
        """
        now = time.time()
        if self.lag is None or now - exported < self.lag:
            self.lag = max(now - exported, 0)
        least, most = (arrival - self.lag - exported for arrival in (min(self.read_until, now), now))
        choices = (0,) if max(-least, most) <= TOLERANCE else (usual, 0)
        correction = next((one for one in choices if least - TOLERANCE <= one <= most + TOLERANCE), round(most))
        if not correction:
            self._latest = max(self._latest, min(exported, now))
        return correction
