"""The offenders as nftables sets. It holds addresses only, so no text from the traffic can become a rule."""

from ipaddress import ip_address

from oddwire.outputs.parties import INSIDE, OUTSIDE, UNPROVEN, offenders
from oddwire.records.incidents import Scan

TABLE = "inet oddwire"
SETS = {
    OUTSIDE: "Outside hosts that attacked, or that a home host reported to.",
    INSIDE: "Home hosts that attacked others.",
    UNPROVEN: "Sources of probes. Anyone can forge these, to have you block an address that you need.",
}


def render(scan: Scan) -> str:
    blamed = offenders(scan)
    lines = [
        "# Written by Oddwire. It defines sets, and blocks nothing until a rule of yours uses one.",
        "# Loading it replaces the sets' members, and keeps the rules that you have added to the table.",
        f"add table {TABLE}",
    ]
    for group, meaning in SETS.items():
        lines += ["", f"# {meaning}"]
        addresses = {*map(ip_address, blamed.filter(group=group)["address"])}
        for version in (4, 6):
            name = f"{TABLE} {group}_v{version}"
            lines += [f"add set {name} {{ type ipv{version}_addr; }}", f"flush set {name}"]
            if members := sorted((address for address in addresses if address.version == version), key=int):
                lines += [f"add element {name} {{", *(f"\t{address}," for address in members), "}"]
    return "\n".join([*lines, ""])
