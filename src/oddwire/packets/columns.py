"""Turns the flow table's outbox into Polars tables, with no Python object for any flow."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.packets import arrow, connection
from oddwire.packets.application.names import LONGEST_NAME, Names, write_name
from oddwire.packets.application.signatures import GREETED, SERVICES
from oddwire.packets.arrow import Mask
from oddwire.packets.community_id import ID_SIZE, SCRATCH, write_community_ids
from oddwire.packets.compiler import inline, kernel
from oddwire.packets.layout import ARP, FIRST_SIZES, NO_TIME, SECOND
from oddwire.packets.memory import Bytes, Record, Records
from oddwire.packets.table import Store
from oddwire.records.protocols import PROTOCOL_NAMES, TCP
from oddwire.records.tables import FLOW_REVISIONS, PAYLOADS, SIDES, STATE, TCP_FLAGS, TIME

HAS_PORTS = np.array([proto in PROTOCOL_NAMES for proto in range(ARP + 1)])
STATES = pl.Series(STATE.categories, dtype=STATE)
SERVICE_NAMES = pl.Series([*(None if name in ("", GREETED) else name for name in SERVICES), "arp"])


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


def _community_ids(flows: Records, sides: Records, is_ip: Mask) -> pl.Series:
    text = np.empty(len(flows) * ID_SIZE, np.uint8)
    write_community_ids(flows, sides, np.zeros(1, SCRATCH), text)
    return arrow.strings(np.arange(len(flows) + 1) * ID_SIZE, text, is_ip)


@kernel
def _write_names(flows: Records, names: Names, offsets: Records, text: Bytes) -> None:
    offsets[0] = 0
    for row in range(len(flows)):
        offsets[row + 1] = write_name(names, flows[row].name, text, offsets[row])


def names_of(flows: Records, names: Names) -> pl.Series:
    offsets, text = np.empty(len(flows) + 1, np.int64), np.empty(len(flows) * LONGEST_NAME, np.uint8)
    _write_names(flows, names, offsets, text)
    return arrow.strings(offsets, text, np.diff(offsets) > 0)


def flow_table(outbox: Store, size: int, names: pl.Series) -> pl.DataFrame:
    flows, sides = outbox.flows[:size], outbox.sides[:size]
    by_side = SideColumns(**{name: np.empty((2, size), dtype) for name, dtype in NUMPY_TYPES.items()})
    states, offsets = np.empty(size, np.uint8), np.empty(size + 1, np.int64)
    first_sizes = np.empty(size * FIRST_SIZES, np.int32)
    _transpose(flows, sides, by_side, states, offsets, first_sizes)

    proto, start, versions = flows["proto"].astype(np.int32), flows["start"].copy(), flows["version"].copy()
    is_ip, timed = proto != ARP, start != NO_TIME
    columns = {
        "start": arrow.numbers(start, timed).cast(TIME),
        "end": arrow.numbers(flows["end"].copy(), timed).cast(TIME),
        "proto": arrow.numbers(proto, is_ip),
        "state": STATES.gather(states),
        "service": SERVICE_NAMES.gather(np.where(is_ip, flows["service"], len(SERVICES))),
        "community_id": _community_ids(flows, sides, is_ip),
        "dst_name": names,
        "first_sizes": arrow.lists(offsets, first_sizes),
        "flow_id": arrow.numbers(flows["id"].copy()),
        "revision": arrow.numbers(flows["revision"].copy()),
        "final": pl.Series(flows["final"].copy()),
    }
    known = {"port": HAS_PORTS[proto], **dict.fromkeys(TCP_FLAGS, proto == TCP)}
    for role, side in enumerate(SIDES):
        columns[f"{side}_ip"] = arrow.addresses(versions, sides["high"][:, role], sides["low"][:, role])
        known |= {"size": by_side.packets[role] > 0, "gap": timed & (by_side.packets[role] > 1)}
        for name, values in by_side._asdict().items():
            columns[f"{side}_{name}"] = arrow.numbers(values[role], known.get(name.split("_")[0]))
    return pl.DataFrame({name: columns[name] for name in FLOW_REVISIONS})


def payload_table(outbox: Store, size: int) -> pl.DataFrame:
    """Give each flow that has ended one row."""
    columns, width = {"flow_id": pl.Series(outbox.flows["id"][:size].copy())}, outbox.payloads.width
    for role, side in enumerate(SIDES):
        sizes = outbox.payloads.extents["size"][role : 2 * size : 2]
        content = outbox.payloads.content.reshape(-1, width)[role : 2 * size : 2][np.arange(width) < sizes[:, None]]
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        columns[f"{side}_payload"] = arrow.strings(offsets, content, kind="binary")
    return pl.DataFrame(columns, schema=PAYLOADS).filter(outbox.flows["final"][:size].copy())
