"""Scans and sweeps, and what looks like them."""

from oddwire.records.protocols import ACK, COMMON_SERVER_PORTS, RST, SYN
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories.office import DESKS, FILE_SERVER, GATEWAY, LENGTH, MONITOR, WEB_SERVER
from oddwire.synthetic.traffic import Traffic

INTRUDER, PATIENT_INTRUDER, PRINT_SERVER = "10.8.0.66", "fd00:8::57", "fd00:8::20"
OPEN, CLOSED = SYN | ACK, RST | ACK


def monitoring(traffic: Traffic) -> None:
    for time in range(0, LENGTH, 600):
        for desk in DESKS:
            traffic.ping(time, MONITOR, desk, answered=True)


def file_sharing(traffic: Traffic) -> None:
    for number in range(1, 250, 2):
        port = traffic.random.choice([6881, *traffic.random.sample(range(10000, 60000), 3)])
        answer = traffic.random.choice([b"peers", None, None])
        traffic.ask(7000 + number, DESKS[3], f"192.0.2.{number}", port, answer=answer)


def internet_probing(traffic: Traffic) -> None:
    for _ in range(150):
        stranger, port = (
            f"203.0.113.{traffic.random.randrange(1, 255)}",
            traffic.random.choice([22, 23, 445, 3389, 8080]),
        )
        traffic.knock(traffic.random.uniform(0, LENGTH), stranger, WEB_SERVER, port, None)


def sweep(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    alive = {GATEWAY, FILE_SERVER, WEB_SERVER, MONITOR, *DESKS}
    for number, time in enumerate(paced(traffic, 4320.01, 254, 0.01 * slower, jitter), 1):
        if (address := f"10.8.0.{number}") != INTRUDER:
            traffic.resolve(time, INTRUDER, address, address in alive)


def scan(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for port, time in enumerate(paced(traffic, 4380.004, 1024, 0.004 * slower, jitter), 1):
        traffic.knock(time, INTRUDER, FILE_SERVER, port, OPEN if port in (22, 139, 445) else CLOSED)


def slow_scan(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time, port in zip(paced(traffic, 300, 35, 290 * slower, jitter), COMMON_SERVER_PORTS[13:48], strict=True):
        traffic.knock(time, PATIENT_INTRUDER, PRINT_SERVER, port, OPEN if port == 9100 else CLOSED)


ATTACKS = (sweep, scan, slow_scan)
LOOK_ALIKES = (monitoring, file_sharing, internet_probing)
