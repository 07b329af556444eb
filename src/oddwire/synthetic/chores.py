"""What the hosts of a made-up office do."""

from typing import Literal, NamedTuple

from oddwire.records.protocols import TCP, UDP

PLACES = 20_000  # outside


class Chore(NamedTuple):
    who: str
    peers: str
    when: Literal["work", "on", "always", "nightly", "weekly"]
    an_hour: float
    ports: tuple[int, ...]
    service: str | None
    sizes: tuple[float, float]
    """The median bytes that a connection sends and receives."""
    spread: float = 1
    """Of the sizes' logarithm."""
    burst: float = 0.6
    """Likewise, of an hour's rate."""
    share: float = 1
    """Of the hosts that do it at all."""
    choice: int = 1
    """Among so many peers."""
    personal: float = 0
    """The share of its connections that go to the host's own favourites."""
    proto: int = TCP
    inbound: bool = False


DESK, SERVER, DEVICE, OUT = "workstations", "servers", "devices", "outside"
ODD_PORTS = (81, 873, 1883, 3000, 5000, 5222, 5228, 8000, 8008, 8080, 8081, 8443, 8883, 8888, 9000, 9090, 9418)
CHORES = (
    # Browsing, mail, calls and cloud storage.
    Chore(DESK, OUT, "work", 6, (443,), "tls", (2e3, 4e4), 1.8, 0.9, choice=PLACES, personal=0.3),
    Chore(DESK, OUT, "on", 0.5, (443,), "tls", (3e3, 1e4), 1.3, choice=4),
    Chore(DESK, OUT, "work", 0.08, (3478,), "stun", (2e7, 4e7), share=0.7, choice=30, proto=UDP),
    Chore(DESK, OUT, "work", 0.3, (443,), "tls", (1e5, 5e4), 2, 1.2, share=0.4, choice=3),
    Chore(DESK, OUT, "on", 0.01, (80,), "http", (2e4, 6e7), 1.3, choice=10),
    # Names, sign-in, files, the intranet, printing and administration.
    Chore(DESK, SERVER, "work", 1.5, (53,), "dns", (10, 100), 0.3, proto=UDP),
    Chore(DESK, SERVER, "work", 0.3, (88,), "krb", (2e3, 2e3), 0.3),
    Chore(DESK, SERVER, "work", 0.6, (445,), "smb", (3e4, 2e5), 2, 1, share=0.8, choice=2),
    Chore(DESK, SERVER, "work", 0.6, (443,), "tls", (3e3, 5e4), 1.5, choice=8, personal=0.3),
    Chore(DESK, DEVICE, "work", 0.04, (9100,), None, (5e5, 100), 1.3, choice=2, personal=1),
    Chore(DESK, SERVER, "work", 0.5, (22,), "ssh", (2e4, 1e5), 2, 1.2, share=0.08, choice=12, personal=1),
    # What happens once in a while: an unusual service, a colleague's screen or test server.
    Chore(DESK, OUT, "work", 0.005, ODD_PORTS, "tls", (5e3, 3e4), 2, 1.5, choice=PLACES),
    Chore(DESK, DESK, "work", 0.0003, ODD_PORTS, "http", (5e3, 2e5), 2, choice=PLACES, personal=1),
    # Databases, partners' interfaces, public sites, backups and updates.
    Chore(SERVER, SERVER, "always", 2, (5432,), "postgresql", (5e3, 1e5), 1.5, share=0.5, personal=1),
    Chore(SERVER, OUT, "always", 0.7, (443,), "tls", (3e3, 8e3), share=0.6, choice=5, personal=1),
    Chore(SERVER, OUT, "work", 15, (443,), "tls", (2e3, 6e4), 1.5, 1, share=0.15, choice=PLACES, inbound=True),
    Chore(SERVER, SERVER, "nightly", 1, (22,), "ssh", (2e9, 2e6), 0.4, share=0.8),
    Chore(SERVER, OUT, "weekly", 4, (80,), "http", (1e4, 2e7), 1.5, choice=10),
    # Clocks, telemetry, cameras and firmware.
    Chore(DEVICE, OUT, "always", 0.5, (123,), "ntp", (0, 0), 0, 0.1, choice=4, proto=UDP),
    Chore(DEVICE, OUT, "always", 1.5, (443,), "tls", (2e3, 4e3), 0.3, 0.2, share=0.7, choice=2, personal=1),
    Chore(DEVICE, SERVER, "always", 1, (554,), "rtsp", (5e7, 1e5), 0.6, share=0.3),
    Chore(DEVICE, OUT, "always", 0.002, (443,), "tls", (1e4, 3e7), 0.5, choice=3, personal=1),
)
