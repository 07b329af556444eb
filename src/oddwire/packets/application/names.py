"""Remembers the name that each address was looked up by."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.memory import Bytes, Records, aligned_zeros, fold_multiply, record_type, u8

BUCKETS, WAYS = 1 << 17, 4
TEXT_SIZE = 1 << 26  # a ring, so a flow keeps its name through about two million later look-ups
LONGEST_NAME = 255
POSITION_MASK = 0xFFFF_FFFF
NO_NAME = 0
# Fixed, so that results repeat. Traffic shaped to collide only makes other names be forgotten.
MIXERS = (0x2D358DCCAA6C78A5, 0x4B33A62ED433D4A3)

ENTRY = record_type(key="i8", client="u4", name="u4")


class Names(NamedTuple):
    entries: Records  # in each bucket, the newest first
    text: Bytes  # each name after its length
    position: Records


def new_names() -> Names:
    return Names(aligned_zeros((BUCKETS, WAYS), ENTRY), np.zeros(TEXT_SIZE, np.uint8), np.ones(1, np.int64))


@inline
def digest(high: int, low: int) -> int:
    return fold_multiply(high ^ MIXERS[0], low ^ MIXERS[1])


@inline
def bucket_of(key: int) -> int:
    return key >> 20 & (BUCKETS - 1)


@inline
def store(names: Names, data: Bytes, at: int, end: int) -> int:
    """Keep a name in lower case, and return its place. One that is not printable ASCII is no host's name."""
    start = names.position[0]
    if not 0 < end - at <= LONGEST_NAME:
        return NO_NAME
    names.text[start % TEXT_SIZE] = end - at
    for place in range(end - at):
        byte = u8(data, at + place)
        if byte > 0x7E:
            return NO_NAME
        names.text[(start + 1 + place) % TEXT_SIZE] = byte | (0x20 if 0x41 <= byte <= 0x5A else 0)
    names.position[0] += 1 + end - at
    return int(start & POSITION_MASK)


@inline
def _way_of(names: Names, key: int) -> int:
    """Return the key's place in its bucket, or else that of the oldest entry."""
    way = 0
    while way < WAYS - 1 and names.entries[bucket_of(key), way].key != key:
        way += 1
    return way


@inline
def remember(names: Names, client: int, address: int, name: int) -> None:
    """File a name under the address alone, and under the address for this client."""
    for key in (address, digest(address, client)):
        for way in range(_way_of(names, key), 0, -1):
            names.entries[bucket_of(key), way] = names.entries[bucket_of(key), way - 1]
        entry = names.entries[bucket_of(key), 0]
        entry.key, entry.client, entry.name = key, client, name


@inline
def recall(names: Names, client: int, address: int) -> int:
    """Prefer this client's own look-up, since many names share an address. Else take anyone's latest."""
    latest = names.entries[bucket_of(address), _way_of(names, address)]
    if latest.key != address:
        return NO_NAME
    if latest.client == client & POSITION_MASK:
        return int(latest.name)
    key = digest(address, client)
    own = names.entries[bucket_of(key), _way_of(names, key)]
    return int(own.name if own.key == key else latest.name)


@inline
def write_name(names: Names, name: int, text: Bytes, at: int) -> int:
    if name == NO_NAME or (names.position[0] - name) & POSITION_MASK >= TEXT_SIZE - 2 * LONGEST_NAME:
        return at
    size = u8(names.text, name % TEXT_SIZE)
    for place in range(size):
        text[at + place] = names.text[(name + 1 + place) % TEXT_SIZE]
    return at + size
