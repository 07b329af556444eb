"""Sums up the timing of each side of each long flow, by the hour."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.detectors.contract import Reduction
from oddwire.detectors.tallies import FIRST_AND_LAST
from oddwire.detectors.timing import shapes
from oddwire.detectors.timing.shapes import Blocks
from oddwire.records.incidents import WINDOW
from oddwire.records.tables import EPOCH, GAPS_IN_BLOCK

FAINTEST_LEVELS, CLEAN_LEVELS = 0.35, 0.9  # gaps with no levels stay under 0.3
BURST_GAP, BURST_SHARE = 0.004, 1 / 20  # seconds, and of a step: a lowest level under either looks like a burst
EVEN_BITS, EVEN_IN_BURSTS = 0.5, 0.9  # least variances of the parity: one bit in seven, or in three, is unlike the rest
TICKS_USED = (0.25, 0.6)  # the share of ones in data; a lossy call uses more, and an idle sensor fewer
UNIT = 1000  # measures are whole thousandths, since sums of floats depend on their order
BLOCKS_AT_ONCE = 256  # which bounds the memory for their spectra
MOST_ROWS = 100_000

SENDER = ("source", "own_port", "target", "proto", "port", "by_src")
ENERGIES = tuple(f"energy_{scale}" for scale in shapes.SCALES)
# A block is `random` if its gaps vary as data does, `stepped` if they have levels, and coded if those carry bits.
# Only a coded block has a `sharpness` and a `step` (in microseconds). `blatant` is the sharpness of a random one.
SUMMED = (*ENERGIES, "random", "stepped", "on_off", "sharpness", "blatant")
MEASURED = pl.Schema(dict.fromkeys((*SUMMED, "step"), pl.Int64))


def _code(gaps: Blocks, step: Blocks, low: Blocks, high: Blocks) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Say whether the levels carry bits, and whether they do so by a packet or none at each tick."""
    bits, evenness = shapes.parity(gaps, step), np.where(low >= BURST_SHARE * step, EVEN_BITS, EVEN_IN_BURSTS)
    on_off, used = shapes.skips_ticks(gaps, step, low, high), (gaps < 1.5 * step[:, None]).mean(1)
    carries = shapes.is_like_data(bits) & (bits.var(1) >= evenness * np.square(bits).mean(1))
    carries &= ~on_off | (used == used.clip(*TICKS_USED))
    return carries, carries & on_off


def _measure(gaps: Blocks) -> NDArray[np.int64]:
    """Give a row of `MEASURED` for each block."""
    tame, low, high = shapes.tamed(gaps)
    spaced = low >= BURST_GAP
    sharpness, step = np.zeros_like(low), np.ones_like(low)
    random, carries_bits, on_off = np.zeros((3, len(gaps)), bool)
    random[spaced] = shapes.is_like_data(tame[spaced])
    sharpness[spaced], step[spaced] = shapes.levels(gaps[spaced], (high - low)[spaced])
    stepped = sharpness >= np.where(low >= BURST_SHARE * step, FAINTEST_LEVELS, CLEAN_LEVELS)
    if stepped.any():
        carries_bits[stepped], on_off[stepped] = _code(*(values[stepped] for values in (gaps, step, low, high)))
    evidence = UNIT * sharpness * carries_bits
    energies = UNIT * np.log2(shapes.variability(tame))
    columns = *energies.T, random, stepped, on_off, evidence, evidence * random, UNIT**2 * step * carries_bits
    return np.stack(columns, 1).astype(np.int64)


def _rows(table: pl.LazyFrame) -> pl.LazyFrame:
    blocks = table.collect()
    gaps = blocks["gaps"].list.to_array(GAPS_IN_BLOCK).to_numpy().reshape(-1, GAPS_IN_BLOCK)
    measured = np.concatenate([*map(_measure, np.array_split(gaps, len(gaps) // BLOCKS_AT_ONCE + 1))])
    coded, span = pl.col("sharpness") > 0, ("since", "time")
    return (
        blocks.hstack(pl.DataFrame(measured, MEASURED, orient="row"))
        .lazy()
        .select(
            *("proto", "by_src", *MEASURED),
            source="src_ip",
            own_port="src_port",
            target="dst_ip",
            port="dst_port",
            window=pl.min_horizontal(span).dt.truncate(WINDOW),
            first_seen=pl.min_horizontal(span),
            last_seen=pl.max_horizontal(span),
            blocks=pl.lit(1, pl.Int64),
            coded=coded.cast(pl.Int64),
            gaps=pl.when(coded).then("gaps"),
            gaps_seen=pl.when(coded).then("time").otherwise(EPOCH),
        )
    )


def _keep(rows: pl.DataFrame, room: int) -> pl.DataFrame:
    return rows.top_k(room, by=["sharpness", "window", *SENDER])


SENDERS = Reduction(
    name="timed senders",
    table="gaps",
    rows=_rows,
    keys=(*SENDER, "window"),
    measures=(
        pl.sum("blocks", "coded", *SUMMED),
        pl.col("step", "gaps").get(pl.col("gaps_seen").arg_max()),  # of the latest coded block
        pl.max("gaps_seen"),
        *FIRST_AND_LAST,
    ),
    cap=MOST_ROWS,
    keep=_keep,
)
