"""Keeps the flow table's slots in queues, least recently used first. Each queue has one timeout."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.layout import SECOND
from oddwire.packets.memory import Records, record_type
from oddwire.records.settings import FlowSettings

# A new flow is FRESH until it is answered or its time is up. The next two queues are for flows without
# connections. A connection is STALLED while it is unanswered, and again once it is closed.
FRESH, UNANSWERED, ANSWERED, STALLED, OPEN, FREE = range(6)
STALLED_TIME = 150 * SECOND  # retransmissions back off to two minutes
FRESH_TIME = 2 * SECOND  # how long an attempt may wait for its answer before it is reported
END = -1

LINK = record_type(previous="i4", next="i4", time="i8", queue="i8")
QUEUE = record_type(head="i8", tail="i8", size="i8", timeout="i8")


class Queues(NamedTuple):
    queues: Records
    links: Records  # one for each slot


def new_queues(settings: FlowSettings) -> Queues:
    queues = np.zeros(FREE + 1, QUEUE)
    queues["head"] = queues["tail"] = END
    queues["timeout"] = int(settings.idle_timeout * SECOND)
    queues["timeout"][OPEN] = int(settings.tcp_timeout * SECOND)
    queues["timeout"][STALLED] = min(STALLED_TIME, queues["timeout"][OPEN])
    return Queues(queues, np.zeros(settings.max_flows, LINK))


@inline
def append(order: Queues, slot: int, number: int, time: int) -> None:
    queue, link = order.queues[number], order.links[slot]
    link.previous, link.next, link.time, link.queue = queue.tail, END, time, number
    if queue.tail == END:
        queue.head = slot
    else:
        order.links[queue.tail].next = slot
    queue.tail = slot
    queue.size += 1


@inline
def unlink(order: Queues, slot: int) -> None:
    link = order.links[slot]
    queue = order.queues[link.queue]
    if link.previous == END:
        queue.head = link.next
    else:
        order.links[link.previous].next = link.next
    if link.next == END:
        queue.tail = link.previous
    else:
        order.links[link.next].previous = link.previous
    queue.size -= 1


@inline
def move(order: Queues, slot: int, number: int, time: int) -> None:
    unlink(order, slot)
    append(order, slot, number, time)


@inline
def victim(order: Queues) -> int:
    """Pick the stalest flow of the longest queue, so that a flood evicts its own kind."""
    longest = FRESH
    for number in range(FREE):
        if order.queues[number].size > order.queues[longest].size:
            longest = number
    return int(order.queues[longest].head)
