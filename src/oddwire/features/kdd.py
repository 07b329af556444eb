"""The columns of KDD Cup '99, derived from any flows by the contest's definitions."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Floats, Integers
from oddwire.features.flows import DURATION, ByStart
from oddwire.features.kdd_services import SERVICE
from oddwire.readers.labelled.published import KDD, KDD_CONTENT, KDD_WINDOWS
from oddwire.records.protocols import ICMPV6, PROTOCOL_NAMES, TCP
from oddwire.records.tables import FLOWS

TWO_SECONDS, LAST_CONNECTIONS = 2_000_000, 100
IDENTITY = ("start", "src_ip", "src_port", "dst_ip", "flow_id")  # none of which a model takes for a feature
KDD_FLOWS = pl.Schema(
    {
        **{name: pl.Float64() if name == "duration" or name.endswith("rate") else pl.Int64() for name in KDD},
        **dict.fromkeys(("protocol_type", "service", "flag"), pl.String()),
        **{name: FLOWS[name] for name in IDENTITY},
    }
)

_PROTOCOLS = {str(number): name for number, name in {**PROTOCOL_NAMES, ICMPV6: "icmp"}.items()}
_BASIC = {
    "duration": DURATION,
    "protocol_type": pl.col("proto").cast(pl.String).replace(_PROTOCOLS),
    "service": SERVICE,
    "flag": pl.when(pl.col("proto") == TCP).then(pl.col("state").cast(pl.String)).otherwise(pl.lit("SF")),
    "src_bytes": pl.col("src_payload_bytes"),
    "dst_bytes": pl.col("dst_payload_bytes"),
    "land": (pl.col("src_ip") == pl.col("dst_ip")) & pl.col("src_port").eq_missing(pl.col("dst_port")),
    "urgent": pl.col("src_urg") + pl.col("dst_urg"),
    **dict.fromkeys(("wrong_fragment", *KDD_CONTENT), pl.lit(None)),
}
_ERRORS = {"serror": ["S0", "S1", "S2", "S3"], "rerror": ["REJ"]}


def kdd_batches(flows: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield `KDD_FLOWS`, at least once, for flows in any order, with their `label` if they have one."""
    label: dict[str, pl.DataType] = {}
    with ByStart() as waiting:
        for rows in flows:
            label = {"label": pl.String()} if "label" in rows else {}
            waiting.add(rows)
        for rows, columns in with_kdd_columns(waiting.batches()):
            yield columns.hstack(rows.select(*IDENTITY, *label))
    yield pl.Schema({**KDD_FLOWS, **label}).to_frame()


def with_kdd_columns(flows: Iterable[pl.DataFrame]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Take flows in the order of their start, and yield each batch beside its 41 columns."""
    earlier: list[pl.DataFrame] = []
    for rows in flows:
        basic = rows.select(**_BASIC)
        seen = basic.select("service", "flag").hstack(rows.select("dst_ip", "src_port", pl.col("start").dt.epoch()))
        seen = pl.concat([*earlier, seen.with_columns(pl.col("start").fill_null(0))])
        times, positions = seen["start"].to_numpy(), np.arange(len(seen))
        by_time = np.searchsorted(times, times - TWO_SECONDS)
        by_count = np.maximum(positions - LAST_CONNECTIONS + 1, 0)
        windows = _windows(seen, by_time, by_count).tail(len(rows))
        yield rows, basic.hstack(windows).select(pl.col(name).cast(KDD_FLOWS[name]) for name in KDD)
        earlier = [seen[int(min(by_time[-1], by_count[-1])) :]]


def _windows(seen: pl.DataFrame, by_time: Integers, by_count: Integers) -> pl.DataFrame:
    """Each window runs from the given position to the connection itself."""
    keys = (["dst_ip"], ["service"], ["dst_ip", "service"], ["dst_ip", "src_port"])
    host, service, both, port = (_Peers(seen.select(key)) for key in keys)
    columns: dict[str, Floats] = {}
    for prefix, starts in (("", by_time), ("dst_host_", by_count)):
        same_host, same_service, same_both = (peers.count(starts) for peers in (host, service, both))
        found = {
            "count": same_host,
            "srv_count": same_service,
            "same_srv_rate": same_both / same_host,
            "diff_srv_rate": 1 - same_both / same_host,
            "srv_diff_host_rate": 1 - same_both / same_service,
            "same_src_port_rate": port.count(starts) / same_host,
        }
        for error, flags in _ERRORS.items():
            failed = seen["flag"].is_in(flags).cast(pl.Float64).to_numpy()
            found[f"{error}_rate"] = host.mean(starts, failed)
            found[f"srv_{error}_rate"] = service.mean(starts, failed)
        columns |= {prefix + name: numbers.round(2) for name, numbers in found.items()}
    return pl.DataFrame(columns, nan_to_null=True).select(KDD_WINDOWS)


class _Peers:
    """For each connection, those before it that share its key."""

    def __init__(self, keys: pl.DataFrame) -> None:
        self._base = keys.hash_rows().rank("dense").to_numpy().astype(np.int64) * len(keys)
        places = self._base + np.arange(len(keys))
        self._order = np.argsort(places)
        self._sorted = places[self._order]

    def count(self, starts: Integers) -> Floats:
        return self._total(starts, np.ones(len(starts)))

    def mean(self, starts: Integers, values: Floats) -> Floats:
        """Over the values that are known."""
        with np.errstate(invalid="ignore"):
            return self._total(starts, np.nan_to_num(values)) / self._total(starts, 1.0 - np.isnan(values))

    def _total(self, starts: Integers, values: Floats) -> Floats:
        running = np.concatenate([[0], np.cumsum(values[self._order])])
        totals = np.empty(len(values))
        totals[self._order] = running[1:] - running[np.searchsorted(self._sorted, (self._base + starts)[self._order])]
        return totals
