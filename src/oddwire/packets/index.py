"""Finds a packet's flow: open addressing with linear probing, under a hash that traffic cannot predict."""

import secrets
from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.memory import Record, Records, fold_multiply

NOT_FOUND = -1
SLOT_BITS = 32
SLOT_MASK = (1 << SLOT_BITS) - 1
HASH_MASK = (1 << 31) - 1
GHOSTS = 1 << 22


class Index(NamedTuple):
    seeds: Records
    entries: Records  # a flow's hash above its slot plus one, or zero where empty
    ghosts: Records  # fingerprints of the latest flows that were evicted


def new_index(max_flows: int) -> Index:
    return Index(
        seeds=np.frombuffer(bytearray(secrets.token_bytes(32)), np.int64),
        entries=np.zeros(1 << (2 * max_flows - 1).bit_length(), np.int64),
        ghosts=np.zeros(GHOSTS, np.uint32),
    )


@inline
def kind_of(packet: Record) -> int:
    return int(packet.proto << 8 | packet.version << 1 | packet.one_way)


@inline
def _endpoint_hash(seeds: Records, high: int, low: int, port: int, kind: int) -> int:
    address = fold_multiply(high ^ seeds[0], low ^ seeds[1])
    return fold_multiply(address ^ (kind << 16 | port) ^ seeds[2], seeds[3] | 1)


@inline
def hash_of(index: Index, packet: Record) -> int:
    """Give the same 64 bits to both directions of a flow."""
    source = _endpoint_hash(index.seeds, packet.src_high, packet.src_low, packet.src_port, kind_of(packet))
    return source + _endpoint_hash(index.seeds, packet.dst_high, packet.dst_low, packet.dst_port, kind_of(packet))


@inline
def home(index: Index, hashed: int) -> int:
    return hashed & HASH_MASK & (len(index.entries) - 1)


@inline
def likely_slot(index: Index, hashed: int) -> int:
    entry = index.entries[home(index, hashed)]
    return int(entry & SLOT_MASK) - 1 if entry >> SLOT_BITS == hashed & HASH_MASK else NOT_FOUND


@inline
def _is(side: Record, high: int, low: int, port: int) -> bool:
    return bool((side.low == low) & (side.port == port) & (side.high == high))


@inline
def find(index: Index, flows: Records, sides: Records, packet: Record, hashed: int) -> tuple[int, int]:
    """Return the slot of the packet's flow, or NOT_FOUND, and the side that sent the packet."""
    at = home(index, hashed)
    while index.entries[at] != 0:
        slot = (index.entries[at] & SLOT_MASK) - 1
        if index.entries[at] >> SLOT_BITS == hashed & HASH_MASK and flows[slot].kind == kind_of(packet):
            side = int(not _is(sides[slot, 0], packet.src_high, packet.src_low, packet.src_port))
            if (
                _is(sides[slot, side], packet.src_high, packet.src_low, packet.src_port)
                & _is(sides[slot, 1 - side], packet.dst_high, packet.dst_low, packet.dst_port)
                & (not (side & packet.one_way))
            ):
                return slot, side
        at = (at + 1) & (len(index.entries) - 1)
    return NOT_FOUND, 0


@inline
def insert(index: Index, hashed: int, slot: int) -> None:
    at = home(index, hashed)
    while index.entries[at] != 0:
        at = (at + 1) & (len(index.entries) - 1)
    index.entries[at] = (hashed & HASH_MASK) << SLOT_BITS | (slot + 1)


@inline
def remove(index: Index, hashed: int, slot: int) -> None:
    """Close the gap by moving later entries back, so that no tombstones pile up (Knuth's algorithm 6.4R)."""
    mask = len(index.entries) - 1
    gap = home(index, hashed)
    while index.entries[gap] & SLOT_MASK != slot + 1:
        gap = (gap + 1) & mask
    at = (gap + 1) & mask
    while index.entries[at] != 0:
        if (at - home(index, index.entries[at] >> SLOT_BITS)) & mask >= (at - gap) & mask:
            index.entries[gap] = index.entries[at]
            gap = at
        at = (at + 1) & mask
    index.entries[gap] = 0


@inline
def _fingerprint(hashed: int) -> int:
    return (hashed >> SLOT_BITS) & HASH_MASK | 1


@inline
def remember_evicted(index: Index, hashed: int) -> None:
    index.ghosts[hashed & (GHOSTS - 1)] = _fingerprint(hashed)


@inline
def was_evicted(index: Index, hashed: int) -> bool:
    return bool(index.ghosts[hashed & (GHOSTS - 1)] == _fingerprint(hashed))
