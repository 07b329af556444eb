"""The addresses that a network cannot do without, and that are therefore never blocked."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path

from oddwire.notices.firewall import output_of
from oddwire.records.networks import Network, Networks

# The second names the servers behind systemd's stub.
RESOLVER_FILES = (Path("/etc/resolv.conf"), Path("/run/systemd/resolve/resolv.conf"))
ON_THE_LINK = Networks.parse(["127.0.0.0/8 ::1 169.254.0.0/16 fe80::/10"])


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
