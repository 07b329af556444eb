"""Decoys: addresses, ports and names that nothing legitimate touches."""

import re
from ipaddress import IPV6LENGTH, IPv6Address
from typing import NamedTuple

import msgspec
import polars as pl

from oddwire.errors import OddwireError
from oddwire.records.networks import Network, Networks
from oddwire.records.protocols import TCP, UDP

PORT = re.compile(r"(?:\[?(?P<hosts>[^\[\]]+)\]?:)?(?P<port>[0-9]{1,5})(?:/(?P<proto>tcp|udp))?")
NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*")
MOST_DECOYS = 500  # each is one comparison on every flow
SOLICITED_NODES = IPv6Address("ff02::1:ff00:0")  # RFC 4291
NO_LABEL = pl.lit(None, pl.String)


class Port(NamedTuple):
    hosts: Networks
    """With no members, it is that port of every home host."""
    number: int
    proto: int


class Decoys(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    addresses: tuple[str, ...] = ()
    """A list of addresses and networks."""
    ports: tuple[int | str, ...] = ()
    """A list such as `[23, "161/udp", "192.168.0.10:2222"]`. With no address, a port is on every home host."""
    names: tuple[str, ...] = ()
    """A list of names, each with its subdomains."""

    def __post_init__(self) -> None:
        if len(self.addresses) + len(self.ports) + len(self.names) > MOST_DECOYS:
            raise OddwireError(f"a site has at most {MOST_DECOYS} decoys; write neighbouring addresses as a network")
        self.at("dst_ip", "dst_port")
        if flawed := [name for name in self.plain_names if not NAME.fullmatch(name)]:
            raise OddwireError(f"the decoy {flawed[0]!r} is no name; write one like vault.example.org, in ASCII")

    def __bool__(self) -> bool:
        return bool(self.addresses or self.ports or self.names)

    @property
    def networks(self) -> Networks:
        return Networks.parse(self.addresses)

    @property
    def hosts(self) -> list[Network]:
        """Also those that have only a decoy port."""
        return [*self.networks.members, *(host for text in self._plain_ports for host in _port(text).hosts.members)]

    @property
    def _plain_ports(self) -> list[str]:
        return [str(port).strip().lower() for port in self.ports]

    @property
    def plain_names(self) -> list[str]:
        return [name.strip().lower().removeprefix("*.").removesuffix(".") for name in self.names]

    def at(self, address: str, port: str) -> pl.Expr:
        """Label the decoy at a row's address, as a number, and port. A port of every home host has a label `*:...`."""
        number, labels = pl.col(address), []
        for network in self.networks.members:
            label = str(network[0] if network.num_addresses == 1 else network)
            labels.append(pl.when(Networks((network,)).contain(number)).then(pl.lit(label)))
        for text in self._plain_ports:
            hosts, wanted, proto = _port(text)
            is_there = hosts.contain(number) if hosts.members else pl.lit(True)
            label = text if hosts.members else f"*:{text}"
            labels.append(pl.when(is_there, pl.col(port) == wanted, pl.col("proto") == proto).then(pl.lit(label)))
        return pl.coalesce(*labels, NO_LABEL)

    def solicited(self, source: pl.Expr) -> pl.Expr:
        """Label the IPv6 decoy that a solicitation asks for: its group has the last 24 bits, its source the link."""
        labels = []
        for host in (network for network in self.networks.members if network.prefixlen == IPV6LENGTH):
            link, group = Networks((host.supernet(new_prefix=64),)), SOLICITED_NODES + int(host[0]) % 2**24
            labels.append(pl.when(link.contain(source), dst_ip=str(group)).then(pl.lit(str(host[0]))))
        return pl.coalesce(*labels, NO_LABEL)

    def named(self, name: pl.Expr) -> pl.Expr:
        """Label the decoy that a name, perhaps with a port, is or lies under."""
        if not self.names:
            return NO_LABEL
        choices = "|".join(name.replace(".", r"\.") for name in self.plain_names)
        return name.str.extract(rf"(?i-u:(?:^|\.)({choices}))\.?(?::[0-9]+)?$").str.to_lowercase()


def _port(text: str) -> Port:
    if not (found := PORT.fullmatch(text)) or not 0 < int(found["port"]) < 1 << 16:
        raise OddwireError(f"the decoy {text!r} is no port; write one like 23, 161/udp or 192.168.0.9:2222")
    return Port(Networks.parse([found["hosts"] or ""]), int(found["port"]), UDP if found["proto"] == "udp" else TCP)
