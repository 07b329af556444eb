"""Home networks, and addresses as numbers that Polars can compare."""

import socket
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_network

import polars as pl

from oddwire.errors import OddwireError
from oddwire.records.protocols import IPV4_MAPPED

Network = IPv4Network | IPv6Network

NUMBER = pl.UInt128


def as_numbers(addresses: pl.Series) -> pl.Series:
    """Write addresses as numbers, so that a network is a range."""
    numbers = addresses.to_frame().select(ipv4_number(pl.first())).to_series().alias(addresses.name)
    if len(places := addresses.str.contains(":", literal=True).arg_true()):
        distinct = (ipv6 := addresses.gather(places)).unique()
        known = pl.Series([int.from_bytes(socket.inet_pton(socket.AF_INET6, one)) for one in distinct], dtype=NUMBER)
        numbers.scatter(places, ipv6.replace_strict(distinct, known))
    return numbers


def ipv4_number(address: pl.Expr) -> pl.Expr:
    octets = address.str.split_exact(".", 3).struct
    number = sum(octets[place].cast(pl.UInt64, strict=False) * (1 << 24 - 8 * place) for place in range(4))
    return (pl.lit(IPV4_MAPPED, pl.UInt64) + number).cast(NUMBER)


def as_network(number: int, host_bits: int) -> Network:
    address = IPv6Address(number)
    return ip_network((address.ipv4_mapped, 32 - host_bits) if address.ipv4_mapped else (address, 128 - host_bits))


def number_range(network: Network) -> tuple[int, int]:
    shift = IPV4_MAPPED if network.version == 4 else 0
    return shift + int(network[0]), shift + int(network[-1])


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
        nowhere = number.is_null() & False  # as long as the column, even with no members
        return pl.any_horizontal(nowhere, *(number.is_between(first, last) for first, last in self._ranges))

    @cached_property
    def _ranges(self) -> list[list[pl.Expr]]:
        return [[pl.lit(end, NUMBER) for end in number_range(network)] for network in self.members]

    def hold(self, column: str) -> pl.Expr:
        """Say whether each address in a column is a member. Null where there is no address."""

        def held(addresses: pl.Series) -> pl.Series:
            return as_numbers(addresses).to_frame().select(self.contain(pl.first())).to_series()

        return pl.col(column).map_batches(held, return_dtype=pl.Boolean)


# RFCs 1918, 6598, 3927 and 4193, IPv6 link-local, and loopback.
PRIVATE = Networks.parse(
    ["10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 127.0.0.0/8 fc00::/7 fe80::/10 ::1"]
)
# Multicast, broadcast, and the address of a host that has none yet.
NO_SINGLE_HOST = Networks.parse(["224.0.0.0/4 255.255.255.255 0.0.0.0 ff00::/8 ::"])
