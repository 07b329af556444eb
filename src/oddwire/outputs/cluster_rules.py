"""A cluster as a Suricata or YARA rule. Strings are written in hexadecimal, so that they stay data."""

from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

import polars as pl

from oddwire.outputs.cluster_text import quoted
from oddwire.records.protocols import TCP, UDP
from oddwire.records.wording import counted
from oddwire.similarity.signatures import Signature, signature

LOCAL_SIDS = range(1_000_000, 2_000_000)
MOST_RULES, YARA_STRINGS = 100, 3
PROTOCOL = (
    pl.col("sample").str.extract(r"/(\d+)@[^/]*$").replace_strict({f"{TCP}": "tcp", f"{UDP}": "udp"}, default="ip")
)


class Evidence(NamedTuple):
    """Frames of samples."""

    cluster: int
    members: pl.DataFrame
    benign: pl.DataFrame
    others: pl.DataFrame

    def signature(self, part: pl.Expr, fewest: int) -> Signature | None:
        members, others = (rows.select(part).to_series() for rows in (self.members, self.others))
        return signature(members, self.benign["content"], others, fewest)

    def comment(self, found: Signature, mark: str) -> str:
        lines = [
            f"Cluster {self.cluster}: in {found.matched:,} of its {counted(len(self.members), 'sample')}, "
            f"and in none of {counted(len(self.benign), 'benign sample')}.",
            *(f"  {quoted(string)}" for string in found.strings),
        ]
        return "".join(f"{mark} {line}\n" for line in lines)


def _number(evidence: Evidence, found: Signature) -> int:
    """Rules of one run never clash, and those of different runs seldom."""
    return LOCAL_SIDS[(crc32(b"".join(found.strings)) * MOST_RULES + evidence.cluster % MOST_RULES) % len(LOCAL_SIDS)]


def yara_rule(evidence: Evidence) -> str | None:
    if not (found := evidence.signature(pl.col("content"), YARA_STRINGS)):
        return None
    strings = "".join(f"        $s{at} = {{ {string.hex(' ')} }}\n" for at, string in enumerate(found.strings))
    body = f"    strings:\n{strings}    condition:\n        all of them\n"
    name = f"oddwire_cluster_{evidence.cluster}_{_number(evidence, found)}"
    return f"{evidence.comment(found, '//')}rule {name} {{\n{body}}}\n"


def suricata_rule(evidence: Evidence) -> str | None:
    """Of the client's bytes, or failing that the server's. Files are taken for payloads of either direction."""
    content, split = pl.col("content"), pl.col("client_bytes")
    sides, protocol = {"": content}, "ip"
    if "client_bytes" in evidence.members:
        # Where only the server's packets are seen, Suricata takes it for the client.
        to_client = "flow:to_client; " if evidence.members["client_bytes"].min() else ""
        sides = {"flow:to_server; ": content.bin.head(split), to_client: content.bin.slice(split)}
        protocols = evidence.members.select(PROTOCOL.unique()).to_series()
        protocol = protocols[0] if len(protocols) == 1 else "ip"
    for flow, side in sides.items():
        if found := evidence.signature(side, 1):
            strings = "".join(f'content:"|{string.hex(" ")}|"; ' for string in found.strings)
            sid = _number(evidence, found)
            options = f'msg:"Oddwire cluster {evidence.cluster}"; {flow}{strings}sid:{sid}; rev:1;'
            return f"{evidence.comment(found, '#')}alert {protocol} any any -> any any ({options})\n"
    return None


LANGUAGES: dict[str, Callable[[Evidence], str | None]] = {"suricata": suricata_rule, "yara": yara_rule}
