"""Reassembles TCP streams. Where segments overlap, the bytes that came first stay."""

from oddwire.matching.kernels import dns, http, tls
from oddwire.matching.kernels.layout import Buffer, Events, Kind, add, begin, latest
from oddwire.matching.kernels.ring import PAGE, RING_SIZE, WIDEST_WINDOW, Streams, window_of
from oddwire.packets import windows
from oddwire.packets.application.parsers import starts_hello
from oddwire.packets.application.services import DNS, HTTP, TLS
from oddwire.packets.compiler import inline, routine
from oddwire.packets.connection import SEQUENCE_MASK, distance
from oddwire.packets.layout import SECOND
from oddwire.packets.memory import Bytes, Record, Records, clear, copy_bytes

RUN = 8192  # one side's bytes are tried when so many wait, or when the other side speaks
OVERLAP = 1024  # so a match up to this long is found wherever the runs are cut
LATEST_SERVICE = 4096  # so long the first bytes wait for their service to be named
LARGEST_PIECE = 1 << 16
WIDEST_GAP = 1 << 15  # more is taken for lost, so that one small segment cannot claim a large window
STILL_IN_USE = 10 * SECOND


@routine
def restart(out: Events, streams: Streams, number: int, flow: int) -> None:
    """Give the state to a new flow, after trying what the old one left."""
    release(out, streams, number)
    clear(streams.states[number])
    streams.states[number].flow = flow


@routine
def take(out: Events, streams: Streams, number: int, position: int, data: Bytes, at: int, size: int) -> None:
    state, extent = streams.states[number], streams.extents[number]
    start = state.base + distance(state.base & SEQUENCE_MASK, position)
    if state.gap_start <= start < state.gap_end:  # it came after all, so a stray segment far ahead hides nothing
        release(out, streams, number)
        state.base = state.tried = state.parsed = state.scanned = state.gap_end = start
        state.phase, state.owed, state.reported = 0, 0, False
    if start + size <= state.base + extent.size:
        return
    if start + size - state.base > state.width:
        _make_room(out, streams, number, start, start + size)
    if start >= state.base + extent.size and state.protocol != TLS and starts_hello(data, at, at + size):
        _turn_to_tls(streams, number, start)
    waited = state.base + extent.size - state.tried
    windows.fill(window_of(streams, number), 0, start - state.base, data, at, size)
    if not waited:
        state.first_segment = size if start == state.tried else 0
    events = out.cursor[0].events
    _parse(out, streams, number, False)
    if out.cursor[0].events > events or state.encrypted or state.base + extent.size - state.tried >= RUN:
        flush(out, streams, number)


@inline
def _make_room(out: Events, streams: Streams, number: int, start: int, end: int) -> None:
    state = streams.states[number]
    gap = start - state.base - streams.extents[number].reach
    if gap > WIDEST_GAP or end - _first_needed(state) > WIDEST_WINDOW:
        give_up(out, streams, number, start)
    _slide(streams, number, _first_needed(state))
    if end - state.base > state.width:
        _widen(out, streams, number, end - state.base)


@inline
def _first_needed(state: Record) -> int:
    return int(max(min(state.tried - OVERLAP, state.parsed), state.base))


@inline
def _turn_to_tls(streams: Streams, number: int, start: int) -> None:
    """After STARTTLS or CONNECT too, but not within a body."""
    if streams.states[number].phase == http.AT_HEAD:
        other = number ^ 1
        for stream, place in ((number, start), (other, streams.states[other].base + streams.extents[other].size)):
            state = streams.states[stream]
            state.protocol, state.phase, state.parsed, state.scanned, state.owed = TLS, tls.IN_CLEAR, place, place, 0


