"""The time of live exports, which goes on while none come and never passes this machine's."""

import time
from datetime import UTC, datetime

TOLERANCE = 120  # seconds; well within the lag that pairing allows


class ExportClock:
    def __init__(self) -> None:
        self._lag: float | None = None
        """How far the foremost exporter is behind this machine. A replay may be years behind."""

    def now(self) -> datetime | None:
        return None if self._lag is None else datetime.fromtimestamp(max(time.time() - self._lag, 0), UTC)

    def correction(self, exported: int, usual: int) -> int:
        """Follow a header's time. Give the seconds to add if it is in the future, or far behind the other exporters.

        The `usual` correction holds while it fits, so that records keep their distances.
        """
        lag = time.time() - exported
        if self._lag is None or lag < self._lag:
            self._lag = max(lag, 0)
        error = round(lag - self._lag)
        if abs(error) <= TOLERANCE:
            return 0
        return usual if abs(error - usual) <= TOLERANCE else error
