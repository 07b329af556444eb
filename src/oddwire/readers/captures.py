"""Reads pcap and pcapng files as one sensor's traffic, so that connections carry across files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from oddwire.errors import OddwireError, UnknownFormatError
from oddwire.packets.framer import CHUNK_SIZE, Chunk, Framer
from oddwire.packets.layout import NO_TIME, Skip
from oddwire.packets.meter import Decoder, Meter
from oddwire.readers.ahead import ahead
from oddwire.readers.inputs import Input, open_input
from oddwire.records.inspection import Inspection
from oddwire.records.settings import FlowSettings
from oddwire.records.tables import Batch
from oddwire.records.wording import counted

Progress: TypeAlias = Callable[[int, int | None], None]
"""Called from any thread with the bytes read and, unless an input is a pipe, the bytes in all."""

CHUNKS_AHEAD = 4
PEEK_SIZE = 1 << 14
EPOCH = datetime.fromtimestamp(0, UTC)


class CaptureReader:
    def __init__(
        self,
        inputs: Sequence[Input],
        settings: FlowSettings,
        *,
        payloads: bool = False,
        progress: Progress | None = None,
        chunk_size: int = CHUNK_SIZE,
    ) -> None:
        self._skipped_files: dict[str, str] = {}
        self._inputs = self._in_time_order(inputs)
        self._framer = Framer(CHUNKS_AHEAD + 2, chunk_size)
        self._decoder = Decoder(CHUNKS_AHEAD + 2)
        self._meter = Meter(settings, payloads=payloads)
        self._progress = progress
        self._warnings: list[str] = []

    def batches(self) -> Iterator[Batch]:
        with closing(ahead(self._decoder.packets(self._chunks()), CHUNKS_AHEAD)) as decoded:
            for packets in decoded:
                yield from self._meter.add(packets)
        yield from self._meter.finish()

    def inspection(self) -> Inspection:
        """Account for what `batches` read."""
        totals, counts = (self._framer.totals, self._decoder.skipped + self._meter.skipped)
        skipped = {reason.name.lower(): int(counts[reason]) for reason in Skip if counts[reason]}
        unseen = {
            "the end of {}, cut off by the capture's snap length": totals["truncated"],
            "the time of {}, which the capture does not give": totals["untimed"],
            "the content of {} of encrypted Wi-Fi": counts[Skip.WIFI_ENCRYPTED],
            "the content of {} of an unsupported link type": counts[Skip.UNSUPPORTED_LINK_TYPE],
        }
        return Inspection(
            records=int(totals["frames"]),
            bytes=int(totals["bytes"]),
            used=int(totals["frames"]) - sum(skipped.values()),
            skipped=skipped,
            flows=self._meter.flows,
            first_seen=_as_datetime(totals["first_seen"]),
            last_seen=_as_datetime(totals["last_seen"]),
            blind_spots=tuple(text.format(counted(count, "frame")) for text, count in unseen.items() if count),
            files=len(self._inputs),
            skipped_files=self._skipped_files,
            evicted={"flows": self._meter.evicted} if self._meter.evicted else {},
            warnings=tuple(self._warnings),
        )

    def _in_time_order(self, inputs: Sequence[Input]) -> list[Input]:
        """Go by first frames, since rotated files' names wrap around. Pipes cannot be looked into, and go last."""
        if len(inputs) == 1:
            return [*inputs]
        framer, dated = Framer(chunk_size=PEEK_SIZE), []
        for source in inputs:
            try:
                if source.size is not None:
                    dated.append((_first_time(framer, source), source))
            except UnknownFormatError as error:
                if not source.from_folder:
                    raise
                self._skipped_files[source.name] = str(error).removeprefix(source.name).strip()
        ordered = [source for _, source in sorted(dated, key=lambda pair: pair[0])]
        ordered += [source for source in inputs if source.size is None]
        if not ordered:
            raise OddwireError(f"none of the {len(inputs):,} files is a pcap or pcapng capture")
        return ordered

    def _chunks(self) -> Iterator[Chunk]:
        sizes = [source.size for source in self._inputs]
        done, total = 0, None if None in sizes else sum(filter(None, sizes))
        for source in self._inputs:
            with open_input(source) as stream:
                for chunk in self._framer.chunks(stream, source.name):
                    yield chunk
                    if self._progress:
                        self._progress(done + stream.position, total)
                done += stream.position
                if self._framer.unread or stream.cut_off:
                    self._warnings.append(f"{source.name} is cut off; every whole packet before the cut was read")


def _first_time(framer: Framer, source: Input) -> int:
    with open_input(source) as stream:
        return next((int(chunk.frames["time"][0]) for chunk in framer.chunks(stream, source.name)), NO_TIME)


def _as_datetime(microseconds: int) -> datetime | None:
    return None if microseconds == NO_TIME else EPOCH + timedelta(microseconds=int(microseconds))
