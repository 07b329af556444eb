"""NetFlow v5, v9 and IPFIX from a UDP port."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

import polars as pl

from oddwire.readers.contract import Carry, Reading
from oddwire.readers.intake import Intake
from oddwire.readers.live.contract import TICK, Delivery, Position
from oddwire.readers.live.listener import Listener
from oddwire.readers.netflow.clock import ExportClock
from oddwire.readers.netflow.collector import NO_TEMPLATE, Collector
from oddwire.readers.netflow.messages import is_sflow, plausible_header, session_of
from oddwire.readers.pairing import Pairing
from oddwire.records.inspection import Inspection
from oddwire.records.tables import Batch, joined

TEMPLATE_LIFE = 3600  # seconds of downtime after which an exporter may have been set up anew
TEMPLATE_WAIT = 1800  # seconds; the longest that exporters commonly take to repeat one
OPEN_FLOWS_A_SECOND = 20_000  # showing more takes longer, so it is done less often
LAST_TICKS = 8  # to empty the socket at a stop


class Port:
    def __init__(self, address: str, exporters: Sequence[str], reading: Reading) -> None:
        self._listener = Listener(address, exporters)
        self.number = self._listener.port
        self.name = f"UDP port {self.number}"
        self._reading, self._intake, self._clock = reading, Intake(reading), ExportClock()
        self._collector = Collector(reading.ledger, self._clock)
        self._waiting_since = time.monotonic()

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        if time.time() - resume.get("saved", 0) < TEMPLATE_LIFE:
            self._collector.store.restore(resume["exporters"])
            self._clock.lag = resume.get("lag")
        self._intake.next_flow_id = resume.get("next_flow_id", 0)
        carry = Carry(dict(resume.get("held", {})))
        pairing = Pairing(replace(self._reading, carry=carry))
        changed, due = True, 0.0
        with closing(self._listener):
            while not stop.is_set():
                records, batch, tentative = self._reading.ledger.records, self._tick(pairing), None
                changed |= bool(batch) or self._reading.ledger.records > records
                if changed and time.monotonic() >= due:
                    tentative, changed = self._tentative(pairing), False
                    due = time.monotonic() + 1 + len(tentative.get("flows", ())) / OPEN_FLOWS_A_SECOND
                position = None if changed else self._position(carry)
                yield Delivery(batch, self._clock.now(), position, self._listener.behind, tentative)
            last = [self._tick(pairing)]
            while self._listener.behind and len(last) < LAST_TICKS:
                last.append(self._tick(pairing))
        self._collector.stop_waiting()
        last.append(self._intake.take([*self._paired(pairing), *pairing.finish()]))
        yield Delivery(joined(last), self._clock.now(), self._position(Carry()), tentative={})

    def inspection(self) -> Inspection:
        return self._intake.inspection()

    def lost(self) -> Mapping[str, int]:
        return {
            "datagrams dropped by the kernel": self._listener.dropped,
            "sets of records whose template never came": self._reading.ledger.skipped[NO_TEMPLATE],
            **{f"{unit} missing from an exporter's sequence": n for unit, n in self._collector.missing.items()},
        }

    def _tick(self, pairing: Pairing) -> Batch:
        if time.monotonic() - self._waiting_since > TEMPLATE_WAIT:
            self._collector.stop_waiting()
        if not self._collector.is_waiting:
            self._waiting_since = time.monotonic()
        began = time.time()
        for data, host, port in self._listener.datagrams(TICK):
            if not self._listener.allows(host):
                self._skip("exporter_not_allowed", host)
            elif plausible_header(data):
                self._collector.add(data, 0, host, session_of(data, port), (host, 0))
            else:
                self._skip("sflow" if is_sflow(data) else "not_an_export", host)
            if self._collector.is_full:
                break
        if not self._listener.behind:
            self._clock.read_until = began
        now = self._clock.now()
        return self._intake.take([*self._paired(pairing), *(pairing.expire(now) if now else ())])

    def _skip(self, reason: str, host: str) -> None:
        self._reading.ledger.records += 1
        self._reading.ledger.skip(reason, 1, host)

    def _paired(self, pairing: Pairing) -> Iterator[Batch]:
        """A record from the future would end all other connections, and never end itself."""
        for rows in self._collector.take():
            yield from pairing.add(rows.with_columns(pl.col("start", "end").clip(upper_bound=datetime.now(UTC))))

    def _tentative(self, pairing: Pairing) -> Batch:
        if not (held := joined(pairing.finish())):
            return {}
        numbered = held["flows"].with_columns(flow_id=-1 - pl.int_range(pl.len()))
        return Intake(Reading()).take([{"flows": numbered}])

    def _position(self, carry: Carry) -> Position:
        return {
            "saved": time.time(),
            "exporters": self._collector.store.saved(),
            "lag": self._clock.lag,
            "held": dict(carry.held),
            "next_flow_id": self._intake.next_flow_id,
        }
