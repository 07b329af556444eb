"""Turns many data sets at once into the records that pairing takes."""

import socket
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.readers.netflow.exporters import Columns, Facts, stated_rates
from oddwire.readers.netflow.templates import Layout
from oddwire.readers.netflow.times import SECOND, start_and_end
from oddwire.readers.pairing.records import COUNTS
from oddwire.readers.text import values
from oddwire.records.protocols import ICMP, ICMPV6, TCP
from oddwire.records.tables import SIDES, TIME

Numbers = NDArray[np.int64]

MISSING = -1
MOST_COUNT = 1 << 48  # 281 TB in one record
DENIED = 3  # a firewall event

# The elements that may hold each side's counts, best first.
SENT = ("{}", "initiator_{}", "total_{}", "post_{}", "link_{}")
RECEIVED = ("reverse_{}", "responder_{}", "reverse_total_{}")


class DataSet(NamedTuple):
    records: bytes
    size: int
    exported: int  # Unix milliseconds
    facts: Facts
    template_id: int
    correction: int  # seconds


def decode(sets: Mapping[Layout, Sequence[DataSet]]) -> pl.DataFrame:
    """Give the columns of `pairing.records.RECORDS`, the sampling `rate`, and the `fault` of a useless record."""
    parts = [_arrays(layout, its_sets) for layout, its_sets in sets.items()]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ipv4, ipv6 = ([arrays.pop(f"{side}_ipv{version}") for side in SIDES] for version in (4, 6))
    rows = pl.DataFrame(arrays)
    addresses = {f"{side}_ip": _addresses(ipv4[role], ipv6[role], arrays["is_ipv6"]) for role, side in enumerate(SIDES)}
    optional = pl.col(*COUNTS, "src_port", "dst_port", "src_flags", "dst_flags")
    return rows.with_columns(
        pl.when(optional != MISSING).then(optional),
        pl.col("start", "end").cast(TIME),
        **addresses,
        fault=pl.when(pl.Series((ipv4[0] | ipv4[1] == 0) & ~arrays["is_ipv6"]))
        .then(pl.lit("no_addresses"))
        .when(pl.max_horizontal(COUNTS) >= MOST_COUNT)
        .then(pl.lit("impossible_count")),
    )


def _arrays(layout: Layout, sets: Sequence[DataSet]) -> dict[str, NDArray[Any]]:
    records, sizes, exported, facts, template_ids, corrections = zip(*sets, strict=True)
    columns, count = layout.columns(b"".join(records)), sum(sizes)
    boot = np.repeat([known.boot or 0 for known in facts], sizes)
    knows_boot = np.repeat([known.boot is not None for known in facts], sizes)
    start, end = start_and_end(columns, np.repeat(exported, sizes), boot, knows_boot)
    correction = np.repeat(corrections, sizes) * SECOND
    rate = _rates(columns, list(zip(facts, template_ids, strict=True)), sizes)
    proto = columns["proto"].astype(np.uint8)
    is_icmp = (proto == ICMP) | (proto == ICMPV6)
    denied = _first(columns, count, "firewall_event") == DENIED
    return {
        "start": np.maximum(start + correction, 0),
        "end": np.maximum(end + correction, 0),
        "proto": proto,
        "rate": rate,
        "denied": denied,
        # Pings with different identifiers look alike here, so their totals add up.
        "running": ~is_icmp & ("total_bytes" in columns and "bytes" not in columns),
        **_address_arrays(columns, count),
        **_ports(columns, proto, is_icmp),
        **_counts(columns, rate, denied, is_icmp),
        "src_flags": _flags(columns, count, ""),
        "dst_flags": _flags(columns, count, "reverse_"),
    }


def _first(columns: Columns, count: int, *names: str) -> Numbers:
    """The first of these elements that the template has."""
    found = next((columns[name] for name in names if name in columns), None)
    return np.full(count, MISSING) if found is None else np.minimum(found, MOST_COUNT).astype(np.int64)


def _rates(columns: Columns, origins: list[tuple[Facts, int]], sizes: Sequence[int]) -> NDArray[np.float64]:
    rates = stated_rates(columns, sum(sizes))
    if any(facts.rates for facts, _ in origins):
        numbers = {origin: number for number, origin in enumerate(dict.fromkeys(origins))}
        samplers, sampler = np.unique(_first(columns, len(rates), "sampler"), return_inverse=True)
        origin = np.repeat([numbers[origin] for origin in origins], sizes)
        pairs, pair = np.unique(origin * len(samplers) + sampler, return_inverse=True)
        distinct, ids = list(numbers), [None if value == MISSING else value for value in samplers.tolist()]
        known = [
            distinct[number][0].rate(distinct[number][1], ids[place])
            for number, place in zip(*np.divmod(pairs, len(samplers)), strict=True)
        ]
        rates = np.where(rates > 0, rates, np.array(known)[pair])
    return np.maximum(rates, 1)


