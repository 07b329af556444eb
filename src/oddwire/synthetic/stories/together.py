"""A botnet and a shared scan, and hosts that move together for harmless reasons."""

from collections.abc import Iterable, Sequence

from oddwire.records.protocols import ACK, RST
from oddwire.synthetic.traffic import Traffic

MOMENTS = (310, 1490, 1930, 3850, 4420, 6710, 7560, 10_390)
SCANNED = "10.8.34.200"


def hosts(net: int, count: int = 8) -> list[str]:
    return [f"10.8.{net}.{number}" for number in range(1, count + 1)]


def call_together(traffic: Traffic, callers: Sequence[str], server: str, moments: Iterable[float] = MOMENTS) -> None:
    for moment in moments:
        for host in callers:
            answer = traffic.random.randbytes(traffic.random.randrange(50, 900))
            traffic.connect(moment + traffic.random.uniform(0, 5), host, server, 443, response=answer)


def botnet(traffic: Traffic) -> None:
    call_together(traffic, hosts(30), "203.0.113.230")


def shared_scan(
    traffic: Traffic, sources: Sequence[str] = tuple(hosts(34, 25)), ports: int = 100, target: str = SCANNED
) -> None:
    for port in range(1, ports + 1):
        traffic.knock(traffic.random.uniform(2410, 2450), sources[port % len(sources)], target, port, RST | ACK)


def cron_jobs(traffic: Traffic) -> None:
    call_together(traffic, hosts(31, 6), "203.0.113.231", (0, 900, 3600, 5400, 6300, 9000, 10_800))


def meeting(traffic: Traffic) -> None:
    call_together(traffic, hosts(32, 6), "203.0.113.232", (moment / 3 for moment in MOMENTS))


def dead_server(traffic: Traffic) -> None:
    for host in hosts(33, 20):
        for port in (135, 139, 445):
            traffic.knock(traffic.random.uniform(5000, 5030), host, "10.8.33.200", port, None)


ATTACKS = (botnet, shared_scan)
LOOK_ALIKES = (cron_jobs, meeting, dead_server)
