"""Blocks addresses in a table of its own. Each has a timeout, so the kernel lifts it whatever becomes of Oddwire."""

import math
import subprocess
import time
from collections.abc import Mapping
from ipaddress import ip_address

from oddwire.errors import OddwireError
from oddwire.outputs.nftables import TABLE as EXPORTED_TABLE

TABLE = f"{EXPORTED_TABLE}_blocks"
SECONDS_TO_ANSWER = 10


def enforce(blocks: Mapping[str, float]) -> None:
    """Replace the table in one transaction. Each address is blocked until its time."""
    lines = [f"add table {TABLE}", f"delete table {TABLE}", f"add table {TABLE}"]
    for hook in ("prerouting", "postrouting"):  # between them they see what is received, forwarded and sent
        lines.append(f"add chain {TABLE} {hook} {{ type filter hook {hook} priority raw; policy accept; }}")
    for version, header in ((4, "ip"), (6, "ip6")):
        lines += [
            f"add set {TABLE} blocked_v{version} {{ type ipv{version}_addr; flags timeout; }}",
            f"add rule {TABLE} prerouting {header} saddr @blocked_v{version} drop",
            f"add rule {TABLE} postrouting {header} daddr @blocked_v{version} drop",
        ]
    for text, until in blocks.items():
        address = ip_address(ip_address(text).packed)  # without an IPv6 zone, which may be any text
        seconds = max(1, math.ceil(until - time.time()))  # 0 would mean for ever
        lines.append(f"add element {TABLE} blocked_v{address.version} {{ {address} timeout {seconds}s }}")
    output_of(["nft", "-f", "-"], "\n".join([*lines, ""]))


def output_of(command: list[str], script: str = "") -> str:
    try:
        result = subprocess.run(command, input=script, capture_output=True, text=True, timeout=SECONDS_TO_ANSWER)
    except FileNotFoundError:
        raise OddwireError(f"{command[0]} is not installed, or not on the PATH") from None
    if result.returncode:
        complaint = result.stderr.strip().partition("\n")[0]
        raise OddwireError(f"{command[0]} says: {complaint}")
    return result.stdout
