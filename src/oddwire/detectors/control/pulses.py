"""Datagrams less than a minute apart make one flow, so their beat shows only in its statistics."""

import polars as pl

from oddwire.detectors.columns import ASKED_PORT, PROTO
from oddwire.detectors.contract import Reduction
from oddwire.detectors.control import calls, rhythm
from oddwire.records.protocols import TCP

MOST_PULSES = 100_000
SHORTEST_PERIOD = 0.9  # seconds; faster datagrams are a stream
LOOSEST = 0.3  # the deviation of gaps, as a share of their mean, that vary evenly by half either way
# Gaps that vary evenly span 3.5 deviations, and half of them lie within 1.7. A timer that once paused spans far more.
EVEN_RANGE, QUARTILES = (2.8, 4.2), 1.73

_MEAN, _DEVIATION = pl.col("src_gap_mean"), pl.col("src_gap_std")


def _rows(flows: pl.LazyFrame) -> pl.LazyFrame:
    beats = pl.col("src_packets") - 1
    is_even = ((pl.col("src_gap_max") - pl.col("src_gap_min")) / _DEVIATION).is_between(*EVEN_RANGE)
    flows = flows.filter(_MEAN >= SHORTEST_PERIOD, PROTO != TCP, "final").cache()
    return flows.filter(calls.IS_CALL, _DEVIATION <= LOOSEST * _MEAN, beats * _MEAN >= rhythm.SHORTEST_RUN).select(
        PROTO,
        "service",
        source="src_ip",
        target="dst_ip",
        port=ASKED_PORT,
        first_seen="start",
        last_seen="end",
        sent="src_payload_bytes",
        received="dst_payload_bytes",
        beats=beats,
        period=_MEAN.cast(pl.Float64),
        spread=(QUARTILES * _DEVIATION).cast(pl.Float64),
        exact=(~is_even).cast(pl.Float64),
        steady=(pl.col("src_size_std") <= rhythm.SIZE_SWING * pl.col("src_size_mean")).cast(pl.Float64),
        misfit=calls.ECHOES_CARRY_DATA,
    )


PULSES = Reduction(
    name="slow streams of datagrams",
    table="flows",
    rows=_rows,
    keys=("source", "target", "proto", "port", "first_seen"),
    measures=(
        pl.max("service", "last_seen", "sent", "received", "beats", "period", "spread", "exact", "steady", "misfit"),
    ),
    cap=MOST_PULSES,
    keep=lambda summary, room: summary.top_k(room, by=["beats", "first_seen"]),
)


def beating(flows: pl.DataFrame) -> pl.DataFrame:
    """Describe each channel by its longest flow, in the terms of `rhythm`."""
    longest = flows.sort("beats", "first_seen").unique("channel", keep="last")
    check_ins = pl.col("beats") + 1
    longest = longest.with_columns(calls=check_ins, size=pl.col("sent") / check_ins, one_socket=True, addresses=1)
    return longest.filter(check_ins >= rhythm.FEWEST_CALLS)
