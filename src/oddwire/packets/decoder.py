"""Walks each frame's headers down to the innermost packet."""

from oddwire.packets import links, network, transport, tunnels
from oddwire.packets.compiler import inline, kernel
from oddwire.packets.fragments import LONGEST_DATAGRAM, MOST_PIECES, NONE, Fragments, due, hold, rebuild, release
from oddwire.packets.layers import ARP_MESSAGE, BAD_IP, DONE, FRAGMENT, IPV4, IPV6, RAW_IP, TRANSPORT
from oddwire.packets.layout import Skip
from oddwire.packets.memory import Bytes, Record, Records, clear

MOST_LAYERS = 64  # each tag, label and header is one


@kernel
def decode(
    data: Bytes,
    frames: Records,
    finishing: bool,
    fragments: Fragments,
    arena: Bytes,
    packets: Records,
    skipped: Records,
) -> tuple[int, int, bool]:
    """Return the frames read, the packets made, and whether room ran out before the work did."""
    read = made = arena_at = 0
    while made + MOST_PIECES < len(packets) and arena_at + LONGEST_DATAGRAM <= len(arena):
        packet = packets[made]
        clear(packet)
        place = fragments.ring[0].complete
        if read < len(frames):
            place = due(fragments, frames[read].time, False)
        elif finishing:
            place = due(fragments, 0, True)

        if place != NONE:
            rebuild(fragments, place, arena, arena_at, packet)
            source, arena_at = arena, packet.captured_end
            frame_count, pieces = (fragments.datagrams[place].frames, fragments.datagrams[place].piece_count)
            layer = TRANSPORT if packet.captured_end > packet.at else -Skip.FRAGMENT_WITHOUT_HEADER.value
            release(fragments, place)
        elif read < len(frames):
            source, frame_count, pieces = data, 1, 1
            layer = _open_frame(data, frames[read], packet)
            read += 1
        else:
            return read, made, False

        layer, tunnelled = _walk(source, packets, made, layer)
        if layer == FRAGMENT:
            if not hold(fragments, source, packet, frame_count):
                skipped[-BAD_IP] += frame_count
        elif layer != DONE:
            skipped[-layer] += frame_count
        else:
            for piece in range(1, 1 if tunnelled else pieces):
                packets[made + piece] = packet
                _as_later_fragment(packets[made + piece], fragments.pieces[place, piece])
            made += 1 if tunnelled else pieces
    return read, made, True


@inline
def _open_frame(data: Bytes, frame: Record, packet: Record) -> int:
    packet.time = frame.time
    packet.at, packet.captured_end, packet.end = (frame.at, frame.at + frame.captured, frame.at + frame.length)
    return links.first_layer(data, packet, frame.link_type)


@inline
def _walk(data: Bytes, packets: Records, number: int, layer: int) -> tuple[int, bool]:
    """Return DONE, FRAGMENT or the reason to skip, and whether the packet came out of a tunnel.

    A tunnel whose inside cannot be read counts as a flow itself, so nothing hides behind a tunnel's port.
    """
    packet, outer, depth = packets[number], packets[number + 1], 0
    for _ in range(MOST_LAYERS):
        if layer in (IPV4, IPV6, RAW_IP):
            layer = network.ip(data, packet)
        elif layer == TRANSPORT and network.is_extension(packet):
            layer = network.extension(data, packet)
        elif layer == TRANSPORT:
            layer = transport.header(data, packet)
            if layer == DONE and tunnels.may_carry(data, packet):
                packets[number + 1] = packet
                depth += 1
                layer = tunnels.inner_layer(data, packet)
                packet.src_port = packet.dst_port = 0
        elif layer == ARP_MESSAGE:
            layer = network.arp(data, packet)
        elif layer >= 0:
            layer = links.next_layer(data, packet, layer)
        if layer in (DONE, FRAGMENT):
            return layer, depth > 0
        if layer < 0:
            break
    if depth > 0:
        packets[number] = outer
        return DONE, depth > 1
    return layer if layer < 0 else -Skip.TOO_MANY_LAYERS.value, False


@inline
def _as_later_fragment(packet: Record, piece: Record) -> None:
    packet.time, packet.ip_bytes = piece.time, piece.ip_bytes
    packet.later_fragment, packet.flags, packet.at = True, 0, packet.end
