"""Each TCP stream's state, and the ring from which its window of bytes is cut."""

from typing import NamedTuple

import numpy as np

from oddwire.matching.kernels.layout import EVENT
from oddwire.packets.compiler import inline
from oddwire.packets.memory import Bytes, Records, record_type
from oddwire.packets.windows import EXTENT, Windows

RING_SIZE = 1 << 26
PAGE = 1 << 11
WIDEST_WINDOW = 1 << 18

# Places count from the stream's first byte.
STREAM = record_type(
    flow="i8",
    base="i8",  # the window's first byte
    tried="i8",  # up to where rules on the payload have seen it
    parsed="i8",  # where the unfinished message starts
    scanned="i8",  # how far the parser has looked, which may be beyond what has come
    owed="i8",  # what the message still lacks, for TLS; where its body starts, for HTTP
    gap_start="i8",  # of the latest gap that was given up
    gap_end="i8",
    at="i4",  # in the ring
    width="i4",  # 0 while it has no window
    first_segment="i4",
    phase="u1",
    protocol="u1",
    reported="?",  # the message is an event already, and its rest is passed over
    asked_head="?",
    encoded="?",  # its body is compressed
    encrypted="?",
)


class Streams(NamedTuple):
    states: Records  # two for each slot of the flow table
    extents: Records
    origins: Records  # its latest segment, as an event
    owners: Records  # for each page, the stream whose window started there
    head: Records  # where the next window will be cut, how many were taken back from streams in use, and the pause
    content: Bytes
    held: Bytes


def new_streams(max_flows: int, pause: int) -> Streams:
    """Bytes that wait are tried after a silence of `pause` microseconds, unless that is 0."""
    return Streams(
        states=np.zeros(2 * max_flows, STREAM),
        extents=np.zeros(2 * max_flows, EXTENT),
        origins=np.zeros(2 * max_flows, EVENT),
        owners=np.zeros(RING_SIZE // PAGE, np.int64),
        head=np.array([(0, 0, pause)], record_type(at="i8", evicted="i8", pause="i8")),
        content=np.zeros(RING_SIZE, np.uint8),
        held=np.zeros(RING_SIZE, np.uint8),
    )


@inline
def window_of(streams: Streams, number: int) -> Windows:
    """The stream's window, as number 0."""
    at, width = streams.states[number].at, np.int64(streams.states[number].width)
    return Windows(width, streams.extents[number:], streams.content[at : at + width], streams.held[at : at + width])  # type: ignore[arg-type]
