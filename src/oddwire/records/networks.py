"""Home networks, and addresses as numbers that Polars can compare."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

import polars as pl

from oddwire.errors import OddwireError

Network = IPv4Network | IPv6Network

IPV4_MAPPED = "0" * 20 + "ffff"


def _number(address: str) -> str:
    if ":" in address:
        return socket.inet_pton(socket.AF_INET6, address).hex()
    return IPV4_MAPPED + socket.inet_pton(socket.AF_INET, address).hex()


def as_numbers(addresses: pl.Series) -> pl.Series:
    """Write addresses as 32 hex digits, so that a network is a range and a prefix is a slice."""
    distinct = addresses.unique()
    numbers = distinct.map_elements(_number, return_dtype=pl.String)
    return addresses.replace_strict(distinct, numbers, return_dtype=pl.String)


def as_network(prefix: str) -> Network:
    """Return the network whose numbers start with these hex digits."""
    address = IPv6Address(int(prefix.ljust(32, "0"), 16))
    mapped: IPv4Address | None = address.ipv4_mapped
    return ip_network((mapped, 4 * len(prefix) - 96) if mapped else (address, 4 * len(prefix)))


@dataclass(frozen=True)
class Networks:
    members: tuple[Network, ...]

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Networks":
        """Read addresses and CIDR blocks, alone or separated by commas."""
        parts = [part for text in texts for part in text.replace(",", " ").split()]
        try:
            return cls(tuple(dict.fromkeys(ip_network(part, strict=False) for part in parts)))
        except ValueError as error:
            raise OddwireError(f"{error}; write one like 192.168.0.0/16") from None

    def contain(self, number: pl.Expr) -> pl.Expr:
        ranges = [(_number(str(network[0])), _number(str(network[-1]))) for network in self.members]
        return pl.any_horizontal(False, *(number.is_between(pl.lit(first), pl.lit(last)) for first, last in ranges))


# RFCs 1918, 6598, 3927 and 4193, IPv6 link-local, and loopback.
PRIVATE = Networks.parse(
    ["10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 127.0.0.0/8 fc00::/7 fe80::/10 ::1"]
)
# Multicast, broadcast, and the address of a host that has none yet.
NO_SINGLE_HOST = Networks.parse(["224.0.0.0/4 255.255.255.255 0.0.0.0 ff00::/8 ::"])
