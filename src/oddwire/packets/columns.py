"""Turns the flow table's outbox into Polars tables, with no Python object for any flow."""

from functools import cache
from typing import Any, NamedTuple

import nanoarrow as arrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.packets import connection
from oddwire.packets.addresses import LONGEST_ADDRESS, write_addresses
from oddwire.packets.community_id import ID_SIZE, SCHEDULE_SIZE, write_community_ids
from oddwire.packets.compiler import inline, kernel
from oddwire.packets.layout import ARP, FIRST_SIZES, NO_TIME, SECOND
from oddwire.packets.memory import Record, Records
from oddwire.packets.payloads import PAYLOAD_BYTES
from oddwire.packets.table import Store
from oddwire.records.protocols import PROTOCOL_NAMES, TCP
from oddwire.records.tables import FLOW_REVISIONS, PAYLOADS, SIDES, STATE, TCP_FLAGS

Mask = NDArray[np.bool_]


class SideColumns(NamedTuple):
    """Each array has a row for the originator and one for the responder."""

    port: Records
    packets: Records
    bytes: Records
    payload_bytes: Records
    syn: Records
    fin: Records
    rst: Records
    psh: Records
    ack: Records
    urg: Records
    size_min: Records
    size_max: Records
    size_mean: Records
    size_std: Records
    gap_min: Records
    gap_max: Records
    gap_mean: Records
    gap_std: Records


NUMPY_TYPES = {name: pl.Series(dtype=FLOW_REVISIONS[f"src_{name}"]).to_numpy().dtype for name in SideColumns._fields}


@kernel
def _transpose(
    flows: Records, sides: Records, out: SideColumns, states: Records, offsets: Records, sizes: Records
) -> None:
    at = offsets[0] = 0
    for row in range(len(flows)):
        flow = flows[row]
        states[row] = connection.state(flow.proto, sides[row, 0], sides[row, 1]).value
        for number in range(flow.size_count):
            sizes[at + number] = -flow.first_sizes[number] if flow.originator else flow.first_sizes[number]
        at = offsets[row + 1] = at + flow.size_count
        for role in range(2):
            _transpose_side(sides[row, role], out, (role, row))


@inline
def _transpose_side(side: Record, out: SideColumns, at: tuple[int, int]) -> None:
    out.port[at], out.packets[at] = side.port, side.packets
    out.bytes[at], out.payload_bytes[at] = side.bytes, side.payload_bytes
    out.syn[at], out.fin[at], out.rst[at] = side.syn, side.fin, side.rst
    out.psh[at], out.ack[at], out.urg[at] = side.psh, side.ack, side.urg
    out.size_min[at], out.size_max[at] = side.size_min, side.size_max
    out.size_mean[at], out.size_std[at] = _moments(side.packets, float(side.bytes), side.size_squares)
    out.gap_min[at], out.gap_max[at] = side.gap_min / SECOND, side.gap_max / SECOND
    mean, deviation = _moments(side.packets - 1, side.gap_sum, side.gap_squares)
    out.gap_mean[at], out.gap_std[at] = mean / SECOND, deviation / SECOND


@inline
def _moments(count: int, total: float, squares: float) -> tuple[float, float]:
    mean = total / max(count, 1)
    return mean, np.sqrt(max(squares / max(count, 1) - mean * mean, 0.0))


def _column(kind: Any, size: int, valid: Mask | None, *buffers: Records, values: Any = None) -> Any:
    validity = None if valid is None or valid.all() else np.packbits(valid, bitorder="little")
    children = [] if values is None else [_numbers(values)]
    return arrow.c_array_from_buffers(kind, size, [validity, *buffers], children=children, validation_level="none")


@cache
def _arrow_type(dtype: np.dtype[Any]) -> Any:
    return arrow.c_schema(getattr(arrow, dtype.name)())


def _numbers(values: Records, valid: Mask | None = None) -> Any:
    return _column(_arrow_type(values.dtype), len(values), valid, np.ascontiguousarray(values))


def _addresses(flows: Records, sides: Records, role: int) -> Any:
    offsets, text = (np.empty(len(flows) + 1, np.int64), np.empty(len(flows) * LONGEST_ADDRESS + 2, np.uint8))
    write_addresses(flows, sides, role, offsets, text)
    return _column(arrow.large_string(), len(flows), None, offsets, text[: offsets[-1]].copy())


def _community_ids(flows: Records, sides: Records, is_ip: Mask) -> Any:
    text = np.empty(len(flows) * ID_SIZE, np.uint8)
    write_community_ids(flows, sides, np.empty(SCHEDULE_SIZE, np.uint32), text)
    return _column(arrow.large_string(), len(flows), is_ip, np.arange(len(flows) + 1) * ID_SIZE, text)


def flow_table(outbox: Store, size: int) -> pl.DataFrame:
    flows, sides = outbox.flows[:size], outbox.sides[:size]
    by_side = SideColumns(**{name: np.empty((2, size), dtype) for name, dtype in NUMPY_TYPES.items()})
    states, offsets = np.empty(size, np.uint8), np.empty(size + 1, np.int64)
    first_sizes = np.empty(size * FIRST_SIZES, np.int32)
    _transpose(flows, sides, by_side, states, offsets, first_sizes)

    proto, start = flows["proto"].astype(np.int32), flows["start"].copy()
    is_ip, timed = proto != ARP, start != NO_TIME
    columns = {
        "start": _numbers(start, timed),
        "end": _numbers(flows["end"], timed),
        "proto": _numbers(proto, is_ip),
        "state": _numbers(states),
        "community_id": _community_ids(flows, sides, is_ip),
        "first_sizes": _column(arrow.large_list(arrow.int32()), size, None, offsets, values=first_sizes[: offsets[-1]]),
        "flow_id": _numbers(flows["id"]),
        "revision": _numbers(flows["revision"]),
        "final": _numbers(flows["final"].view(np.uint8)),
    }
    known = {"port": np.isin(proto, list(PROTOCOL_NAMES)), **dict.fromkeys(TCP_FLAGS, proto == TCP)}
    for role, side in enumerate(SIDES):
        columns[f"{side}_ip"] = _addresses(flows, sides, role)
        known |= {"size": by_side.packets[role] > 0, "gap": timed & (by_side.packets[role] > 1)}
        for name, values in by_side._asdict().items():
            columns[f"{side}_{name}"] = _numbers(values[role], known.get(name.split("_")[0]))

    table = pl.DataFrame({name: pl.Series(column) for name, column in columns.items()})
    table = table.with_columns(
        state=pl.Series(STATE.categories, dtype=STATE).gather(states),
        service=pl.when(pl.col("proto").is_null()).then(pl.lit("arp")),
        dst_name=None,
    )
    return table.select(FLOW_REVISIONS.names()).cast(FLOW_REVISIONS)


def payload_table(outbox: Store, size: int) -> pl.DataFrame:
    """Give each flow that has ended one row."""
    columns = {"flow_id": pl.Series(outbox.flows["id"][:size].copy())}
    for role, side in enumerate(SIDES):
        sizes = outbox.payloads.extents["size"][role : 2 * size : 2]
        content = outbox.payloads.content[role : 2 * size : 2][np.arange(PAYLOAD_BYTES) < sizes[:, None]]
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        columns[f"{side}_payload"] = pl.Series(_column(arrow.large_binary(), size, None, offsets, content))
    return pl.DataFrame(columns, schema=PAYLOADS).filter(outbox.flows["final"][:size].copy())
