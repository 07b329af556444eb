"""Adds packets to their flows."""

import numpy as np

from oddwire.packets import connection, payloads, queues
from oddwire.packets import index as lookup
from oddwire.packets.application.messages import has_room
from oddwire.packets.application.names import Names, bucket_of, digest, recall
from oddwire.packets.application.streams import Streams, listen
from oddwire.packets.compiler import inline, kernel
from oddwire.packets.gaps import Gaps, note_gap
from oddwire.packets.index import NOT_FOUND
from oddwire.packets.layout import FIRST_SIZES, NO_TIME, SECOND, Skip
from oddwire.packets.memory import Bytes, Record, Records, prefetch
from oddwire.packets.places import note_place
from oddwire.packets.queues import ANSWERED, FREE, FRESH, OPEN, STALLED, UNANSWERED
from oddwire.packets.table import QUEUE_LAG, Table, end_flow, is_full, open_flow, report, room, sweep_queues
from oddwire.records.protocols import UDP

# Counted in packets, so that results do not depend on how the input was cut into chunks.
SWEEP_INTERVAL = 4096
# With interim records, sweeps go by the packets' time, so that reading them again gives the same revisions.
SWEEP_STEP = SECOND // 4
LOOK_AHEAD = 8
RECORDS_PER_PACKET = 2  # the flow that it displaces, and an interim record of its own
ONE_WAY_CONNECTION = 8  # more segments than any attempt has, so the capture misses the other direction


@kernel
def track(
    table: Table,
    streams: Streams,
    gaps: Gaps,
    packets: Records,
    data: Bytes,
    arena: Bytes,
    skipped: Records,
    places: Records,
) -> int:
    """Return how many packets were taken before a sweep fell due or the outbox filled up."""
    status, live, parsers = table.status[0], table.live, streams.parsers
    count = min(len(packets), SWEEP_INTERVAL - status.packets_since_sweep)
    for number in range(count):
        packets[number].hash = lookup.hash_of(table.directory, packets[number])
    for number in range(count):
        if status.interim and status.clock // SWEEP_STEP != status.swept_step:
            if not sweep_queues(table, np.int64(FREE), status.clock):
                return number
            status.swept_step = status.clock // SWEEP_STEP
        if room(table) < RECORDS_PER_PACKET or not (has_room(parsers.texts) and has_room(parsers.hellos)):
            return number
        if number + 2 * LOOK_AHEAD < count:
            _fetch_ahead(table, parsers.names, packets[number + LOOK_AHEAD], packets[number + 2 * LOOK_AHEAD], data)
        packet = packets[number]
        _advance_clock(status, packet.time)
        slot, side = _flow_of(table, packet)
        if slot == NOT_FOUND:
            skipped[Skip.REPLY_TO_EVICTED_FLOW.value] += 1
            continue
        _update(table, slot, side, packet)
        flow, source = live.flows[slot], arena if packet.rebuilt else data
        if flow.size_count == 1:
            client, server = live.sides[slot, flow.originator], live.sides[slot, 1 - flow.originator]
            flow.name = recall(parsers.names, digest(client.high, client.low), digest(server.high, server.low))
        listen(streams, slot, flow, live.sides, side, packet, source)
        note_gap(gaps, slot, flow, live.sides, side, packet)
        if len(places):
            note_place(places[number], slot, flow, live.sides, side, packet)
        if len(live.payloads.extents):
            payloads.keep(live.payloads, 2 * slot + side, source, packet, live.sides[slot, side])
        if status.interim:
            is_due = abs(packet.time - flow.reported) >= status.active_timeout
            if is_due or (flow.revision == 0 and _is_settled_probe(flow, live.sides[slot, 0], live.sides[slot, 1])):
                flow.reported = packet.time
                report(table, slot, False)
    return int(count)


@inline
def _is_settled_probe(flow: Record, first: Record, second: Record) -> bool:
    """Whether it was refused, dropped before any data, or answered like an echo."""
    if flow.queue == STALLED:
        return bool(second.packets > 0 and first.payload_bytes + second.payload_bytes == 0)
    return bool(flow.queue == ANSWERED and flow.proto != UDP)


