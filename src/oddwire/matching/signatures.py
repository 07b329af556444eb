"""Applies a ruleset to what a reader reads: to packets where there are some, and else to the rows of logs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from oddwire.matching import logs
from oddwire.matching.judge import Judge
from oddwire.matching.kernels.layout import EVENT, Buffer, Kind
from oddwire.matching.kernels.packets import end_streams, flush_silent, gather
from oddwire.matching.kernels.ring import new_streams
from oddwire.matching.kernels.rows import gather_rows
from oddwire.matching.kernels.verdicts import Bit
from oddwire.matching.placing import Placed
from oddwire.matching.ruleset import Ruleset
from oddwire.packets.layout import SECOND
from oddwire.packets.meter import Builder, Meter, Packets
from oddwire.packets.places import PLACE
from oddwire.readers.contract import Ledger, Reading
from oddwire.records.tables import Batch
from oddwire.records.wording import counted

PAUSE = SECOND  # a live stream's bytes wait no longer for the other side to speak


class PacketTap:
    def __init__(self, rules: list[Placed], meter: Meter, reading: Reading) -> None:
        self._judge, self._meter, self._origin = Judge(rules), meter, np.zeros(1, EVENT)[0]
        self._streams = new_streams(reading.flow_settings.max_flows, PAUSE if meter.interim else 0)

    def add(self, batch: Packets) -> Iterator[Builder]:
        packets, places = batch.packets, np.zeros(len(batch.packets), PLACE)
        yield from self._meter.add(batch, places)
        while len(packets):
            taken = gather(self._judge.events, self._streams, self._origin, packets, places, batch.data, batch.arena)
            packets, places = packets[taken:], places[taken:]
            if len(packets):
                yield from self._hits()

    def flush(self, now: int) -> Iterator[Builder]:
        return self._each_page(lambda page: flush_silent(self._judge.events, self._streams, page, now))

    def finish(self) -> Iterator[Builder]:
        yield from self._each_page(partial(end_streams, self._judge.events, self._streams))
        yield from self._meter.finish()

    def account(self, ledger: Ledger) -> None:
        self._judge.account(ledger)
        ledger.evicted["streams with gaps"] += int(self._streams.head["evicted"][0])

    def _each_page(self, fill_events: Callable[[int], int]) -> Iterator[Builder]:
        page = 0
        while page < len(self._streams.owners):
            page = fill_events(page)
            yield from self._hits()

    def _hits(self) -> Iterator[Builder]:
        if (rows := self._judge.hits()) is not None:
            yield partial(dict, alerts=rows)


class Signatures:
    def __init__(self, ruleset: Ruleset) -> None:
        self._ruleset = ruleset
        # Flowbits need the order of packets, which logs have lost.
        stateless = [placed for placed in ruleset.rules if all(op > Bit.ISNOTSET for op, _, _ in placed.rule.bits)]
        self._for_rows = [
            placed for placed in stateless if any(view.offers(placed, view.fields) for view in logs.VIEWS)
        ]
        self._kinds = {kind for placed in self._for_rows for kind in placed.kinds}
        self._filled: defaultdict[int, set[Buffer]] = defaultdict(set)  # for each view, the fields that had values
        self._saw_logs = False

    def tap(self, meter: Meter, reading: Reading) -> PacketTap:
        return PacketTap(self._ruleset.rules, meter, reading)

    @cached_property
    def _row_judge(self) -> Judge:
        return Judge(self._for_rows)

    def hits(self, batch: Batch, from_packets: bool) -> Iterator[pl.DataFrame]:
        self._saw_logs |= not from_packets
        for number, view in enumerate(logs.VIEWS):
            if view.table in batch and view.kind in self._kinds and (view.kind == Kind.FINGERPRINT or not from_packets):
                rows = batch[view.table].filter(view.rows)
                filled = {buffer for buffer, field in view.fields.items() if rows.select(field.count()).item()}
                self._filled[number] |= filled
                yield from self._hits_in(view, rows)

    def _hits_in(self, view: logs.View, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        origins, (starts, sizes, text) = logs.origins_of(view, rows), logs.fields_of(view, rows)
        buffers, judge = np.array([*view.fields], np.int64), self._row_judge
        while len(origins):
            taken = gather_rows(judge.events, origins, buffers, starts, sizes, text)
            origins, starts, sizes = origins[taken:], starts[taken:], sizes[taken:]
            if (hits := judge.hits()) is not None:
                yield hits

    def account(self, ledger: Ledger) -> None:
        rules = self._ruleset.rules
        if self._ruleset.skipped:
            ledger.warnings.append(self._ruleset.account())
            ledger.blind_spots.append(f"what {counted(self._ruleset.skipped.total(), 'skipped rule')} would match")
        if self._filled:
            self._row_judge.account(ledger)
        blind = len(rules) - sum(
            any(logs.VIEWS[number].offers(placed, filled) for number, filled in self._filled.items())
            for placed in self._for_rows
        )
        if self._saw_logs and blind:
            ledger.blind_spots.append(
                f"what {blind:,} of {counted(len(rules), 'rule')} would match in the logs, which lack their fields"
            )
