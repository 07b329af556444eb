"""Reads captures as one sensor's traffic, so that connections carry across files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from functools import partial
from typing import TypeAlias

from oddwire.packets.framer import CHUNK_SIZE, Chunk, Framer
from oddwire.packets.layout import NO_TIME, Skip
from oddwire.packets.memory import Record, Records
from oddwire.packets.meter import Builder, Decoder, Meter, Packets
from oddwire.readers.ahead import ahead
from oddwire.readers.contract import WHOLE, Ledger, Reading, Tap
from oddwire.readers.inputs import Input, peek_at
from oddwire.readers.shares import Sieve
from oddwire.records.tables import EPOCH, Batch
from oddwire.records.wording import counted

Divert: TypeAlias = Callable[[Packets], tuple[Packets, Iterable[Batch]]]
"""Takes some packets for itself. Returns the others, and what it made of those that it took."""

CHUNKS_AHEAD, BATCHES_AHEAD = 4, 1
PEEK_SIZE = 1 << 14


class Stages:
    """One thread reads and decodes, a second tracks flows, and the caller's builds the tables."""

    def __init__(self, reading: Reading, chunk_size: int = CHUNK_SIZE, interim: bool = False) -> None:
        self.framer, self.decoder = Framer(CHUNKS_AHEAD + 2, chunk_size), Decoder(CHUNKS_AHEAD + 2)
        self.meter = Meter(reading.flow_settings, tables=reading.tables, interim=interim, buffers=BATCHES_AHEAD + 2)
        self.tap = reading.matcher.tap(self.meter, reading) if reading.matcher else None
        self.inlet, self._share = self.tap or self.meter, reading.share

    def account(self, ledger: Ledger, totals: Record) -> None:
        if self.tap:
            self.tap.account(ledger)
        ledger.evicted.update(self.meter.evicted)
        if self._share.number:
            _account_skips(ledger, self.meter.skipped)
        else:
            _account(ledger, totals, self.decoder.skipped + self.meter.skipped)


def read_packets(
    inputs: Sequence[Input], reading: Reading, divert: Divert | None = None, chunk_size: int = CHUNK_SIZE
) -> Iterator[Batch]:
    stages = Stages(reading, chunk_size)
    decoded = stages.decoder.packets(capture_chunks(stages.framer, in_time_order(inputs), reading))
    if sieve := reading.share != WHOLE and Sieve(reading.share):
        decoded = map(sieve.packets, decoded)
    with closing(ahead(_metered(stages.inlet, decoded, divert), BATCHES_AHEAD)) as builders:
        for build in builders:
            yield sieve.rows(build()) if sieve else build()
    stages.account(reading.ledger, stages.framer.totals)


def _metered(meter: Tap | Meter, decoded: Iterable[Packets], divert: Divert | None) -> Iterator[Builder]:
    with closing(ahead(decoded, CHUNKS_AHEAD)) as ready:
        for packets in ready:
            if divert:
                packets, batches = divert(packets)
                yield from (partial(dict, batch) for batch in batches)
            yield from meter.add(packets)
    yield from meter.finish()


def in_time_order(inputs: Sequence[Input]) -> Sequence[Input]:
    """Go by first frames, since rotated files' names wrap around. Pipes cannot be read twice, and go last."""
    if len(inputs) == 1:
        return inputs
    framer = Framer(chunk_size=PEEK_SIZE)

    def first_time(source: Input) -> float:
        if source.size is None:
            return float("inf")
        return frame[0] if (frame := first_frame(framer, source)) else NO_TIME

    return sorted(inputs, key=first_time)


def first_frame(framer: Framer, source: Input) -> tuple[int, bytes] | None:
    """Give its time and its bytes."""
    with peek_at(source) as stream:
        for data, frames in framer.chunks(stream, source.name):
            time, at, size = frames[["time", "at", "captured"]][0].item()
            return time, data[at : at + size].tobytes()
    return None


def capture_chunks(framer: Framer, inputs: Sequence[Input], reading: Reading) -> Iterator[Chunk]:
    for source in inputs:
        with reading.open(source) as stream:
            yield from framer.chunks(stream, source.name)
            stream.cut_off |= framer.unread > 0


def _account_skips(ledger: Ledger, skipped: Records) -> None:
    for reason in Skip:
        ledger.skip(reason.name.lower(), int(skipped[reason]))


def _account(ledger: Ledger, totals: Record, skipped: Records) -> None:
    ledger.records += int(totals["frames"])
    ledger.bytes = (ledger.bytes or 0) + int(totals["bytes"])
    times = (int(totals[end]) for end in ("first_seen", "last_seen"))
    ledger.saw(*(EPOCH + timedelta(microseconds=time) for time in times if time != NO_TIME))
    _account_skips(ledger, skipped)
    unseen = {
        "the end of {}, cut off by the capture's snap length": totals["truncated"],
        "the time of {}, which the capture does not give": totals["untimed"],
        "the content of {} of encrypted Wi-Fi": skipped[Skip.WIFI_ENCRYPTED],
        "the content of {} of an unsupported link type": skipped[Skip.UNSUPPORTED_LINK_TYPE],
    }
    ledger.blind_spots += [text.format(counted(count, "frame")) for text, count in unseen.items() if count]