@routine
def _parse(out: Events, streams: Streams, number: int, last: bool) -> None:
    state, origin = streams.states[number], streams.origins[number]
    data = streams.content[state.at : state.at + streams.extents[number].size]
    protocol, end = state.protocol if state.protocol else origin.service, state.base + len(data)
    if protocol == HTTP and out.wanted_kinds[Kind.HTTP.value]:
        http.read(out, origin, state, streams.states[number ^ 1], data, last)
    elif protocol == TLS:
        tls.read(out, origin, state, streams.states[number ^ 1], data)
    elif protocol == DNS:
        dns.read_stream(out, origin, state, data)
    elif protocol or end > LATEST_SERVICE:
        state.parsed = state.scanned = end


@routine
def flush(out: Events, streams: Streams, number: int) -> None:
    """Try the bytes that wait."""
    state = streams.states[number]
    data = streams.content[state.at : state.at + streams.extents[number].size]
    fresh = state.tried - state.base
    if fresh < len(data) and begin(out, streams.origins[number], Kind.STREAM.value):
        event = latest(out)
        event.old, event.first_segment = min(fresh, OVERLAP), state.first_segment
        add(out, Buffer.PAYLOAD.value, data, fresh - event.old, len(data))
    state.tried = state.base + len(data)


@inline
def _slide(streams: Streams, number: int, base: int) -> None:
    state = streams.states[number]
    if base > state.base:
        windows.slide(window_of(streams, number), 0, base - state.base)
        state.base = base


@routine
def conclude(out: Events, streams: Streams, number: int) -> None:
    """Nothing will follow the bytes in order, so try even an unfinished message."""
    _parse(out, streams, number, True)
    flush(out, streams, number)


@routine
def give_up(out: Events, streams: Streams, number: int, settled: int) -> None:
    """Stop waiting for whatever is missing before this place, and try what lies between the gaps."""
    state, extent = streams.states[number], streams.extents[number]
    while True:
        conclude(out, streams, number)
        if state.base + extent.size >= settled:
            return
        state.gap_start = state.base + extent.size
        state.gap_end = state.base + windows.after_gap(window_of(streams, number), 0, settled - state.base)
        _slide(streams, number, state.gap_end)
        _skip_to_base(streams, number)


@inline
def _skip_to_base(streams: Streams, number: int) -> None:
    """The parser starts afresh, unless it was passing over these bytes anyway."""
    state = streams.states[number]
    state.tried, state.first_segment, state.parsed = state.base, 0, max(state.parsed, state.base)
    if state.scanned < state.base:
        state.scanned, state.phase, state.owed, state.reported = state.base, 0, 0, False


@routine
def release(out: Events, streams: Streams, number: int) -> None:
    state, extent = streams.states[number], streams.extents[number]
    if state.width:
        give_up(out, streams, number, state.base + extent.reach)
        state.base, state.width = state.base + extent.size, 0
        clear(extent)
        _skip_to_base(streams, number)


@inline
def _widen(out: Events, streams: Streams, number: int, needed: int) -> None:
    """Cut a window from the ring, whose oldest windows make room."""
    state, head, width = streams.states[number], streams.head[0], PAGE
    while width < min(needed, WIDEST_WINDOW):
        width *= 2
    at = head.at if head.at + width <= RING_SIZE else 0
    for page in range(at // PAGE, (at + width) // PAGE):
        owner = streams.owners[page]
        other = streams.states[owner]
        if owner != number and other.width and other.at == page * PAGE:
            recent = abs(streams.origins[number].time - streams.origins[owner].time) < STILL_IN_USE
            head.evicted += recent and streams.extents[owner].reach > streams.extents[owner].size
            release(out, streams, owner)
    _move(streams.content, state.at, at, streams.extents[number].reach)
    if streams.extents[number].reach > streams.extents[number].size:
        _move(streams.held, state.at, at, streams.extents[number].reach)
    state.at, state.width, streams.owners[at // PAGE], head.at = at, width, number, at + width


@inline
def _move(ring: Records, source: int, target: int, size: int) -> None:
    copy_bytes(ring, target, ring, source, size)
