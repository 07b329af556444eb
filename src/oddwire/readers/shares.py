"""One share of a sensor's packets: those of some host pairs, so that every flow lies whole in one share.

Only names cross pairs, from a DNS answer to the flows that follow it. So a share hears the others' answers too, as if
from a network of its own making, and drops the rows that they make.
"""

import secrets

import numpy as np
import polars as pl

from oddwire.packets.application.dns import HEADER
from oddwire.packets.application.names import MIXERS
from oddwire.packets.application.signatures import RULES
from oddwire.packets.memory import Records
from oddwire.packets.meter import Packets
from oddwire.readers.contract import Share
from oddwire.records.protocols import UDP
from oddwire.records.tables import Batch

DNS_PORTS = [port for rule in RULES if rule.service == "dns" for port in rule.ports]
FLAGS, RESPONSE, QUESTIONS = 2, 0x80, 4  # in DNS's header


class Sieve:
    def __init__(self, share: Share) -> None:
        self._share = share
        # Secret, so that no real sender can hide in it.
        groups = [0x1000 + secrets.randbelow(0x7000) for _ in range(4)]
        self._network = int.from_bytes(b"".join(group.to_bytes(2) for group in groups))
        self._prefix = "".join(f"{group:x}:" for group in groups)

    def packets(self, batch: Packets) -> Packets:
        is_own = _pair_hashes(batch.packets) % np.uint64(self._share.among) == self._share.number
        is_kept = is_own | _may_answer(batch)
        kept, overheard = batch.packets.compress(is_kept), ~is_own[is_kept]
        kept["src_high"][overheard], kept["version"][overheard] = self._network, 6
        return batch._replace(packets=kept)

    def rows(self, batch: Batch) -> Batch:
        overheard = pl.any_horizontal(pl.col("src_ip", "dst_ip").str.starts_with(self._prefix).fill_null(False))
        own = {name: rows.filter(~overheard) for name, rows in batch.items() if name != "payloads"}
        if "payloads" in batch:
            own["payloads"] = batch["payloads"].join(own["flows"], "flow_id", how="semi", maintain_order="left")
        return own


def _pair_hashes(packets: Records) -> Records:
    """The same in both directions, and on every machine."""
    first, second = map(np.uint64, MIXERS)
    total = np.zeros(len(packets), np.uint64)
    for end in ("src", "dst"):
        mixed = (packets[f"{end}_high"].view(np.uint64) * first + packets[f"{end}_low"].view(np.uint64)) * second
        total += (mixed ^ mixed >> np.uint64(32)) * first
    return total >> np.uint64(32)


def _may_answer(batch: Packets) -> Records:
    """Whether it comes from a port of DNS, or is a datagram that starts like the answer to one question."""
    packets, data = batch.packets, batch.data
    is_udp = packets["proto"] == UDP
    found: Records = np.isin(packets["src_port"], DNS_PORTS) | (is_udp & packets["rebuilt"])
    others = np.flatnonzero(is_udp & ~found & (packets["captured_end"] - packets["at"] >= HEADER))
    at = packets["at"][others]
    found[others] = (data[at + FLAGS] >= RESPONSE) & (data[at + QUESTIONS] == 0) & (data[at + QUESTIONS + 1] == 1)
    return found
