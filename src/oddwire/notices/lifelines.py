"""The addresses that a network cannot do without, and that are therefore never blocked."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from queue import SimpleQueue

import polars as pl

from oddwire.notices.firewall import output_of
from oddwire.outputs.parties import RESOLVER_PORTS
from oddwire.records.networks import Network, Networks
from oddwire.records.tables import Batch
from oddwire.site.folder import Site

# The second names the servers behind systemd's stub.
RESOLVER_FILES = (Path("/etc/resolv.conf"), Path("/run/systemd/resolve/resolv.conf"))
ON_THE_LINK = Networks.parse(["127.0.0.0/8 ::1 169.254.0.0/16 fe80::/10"])
DHCP_SERVER = 67
MOST_SERVERS = 10_000  # those that answered last stay
REFRESH_AFTER = 3600  # seconds
SERVES = {
    "flows": pl.col("dst_port").is_in([*RESOLVER_PORTS, DHCP_SERVER]) & (pl.col("dst_packets") > 0),
    "dns": pl.col("rcode").is_not_null() & pl.col("dst_port").is_in(RESOLVER_PORTS),
}


class Servers:
    """Those that the traffic shows to answer look-ups or to lease addresses. The site remembers them."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._seen: SimpleQueue[list[str]] = SimpleQueue()
        with site.reading() as database:
            self.last_seen: dict[str, float] = dict(database.execute("SELECT address, seen FROM servers"))

    def see(self, batch: Batch) -> None:
        for table in SERVES.keys() & batch.keys():
            servers = batch[table].lazy().filter(SERVES[table]).select(pl.col("dst_ip").drop_nulls().unique())
            self._seen.put(servers.head(MOST_SERVERS).collect().to_series().to_list())

    def update(self) -> None:
        seen, now = {address for _ in range(self._seen.qsize()) for address in self._seen.get()}, time.time()
        if news := {address: now for address in seen if self.last_seen.get(address, 0) < now - REFRESH_AFTER}:
            self.last_seen = dict(sorted((self.last_seen | news).items(), key=lambda pair: pair[1])[-MOST_SERVERS:])
            with self._site.writing() as database:
                database.executemany("INSERT OR REPLACE INTO servers VALUES (?, ?)", news.items())
                database.execute("DELETE FROM servers WHERE seen < ?", [min(self.last_seen.values())])


def customary_gateways(home: Networks) -> Iterator[Network]:
    for network in home.members:
        if network.num_addresses > 2:
            yield from (ip_network(network[1]), ip_network(network[-2]))


def of_this_machine() -> Iterator[Network]:
    """Its own addresses, its gateways and its resolvers."""
    yield from ON_THE_LINK.members
    for link in json.loads(output_of(["ip", "-json", "address"])):
        yield from (ip_network(address["local"]) for address in link.get("addr_info", ()) if "local" in address)
    for family in ("-4", "-6"):
        for route in json.loads(output_of(["ip", "-json", family, "route", "show", "table", "all"])):
            gateways = (hop.get("gateway") or hop.get("via", {}).get("host") for hop in route.get("nexthops", [route]))
            yield from map(ip_network, filter(None, gateways))
    for path in filter(Path.exists, RESOLVER_FILES):
        for server in re.findall(r"(?m)^\s*nameserver\s+([\w.:]+)", path.read_text(errors="replace")):
            with suppress(ValueError):
                yield ip_network(server)
