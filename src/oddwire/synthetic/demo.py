"""The demo capture: three hours of a small office, with a case for each detector and its look-alikes."""

from oddwire.records.protocols import ACK, COMMON_SERVER_PORTS, RST, SYN
from oddwire.synthetic.traffic import Traffic

LENGTH = 3 * 3600
GATEWAY, FILE_SERVER, WEB_SERVER, MONITOR = ("10.8.0.1", "10.8.0.10", "10.8.0.11", "10.8.0.12")
DESKS = [f"10.8.0.{number}" for number in range(50, 74)]
SITES = [f"198.51.100.{number}" for number in range(3, 250, 7)]
INTRUDER, PATIENT_INTRUDER, PRINT_SERVER = "10.8.0.66", "fd00:8::57", "fd00:8::20"
OPEN, CLOSED = SYN | ACK, RST | ACK


def demo_capture() -> bytes:
    traffic = Traffic(seed=1)
    for story in (_office_work, _monitoring, _file_sharing, _internet_probing, _sweep_then_scan, _slow_scan):
        story(traffic)
    return traffic.pcap()


def _office_work(traffic: Traffic) -> None:
    for _ in range(400):
        time, desk = traffic.random.uniform(0, LENGTH), traffic.random.choice(DESKS)
        name = b"\x04site\x07example\x00\x00\x01\x00\x01"
        question, answer = (b"\x12\x34" + flags + b"\x00\x01" + bytes(6) + name for flags in (b"\x01\x00", b"\x81\x80"))
        traffic.resolve(time, desk, GATEWAY, answered=True)
        traffic.ask(time + 0.01, desk, GATEWAY, 53, question, answer)
        server, port = traffic.random.choice([(FILE_SERVER, 445), *[(traffic.random.choice(SITES), 443)] * 4])
        sent, received = (traffic.random.randbytes(traffic.random.randrange(100, most)) for most in (600, 4000))
        traffic.connect(time + 0.02, desk, server, port, sent, received)


def _monitoring(traffic: Traffic) -> None:
    for time in range(0, LENGTH, 600):
        for desk in DESKS:
            traffic.ping(time, MONITOR, desk, answered=True)


def _file_sharing(traffic: Traffic) -> None:
    for number in range(1, 250, 2):
        port = traffic.random.choice([6881, *traffic.random.sample(range(10000, 60000), 3)])
        answer = traffic.random.choice([b"peers", None, None])
        traffic.ask(7000 + number, DESKS[3], f"192.0.2.{number}", port, answer=answer)


def _internet_probing(traffic: Traffic) -> None:
    for _ in range(150):
        stranger, port = (
            f"203.0.113.{traffic.random.randrange(1, 255)}",
            traffic.random.choice([22, 23, 445, 3389, 8080]),
        )
        traffic.knock(traffic.random.uniform(0, LENGTH), stranger, WEB_SERVER, port, None)


def _sweep_then_scan(traffic: Traffic) -> None:
    alive = {GATEWAY, FILE_SERVER, WEB_SERVER, MONITOR, *DESKS}
    for number in range(1, 255):
        if (address := f"10.8.0.{number}") != INTRUDER:
            traffic.resolve(4320 + number * 0.01, INTRUDER, address, address in alive)
    for port in range(1, 1025):
        traffic.knock(4380 + port * 0.004, INTRUDER, FILE_SERVER, port, OPEN if port in (22, 139, 445) else CLOSED)


def _slow_scan(traffic: Traffic) -> None:
    for turn, port in enumerate(COMMON_SERVER_PORTS[13:48]):
        traffic.knock(300 + turn * 290, PATIENT_INTRUDER, PRINT_SERVER, port, OPEN if port == 9100 else CLOSED)
