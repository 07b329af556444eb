"""Where to listen, as a user writes it."""

from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


def host_and_port(address: str | int) -> tuple[str, int]:
    """Read `[HOST:]PORT`, or raise ValueError."""
    url = urlsplit(f"//{address}" if ":" in str(address) else f"//:{address}")
    return url.hostname or LOOPBACK, int(str(url.port))