def _counts(
    columns: Columns, rate: NDArray[np.float64], denied: NDArray[np.bool_], is_icmp: NDArray[np.bool_]
) -> dict[str, Numbers]:
    if "initiator_bytes" not in columns:  # Huawei gives the responder's number another meaning
        columns = {name: column for name, column in columns.items() if name != "responder_bytes"}
    names = {
        f"{side}_{unit}": [pattern.format(unit) for pattern in patterns]
        for unit in ("packets", "bytes")
        for side, patterns in zip(SIDES, (SENT, RECEIVED), strict=True)
    }
    counts = {column: _first(columns, len(rate), *elements) for column, elements in names.items()}
    has = {side: any(name in columns for name in names[f"{side}_packets"] + names[f"{side}_bytes"]) for side in SIDES}
    # A firewall's or a translator's event is about the whole connection, so it does not say that nothing came back.
    is_event = not has["src"] or ("firewall_event" in columns and "bytes" not in columns)
    is_one_way = denied.copy()
    if not has["dst"]:
        is_one_way |= not is_event or (has["src"] and is_icmp)  # ICMP's answers are events of their own
    for column in ("dst_packets", "dst_bytes"):
        counts[column][is_one_way] = 0
    if rate.max() == 1:
        return counts
    return {
        column: np.where(count > 0, np.minimum(np.rint(count * rate), MOST_COUNT), count).astype(np.int64)
        for column, count in counts.items()
    }


def _flags(columns: Columns, count: int, prefix: str) -> NDArray[np.int16]:
    parts = [columns[name] for part in ("flags", "first_flags", "later_flags") if (name := prefix + part) in columns]
    return (np.bitwise_or.reduce(parts) & 0xFF if parts else np.full(count, MISSING)).astype(np.int16)


def _ports(columns: Columns, proto: NDArray[np.uint8], is_icmp: NDArray[np.bool_]) -> dict[str, NDArray[np.int32]]:
    def port(side: str) -> Numbers:
        tcp, udp = (_first(columns, len(proto), f"{side}_port", f"{kind}_{side}_port") for kind in ("tcp", "udp"))
        ports = np.where(proto == TCP, tcp, udp)
        return np.where(ports > 0xFFFF, MISSING, ports)

    source, target = port("src"), port("dst")
    if is_icmp.any():
        # Without an element of their own, type and code share the destination port.
        message = np.where(source > 0, MISSING, target)
        for name in ("icmp", "icmpv6"):
            kind, code = (_first(columns, len(proto), f"{name}_{part}") for part in ("type", "code"))
            stated = np.maximum(
                _first(columns, len(proto), name), np.where(kind < 0, MISSING, kind << 8 | code.clip(0))
            )
            message = np.where((stated > 0) | (kind >= 0) | (message == MISSING), stated, message)
        known = (message >= 0) & (message <= 0xFFFF)
        source = np.where(is_icmp, np.where(known, message >> 8, MISSING), source)
        target = np.where(is_icmp, np.where(known, message & 0xFF, MISSING), target)
    return {"src_port": source.astype(np.int32), "dst_port": target.astype(np.int32)}


def _address_arrays(columns: Columns, count: int) -> dict[str, NDArray[Any]]:
    """A template may have both families, with zeros in the unused one. IPv6 arrays hold only IPv6 rows."""
    arrays = {f"{side}_ipv4": _first(columns, count, f"{side}_ipv4").clip(0).astype(np.uint32) for side in SIDES}
    if "src_ipv6" not in columns or "dst_ipv6" not in columns:
        return (
            arrays
            | {"is_ipv6": np.zeros(count, bool)}
            | {f"{side}_ipv6": np.empty((0, 16), np.uint8) for side in SIDES}
        )
    is_ipv6 = np.count_nonzero(columns["src_ipv6"] | columns["dst_ipv6"], axis=1) > 0
    return arrays | {"is_ipv6": is_ipv6} | {f"{side}_ipv6": columns[f"{side}_ipv6"][is_ipv6] for side in SIDES}


@cache
def _dotted_halves() -> pl.Series:
    half = pl.int_range(1 << 16)
    return pl.select(pl.format("{}.{}", half // 256, half % 256)).to_series()


def _addresses(ipv4: NDArray[np.uint32], ipv6: NDArray[np.uint8], is_ipv6: NDArray[np.bool_]) -> pl.Series:
    halves = _dotted_halves()
    text = pl.select(pl.concat_str(halves.gather(ipv4 >> 16), halves.gather(ipv4 & 0xFFFF), separator=".")).to_series()
    if len(ipv6):
        packed = ipv6.view("V16")[:, 0].tolist()
        written = {address: socket.inet_ntop(socket.AF_INET6, address) for address in set(packed)}
        if embedded := [address for address, spelt in written.items() if "." in spelt]:
            written |= zip(embedded, values.addresses(pl.Series([written[key] for key in embedded])), strict=True)
        text = text.scatter(np.flatnonzero(is_ipv6), pl.Series([written[address] for address in packed]))
    return text
