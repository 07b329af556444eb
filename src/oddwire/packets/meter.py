"""Drives the kernels. The decoder and the meter keep their state between files, and can run in two threads."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from oddwire.packets.application.messages import take
from oddwire.packets.application.streams import new_streams
from oddwire.packets.columns import flow_table, names_of, payload_table
from oddwire.packets.decoder import decode
from oddwire.packets.fragments import MOST_PIECES, new_fragments
from oddwire.packets.framer import MOST_FRAMES, Chunk
from oddwire.packets.gaps import gap_table, new_gaps, take_blocks
from oddwire.packets.layout import FRAME, PACKET, SKIP_COUNTERS
from oddwire.packets.memory import Bytes, Records
from oddwire.packets.places import NO_PLACES
from oddwire.packets.table import Store, Table, drain, new_store, new_table, open_flows, report_attempts, sweep
from oddwire.packets.tracker import SWEEP_INTERVAL, track
from oddwire.records.settings import FlowSettings
from oddwire.records.tables import Batch

ARENA_SIZE = 1 << 20
BATCH_ROWS = 1 << 15
BATCH_BLOCKS = 1 << 12


Builder: TypeAlias = Callable[[], Batch]


class Packets(NamedTuple):
    packets: Records
    data: Bytes
    arena: Bytes


class Decoder:
    """What it yields lasts until `buffers` - 1 more have been yielded."""

    def __init__(self, buffers: int = 1) -> None:
        self._fragments = new_fragments()
        self._buffers = cycle(
            [(np.empty(MOST_FRAMES + MOST_PIECES + 1, PACKET), np.empty(ARENA_SIZE, np.uint8)) for _ in range(buffers)]
        )
        self.skipped = np.zeros(SKIP_COUNTERS, np.int64)

    def packets(self, chunks: Iterable[Chunk]) -> Iterator[Packets]:
        for chunk in chunks:
            yield from self.add(chunk)
        yield from self.finish()

    def add(self, chunk: Chunk) -> Iterator[Packets]:
        return self._decode(*chunk, finishing=False)

    def finish(self) -> Iterator[Packets]:
        return self._decode(np.empty(0, np.uint8), np.empty(0, FRAME), finishing=True)

    def _decode(self, data: Bytes, frames: Records, finishing: bool) -> Iterator[Packets]:
        unfinished = True
        while unfinished:
            packets, arena = next(self._buffers)
            read, made, unfinished = decode(data, frames, finishing, self._fragments, arena, packets, self.skipped)
            frames = frames[read:]
            yield Packets(packets[:made], data, arena)


class Meter:
    """Assembles flows. With `interim`, it reports failed attempts and long flows before they end.

    It yields functions that build the batches, so that another thread can. Call each once, in order, before
    `buffers` more have been yielded.
    """

    def __init__(
        self, settings: FlowSettings, *, tables: frozenset[str] = frozenset(), interim: bool = False, buffers: int = 1
    ) -> None:
        self.interim = interim
        self._payload_bytes = settings.payload_bytes if "payloads" in tables else 0
        self._table = new_table(settings, BATCH_ROWS, self._payload_bytes, interim)
        self._outboxes = cycle(
            [*(new_store(BATCH_ROWS, self._payload_bytes) for _ in range(1, buffers)), self._table.outbox]
        )
        self._status = self._table.status[0]
        self._streams = new_streams(settings.max_flows, tables)
        self._gaps = new_gaps(settings.max_flows, BATCH_BLOCKS + SWEEP_INTERVAL, "gaps" in tables)
        self._facts = None
        if self._streams.parsers.wanted.any():
            from oddwire.packets.application.facts import Facts

            self._facts = Facts(tables)
        self.skipped = np.zeros(SKIP_COUNTERS, np.int64)

    @property
    def evicted(self) -> dict[str, int]:
        parsers = self._streams.parsers
        dropped = sum(int(messages.cursor["dropped"][0]) for messages in (parsers.texts, parsers.hellos))
        return {
            "flows": int(self._status["evicted"]),
            "unfinished messages": int(self._streams.pool["evicted"][0]),
            "packet gaps": int(self._gaps.cursor["missed"][0]),
            "application messages": dropped + (self._facts.evicted if self._facts else 0),
        }

    @property
    def flows_opened(self) -> int:
        return int(self._status["flows_opened"])

    @property
    def times(self) -> tuple[int, int]:
        """The clock, which waits for a second packet to agree, and the time of the latest packet."""
        return int(self._status["clock"]), int(self._status["last_packet_time"])

    def add(self, batch: Packets, places: Records = NO_PLACES) -> Iterator[Builder]:
        """Fills `places`, if there is one for each packet."""
        packets = batch.packets
        while len(packets):
            taken = track(
                self._table, self._streams, self._gaps, packets, batch.data, batch.arena, self.skipped, places
            )
            packets, places = packets[taken:], places[taken:]
            if self._status["packets_since_sweep"] == SWEEP_INTERVAL:
                self._status["packets_since_sweep"] = 0
                if not self.interim:
                    yield from self._run(sweep)
            elif len(packets):
                yield self._empty_outbox()
            if self._gaps.cursor["blocks"][0] >= BATCH_BLOCKS:  # the next packets may each fill one more
                yield self._empty_outbox()

    def advance(self, now: int) -> Iterator[Builder]:
        """Give all that is due at `now`, in Unix microseconds, though no packet has come."""
        self._status["clock"] = now
        yield from self._run(sweep)
        yield self._empty_outbox()

    def flush(self, now: int | None = None) -> Iterator[Builder]:
        """Give what is ready, and the attempts still unanswered at `now`. No flow ends: packets may be on their way."""
        if now is not None:
            yield from self._run(lambda table: report_attempts(table, now))
        yield self._empty_outbox()

    def tentative(self, now: int) -> Builder:
        """Give what is still open as `finish` would, and change nothing. It must follow a `flush` or an `advance`."""
        store = open_flows(self._table, now)
        return partial(self._tentative_batch, store, names_of(store.flows, self._streams.parsers.names))

    def _tentative_batch(self, store: Store, names: pl.Series) -> Batch:
        flows = flow_table(store, len(names), names)
        return {"flows": flows, **dict(self._facts.waiting(flows["flow_id"]) if self._facts else ())}

    def finish(self) -> Iterator[Builder]:
        """End every flow, and give the table's memory back."""
        yield from self._run(drain)
        yield self._empty_outbox(in_order=True)  # a small capture has only this batch
        del self._table

    def _run(self, fill_outbox: Callable[[Table], bool]) -> Iterator[Builder]:
        while not fill_outbox(self._table):
            yield self._empty_outbox()

    def _empty_outbox(self, in_order: bool = False) -> Builder:
        outbox, self._table = self._table.outbox, self._table._replace(outbox=next(self._outboxes))
        size, self._status["records"] = int(self._status["records"]), 0
        parsers = self._streams.parsers
        names, texts, hellos = names_of(outbox.flows[:size], parsers.names), take(parsers.texts), take(parsers.hellos)
        blocks = take_blocks(self._gaps)

        def build() -> Batch:
            flows = flow_table(outbox, size, names)
            batch = {"flows": flows.sort("flow_id", maintain_order=True) if in_order else flows}
            if self._facts:
                batch.update(self._facts.tables(texts, hellos, ended_flows=flows["flow_id"].filter(flows["final"])))
            if len(blocks):
                batch["gaps"] = gap_table(blocks)
            if self._payload_bytes:
                batch["payloads"] = payload_table(outbox, size)
            return batch

        return build
