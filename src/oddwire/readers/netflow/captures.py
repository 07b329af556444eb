"""Reads a capture of the traffic from exporters to their collectors. Its other packets are metered as usual."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from oddwire.packets.meter import Packets
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.netflow.collector import MALFORMED, NO_TEMPLATE, Collector
from oddwire.readers.netflow.datagrams import Datagram, collectors_in, datagrams
from oddwire.readers.netflow.messages import is_sflow, plausible_header, session_of
from oddwire.readers.packets import read_packets
from oddwire.readers.pairing import Pairing
from oddwire.records.tables import Batch
from oddwire.records.wording import counted

FIRST_EXPORTED_ID = 1 << 40  # apart from the ids that the meter gives


class Diversion:
    """Takes only what goes to the collectors that the captures start with."""

    def __init__(self, inputs: Sequence[Input], reading: Reading) -> None:
        self._targets = {target for source in inputs for target in collectors_in(head_of(source))}
        self._ledger, self._collector, self._pairing = reading.ledger, Collector(reading.ledger), Pairing(reading)
        self._next_id, self._sflow = FIRST_EXPORTED_ID, 0

    def __call__(self, batch: Packets) -> tuple[Packets, Iterable[Batch]]:
        taken = np.zeros(len(batch.packets), bool)
        flows: list[Batch] = []
        for datagram in datagrams(batch):
            taken[datagram.row] = datagram.target in self._targets and self._take(datagram)
            if self._collector.is_full:
                flows += self._paired(self._collector.take())
        # The later fragments of a datagram follow its first.
        first = np.maximum.accumulate(np.where(batch.packets["later_fragment"], 0, np.arange(len(taken))))
        return batch._replace(packets=batch.packets[~taken[first]]), flows

    def finish(self) -> Iterator[Batch]:
        yield from self._paired(self._collector.finish())
        yield from map(self._numbered, self._pairing.finish())
        for fate, frames in self._collector.fates.items():
            if fate:
                self._ledger.skip(fate, frames)
        self._ledger.skip("sflow", self._sflow)
        if self._sflow:
            self._ledger.blind_spots.append(f"the content of {counted(self._sflow, 'datagram')} of sFlow")
        for reason, what in ((NO_TEMPLATE, "whose template never came"), (MALFORMED, "with damage")):
            if lost := self._collector.records.skipped[reason]:
                self._ledger.warnings.append(f"skipped {counted(lost, 'set')} of exported records {what}")

    def _take(self, datagram: Datagram) -> bool:
        if is_sflow(datagram.payload):
            self._sflow += 1
        elif plausible_header(datagram.payload):
            session = session_of(datagram.payload, datagram.port)
            self._collector.add(datagram.payload, 0, datagram.source, session, ("", 0))
        else:
            return False
        return True

    def _paired(self, records: Iterable[pl.DataFrame]) -> Iterator[Batch]:
        return (self._numbered(batch) for rows in records for batch in self._pairing.add(rows))

    def _numbered(self, batch: Batch) -> Batch:
        first, self._next_id = self._next_id, self._next_id + len(batch["flows"])
        return {"flows": batch["flows"].with_columns(flow_id=pl.int_range(first, self._next_id))}


def read_captures(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    diversion = Diversion(inputs, reading)
    yield from read_packets(inputs, reading, diversion)
    yield from diversion.finish()
