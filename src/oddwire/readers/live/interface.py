"""Packets from a network interface. The privilege to capture is tcpdump's or dumpcap's, not ours."""

import re
import shutil
from collections.abc import Iterator, Mapping
from threading import Event, Thread

from oddwire.errors import OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.live.contract import TICK, Delivery, Position
from oddwire.readers.live.metering import Metering
from oddwire.readers.live.sniffer import Sniffer
from oddwire.readers.live.streaming import Arriving, enlarge, streamed
from oddwire.records.inspection import Inspection

TOOLS = ("tcpdump", "dumpcap")  # on Linux, dumpcap tells its drops only when it ends
HELD_BACK = 1.2  # seconds for which the kernel may keep packets from the tool
NO_PERMISSION = re.compile(r"permission|not permitted", re.I)


class Interface:
    def __init__(self, name: str, capture_filter: str | None, reading: Reading) -> None:
        self.name, self._filter = name, capture_filter
        self._tools = [tool for tool in TOOLS if shutil.which(tool)]
        if not self._tools:
            raise OddwireError("capturing from an interface needs tcpdump or dumpcap, and neither is on the PATH")
        self._metering = Metering(reading, wall_clock=True)
        self._sniffer: Sniffer | None = None

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        self._sniffer = sniffer = self._start()
        enlarge(sniffer.output.fileno())
        over, never = Event(), Event()  # at `stop` the tool ends, and its output is read to the end
        minder = Thread(target=_mind, args=(sniffer, stop, over), daemon=True)
        minder.start()
        try:
            feed = streamed(self._metering, Arriving(sniffer.output.readinto, never), self.name, stop)
            yield from self._metering.deliveries(feed, {}, never)
        finally:
            over.set()
            minder.join()
            sniffer.output.close()
        if not stop.is_set():
            raise OddwireError(f"{sniffer.tool} stopped capturing on {self.name}: {sniffer.complaint}")

    def inspection(self) -> Inspection:
        return self._metering.inspection(files=0)

    def lost(self) -> Mapping[str, int]:
        return {"packets dropped by the kernel": self._sniffer.dropped if self._sniffer else 0}

    def _start(self) -> Sniffer:
        """Often only one of the two has been given the right to capture."""
        for tool in self._tools:
            try:
                sniffer = Sniffer(tool, self.name, self._filter)
            except PermissionError:
                continue
            if sniffer.started:
                return sniffer
            sniffer.end()
            sniffer.output.close()
            if not NO_PERMISSION.search(sniffer.complaint.partition("Please check")[0]):
                with_filter = f" with the filter {self._filter!r}" if self._filter else ""
                raise OddwireError(f"{tool} cannot capture on {self.name}{with_filter}: {sniffer.complaint}")
        raise OddwireError(
            f"{' and '.join(self._tools)} may not capture on {self.name}; on Linux, grant it with: "
            f"sudo setcap cap_net_raw,cap_net_admin=ep {shutil.which(self._tools[0])}"
        )


def _mind(sniffer: Sniffer, stop: Event, over: Event) -> None:
    while not (over.wait(2 * TICK) or stop.is_set()):
        sniffer.ask_for_drops()
    over.wait(HELD_BACK)
    sniffer.end()
