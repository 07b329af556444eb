"""Where each packet stands in its flow, for a later stage that looks at packets one by one."""

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.connection import is_stateful, stream_position
from oddwire.packets.memory import Record, Records, record_type
from oddwire.records.protocols import SYN

PLACE = record_type(
    flow="i8",  # the flow's id plus one, or 0 if the packet reached none
    slot="i4",
    position="u4",  # in its sender's stream
    acknowledged="u4",  # in the receiver's
    service="u1",
    side="u1",
    to_server="?",
    established="?",
    first="?",  # of its sender
)
NO_PLACES = np.zeros(0, PLACE)


@inline
def note_place(place: Record, slot: int, flow: Record, sides: Records, side: int, packet: Record) -> None:
    sender, receiver = sides[slot, side], sides[slot, 1 - side]
    place.flow, place.slot, place.service, place.side = flow.id + 1, slot, flow.service, side
    place.position, place.acknowledged = stream_position(packet, sender), packet.ack - receiver.base_seq
    place.to_server, place.first = side == flow.originator, sender.packets == 1
    place.established = receiver.packets > 0
    if is_stateful(packet.proto):  # data shows a connection whose handshake the capture lacks
        opened = sender.accepted | receiver.accepted | (sender.payload_bytes + receiver.payload_bytes > 0)
        place.established = opened & (packet.flags & SYN == 0)
