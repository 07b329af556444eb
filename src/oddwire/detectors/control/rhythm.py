"""Finds the channels whose calls keep a beat."""

import numpy as np
import polars as pl

FEWEST_CALLS = 10
BURST = 0.1  # calls closer than this share of the longer gaps are one check-in
MOST_FLOWS_A_CALL, MOST_FLOWS_A_FAST_CALL = 4, 1.2  # busy traffic fills every second too
FAST = 3  # seconds
SWING = 0.5  # a gap is on the beat within this share of the period
ON_BEAT_BY_CHANCE, ON_BEAT = 0.42, 0.65  # shares of the gaps: of calls at random times, and at the least
DEVIATIONS = 3.3  # above chance
SIZE_SWING = 0.1  # check-ins within this share are of one size
SHORTEST_RUN = 180  # seconds on the beat; a page loads, and a download runs, in less
LEAST_JITTER, LEAST_JITTER_SECONDS = 0.05, 2  # between the quartiles of the gaps; latency explains less
TICK, MOST_ALIKE = 0.005, 0.3  # timers that overlap also vary their gaps, but keep repeating a few, to this share

_GAP, _PERIOD, _BEATS, _CALLS = pl.col("gap"), pl.col("period"), pl.col("beats"), pl.col("calls")


def gaps_between(minutes: pl.DataFrame) -> pl.DataFrame:
    """Give each check-in's time, and the gap since the one before, in seconds."""
    bits = np.unpackbits(minutes["seconds"].to_numpy().astype("<u8").view(np.uint8), bitorder="little")
    row, second = np.divmod(np.flatnonzero(bits), 64)
    time = pl.col("minute").cast(pl.Int64) * 60 + pl.Series(second)
    times = minutes.select("channel", "minute")[row].select("channel", time=time).sort("channel", "time")
    gap = pl.when(pl.col("channel") == pl.col("channel").shift()).then(pl.col("time").diff())
    starts = _GAP.is_null() | (BURST * _GAP.quantile(0.8).over("channel") < _GAP)
    return times.with_columns(gap=gap).filter(starts).with_columns(gap=gap).drop_nulls("gap")


def rhythms(gaps: pl.DataFrame) -> pl.DataFrame:
    """Measure each channel's beat. A sleep or a missed call spoils one gap, however long it is."""
    gaps = gaps.with_columns(period=_GAP.median().over("channel"))
    gaps = gaps.with_columns(alike=pl.len().over("channel", (_GAP / (TICK * _PERIOD).clip(1)).round()))
    on_beat = _GAP.filter((_GAP - _PERIOD).abs() <= SWING * _PERIOD + 0.5)
    return gaps.group_by("channel").agg(
        _PERIOD.first(),
        calls=pl.len() + 1,
        beats=on_beat.len(),
        run=on_beat.sum(),
        spread=on_beat.quantile(0.75) - on_beat.quantile(0.25),
        exact=pl.max("alike") / pl.len(),
    )


_SHARE = _BEATS / (_CALLS - 1)
KEEPS_A_BEAT = (
    (_CALLS >= FEWEST_CALLS)
    & (_SHARE >= ON_BEAT)
    & (DEVIATIONS * 0.5 / (_CALLS - 1).sqrt() <= _SHARE - ON_BEAT_BY_CHANCE)
    & (pl.col("run") >= SHORTEST_RUN)
    & (pl.col("flows") <= _CALLS * pl.when(_PERIOD < FAST).then(MOST_FLOWS_A_FAST_CALL).otherwise(MOST_FLOWS_A_CALL))
)
IS_JITTERED = (pl.col("spread") >= (LEAST_JITTER * _PERIOD).clip(LEAST_JITTER_SECONDS)) & (pl.col("exact") < MOST_ALIKE)
