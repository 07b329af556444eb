"""Notes the gaps between a sender's packets, a block at a time. Only a side that keeps sending borrows a log."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.packets import arrow
from oddwire.packets.compiler import inline
from oddwire.packets.layout import ARP, NO_TIME, SECOND
from oddwire.packets.memory import Record, Records, record_type
from oddwire.records.protocols import PROTOCOL_NAMES, TCP
from oddwire.records.tables import GAPS, GAPS_IN_BLOCK, SIDES, TIME

LOGS = 1 << 14
CROWDED = LOGS // 16  # logs in a row that are in use; short of that, a sender only waits a few packets
OPENING = 12  # packets, which most flows never get past
SHORTEST_GAP = SECOND // 1000  # closer packets are one burst, spaced by the link and not by their sender
LONGEST_GAP = 1000 * SECOND
PATIENCE = 10  # seconds for which a silent sender keeps its log, and one more for each gap in it

LOG = record_type(
    owner="i8",  # twice the flow's id, plus the side, plus one
    since="i8",
    last="i8",
    count="i8",
    gaps=("i4", (GAPS_IN_BLOCK,)),
    high=("i8", (2,)),  # of the originator and the responder
    low=("i8", (2,)),
    port=("i4", (2,)),
    proto="i4",
    version="u1",
    by_src="?",
)
CURSOR = record_type(next_log="i8", blocks="i8", refused_in_a_row="i8", missed="i8")


class Gaps(NamedTuple):
    cursor: Records
    loans: Records  # for each side of each slot, the log that it borrowed last
    logs: Records
    blocks: Records  # copies of the logs that filled up


def new_gaps(max_flows: int, most_blocks: int, wanted: bool) -> Gaps:
    loans = np.zeros(2 * max_flows * wanted, np.uint16)
    return Gaps(np.zeros(1, CURSOR), loans, np.zeros(LOGS, LOG), np.zeros(most_blocks, LOG))


@inline
def note_gap(gaps: Gaps, slot: int, flow: Record, sides: Records, side: int, packet: Record) -> None:
    if sides[slot, side].packets <= OPENING or not len(gaps.loans) or packet.time == NO_TIME:
        return
    if packet.later_fragment or packet.proto == ARP or (packet.proto == TCP and packet.end == packet.at):
        return
    cursor, owner = gaps.cursor[0], 2 * flow.id + side + 1
    log = gaps.logs[gaps.loans[2 * slot + side]]
    if log.owner != owner:
        number, cursor.next_log = cursor.next_log, (cursor.next_log + 1) % LOGS
        log = gaps.logs[number]
        if log.owner and abs(packet.time - log.last) < (PATIENCE + log.count) * SECOND:
            cursor.refused_in_a_row += 1
            cursor.missed += cursor.refused_in_a_row > CROWDED
            return
        gaps.loans[2 * slot + side], cursor.refused_in_a_row = number, 0
        log.owner, log.since, log.last, log.count = owner, packet.time, packet.time, 0
    gap, log.last = packet.time - log.last, packet.time
    if gap < SHORTEST_GAP:
        return
    log.gaps[log.count] = min(gap, LONGEST_GAP)
    log.count += 1
    if log.count == GAPS_IN_BLOCK:
        for role in range(2):
            end = sides[slot, role ^ flow.originator]
            log.high[role], log.low[role], log.port[role] = end.high, end.low, end.port
        log.proto, log.version, log.by_src = flow.proto, flow.version, side == flow.originator
        gaps.blocks[cursor.blocks] = log
        cursor.blocks += 1
        log.since, log.count = packet.time, 0


def take_blocks(gaps: Gaps) -> Records:
    count, gaps.cursor["blocks"] = gaps.cursor["blocks"][0], 0
    return gaps.blocks[:count].copy()


def gap_table(blocks: Records) -> pl.DataFrame:
    seconds = blocks["gaps"].astype(np.float32).ravel() / np.float32(SECOND)
    columns = {
        "time": arrow.numbers(blocks["last"].copy()).cast(TIME),
        "since": arrow.numbers(blocks["since"].copy()).cast(TIME),
        "proto": arrow.numbers(blocks["proto"].copy()),
        "by_src": pl.Series(blocks["by_src"].copy()),
        "gaps": arrow.lists(np.arange(len(blocks) + 1) * GAPS_IN_BLOCK, seconds),
    }
    versions, has_ports = blocks["version"].copy(), np.isin(blocks["proto"], [*PROTOCOL_NAMES])
    for role, side in enumerate(SIDES):
        columns[f"{side}_ip"] = arrow.addresses(versions, blocks["high"][:, role], blocks["low"][:, role])
        columns[f"{side}_port"] = arrow.numbers(blocks["port"][:, role].copy(), has_ports)
    return pl.DataFrame({name: columns[name] for name in GAPS})
