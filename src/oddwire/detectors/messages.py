"""What the detectors of DNS look-ups and web requests share."""

from collections.abc import Callable

import polars as pl

from oddwire.detectors.episodes import picture
from oddwire.detectors.tallies import FIRST_AND_LAST, ends
from oddwire.records.incidents import WINDOW, Picture
from oddwire.records.networks import Networks

MOST_ROWS = 400_000
VARIANTS = 1024  # so many distinct messages are told apart for each host, site and hour

_ENDS = ends("time", "time")
ACTIVITY = (*(end.alias(name) for name, end in _ENDS.items()), _ENDS["first_seen"].dt.truncate(WINDOW).alias("window"))
MEASURES = (pl.sum("flows"), *FIRST_AND_LAST)

# Multicast DNS, LLMNR and NetBIOS stay on the link.
ASKS_A_RESOLVER = ~pl.col("dst_port").is_in([137, 5353, 5355]).fill_null(False) & pl.col("src_ip").is_not_null()


def keep_first(matters: pl.Expr) -> Callable[[pl.DataFrame, int], pl.DataFrame]:
    """Keep the rows that matter before others, and take from each source in turn, so that none crowds out another."""

    def keep(summary: pl.DataFrame, room: int) -> pl.DataFrame:
        turn = pl.struct(pl.all()).hash().rank("ordinal").over("source", matters)
        return summary.bottom_k(room, by=[~matters, turn, "source"])

    return keep


def with_sides(rows: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Mark `from_home` and `to_home`. The latter is null for a log that does not name its server."""
    return rows.with_columns(from_home=home.hold("source"), to_home=home.hold("target"))


def without_forwarders(rows: pl.DataFrame, subject: str) -> pl.DataFrame:
    """Drop what a resolver or a proxy sends on a subject that it was itself asked about."""
    asked = rows.filter(pl.col("source").ne_missing(pl.col("target"))).select(subject, source="target")
    return rows.join(asked, on=["source", subject], how="anti")


def outgoing(rows: pl.DataFrame, home: Networks, subject: str) -> pl.DataFrame:
    """Keep what hosts ask for themselves, and not what outsiders ask of home servers."""
    rows = with_sides(rows, home).filter(pl.col("from_home") | ~pl.col("to_home").fill_null(True))
    return without_forwarders(rows, subject)


def running_total(rows: pl.DataFrame, amount: pl.Expr, title: str) -> Picture:
    points = rows.group_by("first_seen").agg(total=amount).sort("first_seen").with_columns(pl.col("total").cum_sum())
    return picture(points, "time", title)
