"""The opening bytes of each flow, as a sample."""

import warnings
from collections.abc import Iterator

import polars as pl

from oddwire.errors import OddwireWarning
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input
from oddwire.readers.reader import Reader
from oddwire.readers.samples.contents import as_text
from oddwire.readers.samples.credentials import masked_sides
from oddwire.records.settings import FlowSettings
from oddwire.records.tables import Batch

STREAM_BYTES = 1024
PORT_IN_IDENTITY = r":(\d+/\d+)@[^@]*$"
_IDENTITY = pl.format(
    "{}:{}>{}:{}/{}@{}",
    *(pl.col(name).fill_null(0) for name in ("src_ip", "src_port", "dst_ip", "dst_port", "proto")),
    pl.col("start").dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ").fill_null(""),
)


def streams_in(batch: Batch, kind: str) -> pl.DataFrame:
    """The batch's ended flows that have a payload, with its `content`.

    Of `streams` that is the client's bytes and then the server's, which get half the room if they need it.
    """
    payloads = batch["payloads"]
    sides = ["src_payload"] if kind == "requests" else ["src_payload", "dst_payload"]
    payloads = payloads.filter(pl.any_horizontal(pl.col(sides).bin.size() > 0))
    client, server = masked_sides(payloads["src_payload"], payloads["dst_payload"])
    if kind == "streams":
        room = STREAM_BYTES - server.bin.size().clip(0, STREAM_BYTES // 2).cast(pl.Int64)
        client = pl.select(pl.lit(client).bin.head(pl.lit(room))).to_series()
    content = (client + server if kind == "streams" else client).bin.head(STREAM_BYTES)
    sizes = client.bin.size().clip(0, STREAM_BYTES).cast(pl.Int64)
    contents = payloads.select("flow_id", content=content, client_bytes=sizes)
    return batch["flows"].filter("final").join(contents, "flow_id", maintain_order="left")


def capture_streams(source: Input, kind: str) -> Iterator[pl.DataFrame]:
    """Each capture is read by itself, so that a stream has one file to take its label from."""
    reading = Reading(FlowSettings(payload_bytes=STREAM_BYTES), tables=frozenset(["flows", "payloads"]))
    reader = Reader([source], reading)
    for batch in reader.batches():
        if "payloads" in batch:
            yield streams_in(batch, kind).with_columns(sample=pl.lit(f"{as_text(source.name)}#") + _IDENTITY)
    for message in reader.inspection().warnings:
        warnings.warn(message, OddwireWarning, stacklevel=2)
