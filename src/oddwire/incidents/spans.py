"""Which traffic belongs to an incident: the stretches of time that its activity covers."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from oddwire.records.activity import PORT, activity_of
from oddwire.records.incidents import Incident
from oddwire.records.protocols import ICMP, ICMPV6, UDP
from oddwire.records.tables import EPOCH

ARP = -1  # in place of the protocol number that it lacks
UNREACHABLE = {ICMP: 3, ICMPV6: 1}
LONGEST_REFUSAL = timedelta(seconds=2)
LAST_HEARD = timedelta(minutes=5)  # caches are refreshed sooner
END_OF_TIME = EPOCH.replace(year=9999)
KEYS = ("src_ip", "dst_ip", "proto", "src_port", "dst_port")
OTHER_WAY = {"src_ip": "dst_ip", "dst_ip": "src_ip", "src_port": "dst_port", "dst_port": "src_port"}
START, END = pl.col("start"), pl.col("end")


class Spans:
    """Stretches of time between two ends. A null key stands for any value."""

    def __init__(self, spans: pl.DataFrame) -> None:
        self.since, self.until = spans.select(START.min(), END.max()).row(0)
        self._parts = []
        for nulls, part in spans.sort(START).group_by(pl.col(KEYS).is_null().name.suffix("?"), maintain_order=True):
            keys = [key for key, is_null in zip(KEYS, nulls, strict=True) if not is_null]
            self._parts.append((keys, part.select(*keys, since=START, until=END.cum_max().over(keys))))

    def overlap(self, rows: pl.DataFrame) -> pl.Series:
        """Say of each row whether it meets a span, in either direction."""
        ordered = rows.select(*KEYS, START, END).with_row_index().sort(END)
        found = (
            side.join_asof(part, left_on="end", right_on="since", by=keys, check_sortedness=False)
            for side in (ordered, ordered.rename(OTHER_WAY))
            for keys, part in self._parts
        )
        met = pl.concat(joined.filter(pl.col("until") >= START)["index"] for joined in found)
        return pl.int_range(len(rows), dtype=pl.UInt32, eager=True).is_in(met.implode())


def comparable(rows: pl.DataFrame) -> pl.DataFrame:
    start, end = (pl.col("time"),) * 2 if "time" in rows else (START, pl.coalesce(END, START))
    keys = rows.select(pl.col(key) if key in rows else pl.lit(None, pl.Int32).alias(key) for key in KEYS)
    times = rows.select(start=start.fill_null(EPOCH), end=end.fill_null(END_OF_TIME))  # an unknown time may be any
    return keys.with_columns(pl.col("proto").fill_null(ARP)).hstack(times)


def spans_of(incident: Incident) -> Spans:
    port = pl.lit(None, pl.Int32)
    activity = activity_of(incident.findings).select(
        src_ip=pl.col("source").cast(pl.String),
        dst_ip=pl.col("target").cast(pl.String),
        proto=pl.col("proto").cast(pl.Int32),
        src_port=port,
        dst_port=PORT.cast(pl.Int32),
        start="first_seen",
        end="last_seen",
    )
    spans = comparable(activity)
    # A closed UDP port answers in ICMP, which is a flow of its own.
    datagrams = spans.filter(proto=UDP).with_columns(END + LONGEST_REFUSAL, src_port=port)
    refusals = (
        datagrams.with_columns(proto=pl.lit(proto, pl.Int32), dst_port=pl.lit(kind, pl.Int32))
        for proto, kind in UNREACHABLE.items()
    )
    return Spans(pl.concat([spans, *refusals, *_contests(incident)]))


def _contests(incident: Incident) -> Iterator[pl.DataFrame]:
    """A poisoner's frames bear the addresses that it takes, and make sense only beside their owners' own."""
    for finding in incident.findings:
        if finding.kind == "arp_spoofing":
            rows = finding.activity.select(pl.col("proto").cast(pl.Int32), start="first_seen", end="last_seen")
            rows = rows.group_by("proto").agg(START.min() - LAST_HEARD, END.max())
            ends = pl.DataFrame({"src_ip": [*{*finding.evidence["claimed"], *finding.activity["target"]}]})
            yield comparable(ends.drop_nulls().join(rows, how="cross").with_columns(dst_ip=pl.lit(None, pl.String)))
