"""The flow table: gives flows their slots, reports them, and ends them by time or for room."""

from typing import NamedTuple

import numpy as np

from oddwire.packets import index as lookup
from oddwire.packets import queues
from oddwire.packets.compiler import inline, kernel, routine
from oddwire.packets.connection import comes_from_responder
from oddwire.packets.index import Index, new_index
from oddwire.packets.layout import FLOW, NO_TIME, SECOND, SIDE
from oddwire.packets.memory import Record, Records, aligned_zeros, clear, prefetch, record_type
from oddwire.packets.payloads import copy_row, new_payloads
from oddwire.packets.queues import END, FREE, FRESH, FRESH_TIME, OPEN, Queues, new_queues
from oddwire.packets.windows import Windows
from oddwire.records.settings import FlowSettings

QUEUE_LAG = SECOND  # a busy flow goes to the back of its queue at most this often
SWEEP_AHEAD = 8

STATUS = record_type(
    clock="i8",
    last_packet_time="i8",
    packets_since_sweep="i8",
    swept_step="i8",
    slots_used="i8",
    slots_drained="i8",
    flows_opened="i8",
    evicted="i8",
    records="i8",  # waiting in the outbox
    active_timeout="i8",
    interim="?",
)


class Store(NamedTuple):
    flows: Records
    sides: Records  # two for each flow
    payloads: Windows


class Table(NamedTuple):
    status: Records
    directory: Index
    order: Queues
    live: Store
    outbox: Store  # here side 0 is the originator


def new_store(flows: int, payload_bytes: int) -> Store:
    return Store(aligned_zeros((flows,), FLOW), aligned_zeros((flows, 2), SIDE), new_payloads(flows, payload_bytes))


def new_table(settings: FlowSettings, outbox_size: int, payload_bytes: int, interim: bool) -> Table:
    status = np.zeros(1, STATUS)
    status["clock"] = status["last_packet_time"] = NO_TIME
    status["active_timeout"] = int(settings.active_timeout * SECOND)
    status["interim"] = interim
    return Table(
        status,
        new_index(settings.max_flows),
        new_queues(settings),
        new_store(settings.max_flows, payload_bytes),
        new_store(outbox_size, payload_bytes),
    )


def open_flows(table: Table, now: int) -> Store:
    """Copy the flows as `drain` would report them, but for attempts and connections too young to judge."""
    status, live = table.status[0], table.live
    queue = table.order.links["queue"][: status["slots_used"]]
    age = now - live.flows["start"][: len(queue)]
    young = ((queue == FRESH) & (age <= FRESH_TIME)) | ((queue == OPEN) & (age <= status["active_timeout"]))
    slots = np.flatnonzero((queue != FREE) & ~young)
    flows = live.flows.take(slots)
    flows["final"] = True
    sides = live.sides.reshape(-1).take(2 * slots[:, None] + (flows["originator"][:, None] ^ np.arange(2)))
    return Store(flows, sides, new_payloads(0, 0))


@inline
def room(table: Table) -> int:
    return int(len(table.outbox.flows) - table.status[0].records)


@inline
def report(table: Table, slot: int, final: bool) -> None:
    live, outbox, row = table.live, table.outbox, table.status[0].records
    flow = live.flows[slot]
    flow.final = final
    outbox.flows[row] = flow
    for role in range(2):
        outbox.sides[row, role] = live.sides[slot, role ^ flow.originator]
        if len(live.payloads.extents):
            copy_row(outbox.payloads, 2 * row + role, live.payloads, 2 * slot + (role ^ flow.originator))
    flow.revision += 1
    table.status[0].records += 1


@inline
def end_flow(table: Table, slot: int) -> None:
    report(table, slot, True)
    lookup.remove(table.directory, table.live.flows[slot].hash, slot)
    queues.move(table.order, slot, FREE, 0)


@inline
def is_full(table: Table) -> bool:
    return bool(table.status[0].slots_used == len(table.live.flows) and table.order.queues[FREE].size == 0)


@inline
def open_flow(table: Table, packet: Record) -> int:
    """Give the packet's flow a slot. The table must not be full."""
    status, live = table.status[0], table.live
    slot = table.order.queues[FREE].tail  # freed last, so likeliest to be in the cache
    if slot == END:
        slot = status.slots_used
        status.slots_used += 1
    else:
        queues.unlink(table.order, slot)
    queues.append(table.order, slot, FRESH, packet.time)
    lookup.insert(table.directory, packet.hash, slot)

    following = table.order.queues[FREE].tail if table.order.queues[FREE].size else status.slots_used
    prefetch(live.flows, following)
    prefetch(live.sides, following)

    flow, sender, receiver = live.flows[slot], live.sides[slot, 0], live.sides[slot, 1]
    clear(flow)
    clear(sender)
    clear(receiver)
    if len(live.payloads.extents):
        clear(live.payloads.extents[2 * slot])
        clear(live.payloads.extents[2 * slot + 1])
    flow.id = status.flows_opened
    status.flows_opened += 1
    flow.start = flow.end = flow.reported = packet.time
    flow.hash, flow.kind = packet.hash, lookup.kind_of(packet)
    flow.proto, flow.version, flow.one_way = (packet.proto, packet.version, packet.one_way)
    flow.originator = comes_from_responder(packet)
    sender.high, sender.low, sender.port = (packet.src_high, packet.src_low, packet.src_port)
    receiver.high, receiver.low, receiver.port = (packet.dst_high, packet.dst_low, packet.dst_port)
    return int(slot)


@inline
def _fetch_next(table: Table, first: int) -> None:
    """Wait for the next flows' memory all at once, and then for their places in the index."""
    for stage in range(2):
        slot, count = first, 0
        while slot != END and count < SWEEP_AHEAD:
            if stage == 0:
                prefetch(table.live.flows, slot)
                prefetch(table.live.sides, slot)
            else:
                prefetch(table.directory.entries, lookup.home(table.directory, table.live.flows[slot].hash))
            slot, count = table.order.links[slot].next, count + 1


@kernel
def sweep(table: Table) -> bool:
    """End the flows that have timed out. False if the outbox filled up first."""
    return sweep_queues(table, np.int64(FREE), table.status[0].clock)


@kernel
def report_attempts(table: Table, now: int) -> bool:
    """Report those that have waited long enough, and end no flow. False if the outbox filled up first."""
    return sweep_queues(table, np.int64(FRESH + 1), now)


@routine
def sweep_queues(table: Table, count: np.int64, now: int) -> bool:
    status, order = table.status[0], table.order
    for number in range(count):
        queue = order.queues[number]
        limit = FRESH_TIME if number == FRESH else queue.timeout + QUEUE_LAG
        # Time may step back, too: captures get joined, and clocks get set.
        while queue.head != END and abs(now - order.links[queue.head].time) > limit:
            if room(table) == 0:
                return False
            slot = queue.head
            if number != FRESH:
                if status.records % SWEEP_AHEAD == 0:
                    _fetch_next(table, slot)
                end_flow(table, slot)
                continue
            if status.interim:
                report(table, slot, False)
            queues.move(order, slot, table.live.flows[slot].queue, table.live.flows[slot].end)
    return True


@kernel
def drain(table: Table) -> bool:
    """Report every flow as final, which leaves the table spent. False if the outbox filled up first."""
    status = table.status[0]
    while status.slots_drained < status.slots_used:
        if room(table) == 0:
            return False
        if table.order.links[status.slots_drained].queue != FREE:
            report(table, status.slots_drained, True)
        status.slots_drained += 1
    return True
