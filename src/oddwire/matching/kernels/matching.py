"""Tries rules on events, with no regard yet for flowbits and thresholds.

The home networks may be known only when all is read. So a match holds in some of four worlds, in which the client,
the server, both or neither is at home: bit 2 × client + server.
"""

from typing import NamedTuple

import numpy as np

from oddwire.matching.kernels.layout import Events, Kind
from oddwire.matching.kernels.steps import UNBOUNDED, Steps, holds
from oddwire.packets.compiler import inline, kernel, routine
from oddwire.packets.memory import Bytes, Record, Records, copy_bytes, record_type

ANY = 0  # the number of the set that holds everything
SIGN = -(1 << 63)
MARK = np.frombuffer(b"\x8f\xd3\x9a\xe7\xb5\xc1", np.uint8)  # goes before each span, so that patterns can be anchored

RULE = record_type(
    count="i8",
    period="i8",
    first_step="i4",
    steps="i4",
    first_bit="i4",
    bits="i4",
    sources=("i4", (2,)),  # the set if the address is not at home, and if it is
    targets=("i4", (2,)),
    source_ports="i4",
    target_ports="i4",
    protocols="i4",
    service="u1",
    states="u1",  # bit 1 for established, and bit 0 for not
    limit="u1",
    track="u1",
    both_ways="?",
    anchored="?",  # counts from the payload's start
    on_segments="?",
    only_forward="?",  # no step moves the cursor back
    passes="?",
    silent="?",
)
MATCH = record_type(order="i8", event="i4", rule="i4", worlds="u1")


class Program(NamedTuple):
    rules: Records
    starts: Records  # of each set's bounds
    bounds: Records  # where a set's ranges start and stop, in turn, as two halves that compare signed
    steps: Steps


@kernel
def line_up(events: Events, spans: Records, scratch: Bytes, ends: Records) -> int:
    """Copy the first of these spans end to end, and return how many fitted."""
    at = 0
    for number in range(len(spans)):
        span = events.spans[spans[number]]
        if at + len(MARK) + span.end - span.start > len(scratch):
            return number
        for byte in MARK:
            scratch[at] = byte
            at += 1
        copy_bytes(scratch, at, events.content, span.start, span.end - span.start)
        at += span.end - span.start
        ends[number] = at
    return len(spans)


@kernel
def match(program: Program, events: Events, groups: Records, starts: Records, members: Records, out: Records) -> int:
    """Try a group of rules on an event, for each such pair. Return the matches, though `out` may hold fewer."""
    count = 0
    for pair in groups:
        number, group = pair >> 32, pair & 0xFFFF_FFFF
        event = events.events[number]
        for member in range(starts[group], starts[group + 1]):
            rule = program.rules[members[member]]
            if (rule.service and rule.service != event.service) or not rule.states >> event.established & 1:
                continue
            worlds = _worlds(program, rule, event, False)
            worlds |= _worlds(program, rule, event, True) if rule.both_ways else 0
            if worlds and _steps_hold(program.steps, rule, events, event):
                if count < len(out):
                    found = out[count]
                    found.event, found.rule, found.worlds = number, members[member], worlds
                    found.order = int(event.moment) << 32 | members[member]
                count += 1
    return count


@inline
def _steps_hold(steps: Steps, rule: Record, events: Events, event: Record) -> bool:
    """In a stream, count no match twice: neither one in the old bytes, nor one that a segment had alone."""
    if event.kind != Kind.STREAM.value:
        return holds(steps, rule, events, event, 0, UNBOUNDED)
    old, first_end = int(event.old), event.old + event.first_segment
    if holds(steps, rule, events, event, old, UNBOUNDED):
        return not (rule.on_segments and first_end > old and holds(steps, rule, events, event, old, first_end))
    if rule.anchored or not old:
        return False
    return holds(steps, rule, events, event, 0, UNBOUNDED) and not holds(steps, rule, events, event, 0, old)


@inline
def _worlds(program: Program, rule: Record, event: Record, backwards: bool) -> int:
    sender, receiver = (event.src_high, event.src_low), (event.dst_high, event.dst_low)
    source, target = (receiver, sender) if backwards else (sender, receiver)
    source_port, target_port = (event.dst_port, event.src_port) if backwards else (event.src_port, event.dst_port)
    if not (
        _is_in(program, rule.target_ports, 0, target_port)
        and _is_in(program, rule.source_ports, 0, source_port)
        and _is_in(program, rule.protocols, 0, event.summary & 0xFF)
    ):
        return 0
    sources = targets = 0
    for home in range(2):
        sources |= _is_in(program, rule.sources[home], source[0], source[1]) << home
        targets |= _is_in(program, rule.targets[home], target[0], target[1]) << home
    clients, servers = (sources, targets) if event.to_server != backwards else (targets, sources)
    return (servers if clients & 1 else 0) | (servers << 2 if clients & 2 else 0)


@inline
def _is_in(program: Program, group: int, high: int, low: int) -> bool:
    return (
        group == ANY
        or _bounds_below(program.bounds, program.starts[group], program.starts[group + 1], high ^ SIGN, low ^ SIGN) & 1
        == 1
    )


@routine
def _bounds_below(bounds: Records, start: int, stop: int, high: int, low: int) -> int:
    first = start
    while first < stop:
        middle = (first + stop) >> 1
        if bounds[middle, 0] < high or (bounds[middle, 0] == high and bounds[middle, 1] <= low):
            first = middle + 1
        else:
            stop = middle
    return first - start