@inline
def _fetch_ahead(table: Table, names: Names, soon: Record, later: Record, data: Bytes) -> None:
    prefetch(table.directory.entries, lookup.home(table.directory, later.hash))
    slot = lookup.likely_slot(table.directory, soon.hash)
    if slot == NOT_FOUND:
        prefetch(names.entries, bucket_of(digest(soon.dst_high, soon.dst_low)))
    else:
        prefetch(table.live.flows, slot)
        prefetch(table.live.sides, slot)
        prefetch(table.order.links, slot)
    prefetch(data, soon.at)


@inline
def _advance_clock(status: Record, time: int) -> None:
    """Follow the median of the clock and the last two packets, so that one wild timestamp ends no flows."""
    earlier, later = (min(time, status.last_packet_time), max(time, status.last_packet_time))
    status.clock = min(max(status.clock, earlier), later)
    status.last_packet_time = time
    status.packets_since_sweep += 1


@inline
def _flow_of(table: Table, packet: Record) -> tuple[int, int]:
    live = table.live
    slot, side = lookup.find(table.directory, live.flows, live.sides, packet, packet.hash)
    if slot != NOT_FOUND:
        flow = live.flows[slot]
        if flow.start == NO_TIME:
            flow.start = flow.end = flow.reported = packet.time
        idle = abs(packet.time - flow.end) > table.order.queues[flow.queue].timeout
        if not idle and not connection.reuses_ports(packet, live.sides[slot, side], live.sides[slot, 1 - side]):
            return slot, side
    elif table.status[0].evicted and connection.is_reply(packet) and lookup.was_evicted(table.directory, packet.hash):
        return NOT_FOUND, 0  # its probe is already reported, and must not count twice
    elif is_full(table):
        slot = queues.victim(table.order)
        lookup.remember_evicted(table.directory, live.flows[slot].hash)
        table.status[0].evicted += 1
    if slot != NOT_FOUND:
        end_flow(table, slot)
    return open_flow(table, packet), 0


@inline
def _update(table: Table, slot: int, side: int, packet: Record) -> None:
    flow, sender, receiver = (table.live.flows[slot], table.live.sides[slot, side], table.live.sides[slot, 1 - side])
    flow.start, flow.end = min(flow.start, packet.time), max(flow.end, packet.time)
    if flow.size_count < FIRST_SIZES:
        flow.first_sizes[flow.size_count] = -packet.ip_bytes if side else packet.ip_bytes
        flow.size_count += 1
    _measure(sender, packet)
    if connection.is_stateful(packet.proto) and not packet.later_fragment:
        if connection.opens(packet) and flow.revision == 0 and (receiver.accepted or not receiver.syn):
            flow.originator = side
        connection.follow(packet, sender, receiver)

    link = table.order.links[slot]
    flow.queue = _queue_for(packet.proto, sender, receiver)
    stays_fresh = link.queue == FRESH and receiver.packets == 0
    if not stays_fresh and (flow.queue != link.queue or abs(flow.end - link.time) > QUEUE_LAG):
        queues.move(table.order, slot, flow.queue, flow.end)


@inline
def _queue_for(proto: int, sender: Record, receiver: Record) -> int:
    if not connection.is_stateful(proto):
        return ANSWERED if receiver.packets else UNANSWERED
    under_way = receiver.packets > 0 or sender.payload_bytes > 0 or sender.packets > ONE_WAY_CONNECTION
    return OPEN if under_way and not connection.is_closed(sender, receiver) else STALLED


@inline
def _measure(sender: Record, packet: Record) -> None:
    size = packet.ip_bytes
    if sender.packets == 0:
        sender.size_min, sender.last = size, packet.time
    else:
        gap = 0.0 if sender.last == NO_TIME else float(max(packet.time - sender.last, 0))
        sender.gap_min = gap if sender.packets == 1 else min(sender.gap_min, gap)
        sender.gap_max = max(sender.gap_max, gap)
        sender.gap_sum += gap
        sender.gap_squares += gap * gap
        sender.last = max(sender.last, packet.time)
    sender.packets += 1
    sender.bytes += size
    sender.payload_bytes += packet.end - packet.at
    sender.size_min, sender.size_max = (min(sender.size_min, size), max(sender.size_max, size))
    sender.size_squares += float(size) * size
