"""ARP and neighbour-cache poisoning, and the honest ways in which an address changes its MAC."""

from ipaddress import ip_address

from oddwire.records.protocols import ICMPV6
from oddwire.synthetic import frames
from oddwire.synthetic.frames import mac_of
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.traffic import HOP, START, Traffic

ROUTER, VICTIM, POISONER, PEER = "10.8.12.1", "10.8.12.20", "10.8.12.66", "10.8.12.21"
ROUTER6, VICTIM6, POISONER6 = "fe80::c:1", "fe80::c:20", "fe80::c:66"
SOLICITED_AND_OVERRIDE = 0x60


def claim(traffic: Traffic, time: float, mac: bytes, address: str, told: str, reply: bool = True) -> None:
    traffic.records.append((START + time, frames.arp(address, told, reply=reply, mac=mac)))


def answer(traffic: Traffic, time: float, mac: bytes, address: str, asker: str) -> None:
    traffic.resolve(time, asker, address, answered=False)
    claim(traffic, time + HOP, mac, address, asker)


def poisoning(traffic: Traffic, slower: float = 1, jitter: float = 0.0, both_ways: bool = True) -> None:
    times = paced(traffic, 2000, 60, 2 * slower, jitter)
    for second in range(1900, int(times[-1]), max(60, int(10 * slower))):
        traffic.resolve(second, ROUTER, VICTIM, answered=True)
    traffic.resolve(1999, POISONER, VICTIM, answered=True)
    for time in times:
        claim(traffic, time, mac_of(POISONER), ROUTER, VICTIM)
        if both_ways:
            claim(traffic, time, mac_of(POISONER), VICTIM, ROUTER)


def advertisement(mac: bytes, address: str, told: str) -> bytes:
    message = bytes([136, 0, 0, 0, SOLICITED_AND_OVERRIDE, 0, 0, 0]) + ip_address(address).packed + b"\2\1" + mac
    return frames.ip(address, told, ICMPV6, message)


def neighbour_poisoning(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    times = paced(traffic, 5000, 60, slower, jitter)
    for second in range(4900, int(times[-1]), max(120, int(10 * slower))):
        traffic.send(second, advertisement(mac_of(ROUTER6), ROUTER6, "fe80::c:21"))
    for time in times:
        traffic.send(time, advertisement(mac_of(POISONER6), ROUTER6, VICTIM6))


def reassignment(traffic: Traffic) -> None:
    for turn in range(8):
        mac = mac_of(f"10.8.12.{100 + turn % 2}")
        for second in (0, 2, 4):
            claim(traffic, 900 * turn + second, mac, "10.8.12.99", "10.8.12.99", reply=False)
        claim(traffic, 900 * turn + 70, mac, "10.8.12.99", ROUTER, reply=False)


def failover(traffic: Traffic) -> None:
    """Two routers, each with an address of its own, hand a third one back and forth."""
    for turn in range(10):
        router = f"10.8.12.{2 + turn % 2}"
        traffic.resolve(600 * turn, router, PEER, answered=True)
        for second in (0, 5) * 5:
            claim(traffic, 600 * turn + second, mac_of(router), "10.8.12.4", "10.8.12.4", reply=False)
        for second in range(30, 600, 120):
            answer(traffic, 600 * turn + second, mac_of(router), "10.8.12.4", PEER)


def proxying(traffic: Traffic) -> None:
    """A router answers for other hosts, one of which also answers for itself."""
    for time in range(0, 300, 10):
        for address in ("10.8.12.200", "10.8.12.201"):
            answer(traffic, time, mac_of(ROUTER), address, PEER)
        claim(traffic, time + 2 * HOP, mac_of("10.8.12.200"), "10.8.12.200", PEER)


def bonding(traffic: Traffic) -> None:
    """Linux's balance-alb keeps telling each peer which link to use."""
    server, links = "10.8.12.30", {PEER: mac_of("10.8.12.30"), VICTIM: mac_of("10.8.12.31")}
    traffic.resolve(0, server, ROUTER, answered=True)
    for peer, mac in links.items():
        answer(traffic, 1, mac, server, peer)
        for time in range(10, 300, 10):
            claim(traffic, time, mac, server, peer)


ATTACKS = (poisoning, neighbour_poisoning)
LOOK_ALIKES = (reassignment, failover, proxying, bonding)
