"""Sets of addresses and ports, with variables, lists and negation."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TypeAlias

from oddwire.matching.syntax import UnusableError, number
from oddwire.records.networks import Network, number_range

Bounds: TypeAlias = tuple[int, ...]
"""Where ranges start and stop, in turn. A last range may go on for ever."""

EVERYTHING: Bounds = (0,)
DEEPEST = 32

_HOME_SERVERS = ("HTTP", "SMTP", "SQL", "DNS", "TELNET", "DC", "SSH", "FTP", "SIP")
DEFAULTS = {
    "EXTERNAL_NET": "!$HOME_NET",
    "AIM_SERVERS": "$EXTERNAL_NET",
    **{f"{name}_SERVERS": "$HOME_NET" for name in _HOME_SERVERS},
    **{f"{name}_{role}": "$HOME_NET" for name in ("DNP3", "MODBUS", "ENIP") for role in ("CLIENT", "SERVER")},
    "HTTP_PORTS": "80",
    "SHELLCODE_PORTS": "!80",
    "ORACLE_PORTS": "1521",
    "SSH_PORTS": "22",
    "DNP3_PORTS": "20000",
    "MODBUS_PORTS": "502",
    "FILE_DATA_PORTS": "[$HTTP_PORTS,110,143]",
    "FTP_PORTS": "21",
    "SIP_PORTS": "[5060,5061]",
    "GENEVE_PORTS": "6081",
    "VXLAN_PORTS": "4789",
    "TEREDO_PORTS": "3544",
}


def complement(bounds: Bounds) -> Bounds:
    return bounds[1:] if bounds[:1] == EVERYTHING else (0, *bounds)


def union(sets: Iterable[Bounds]) -> Bounds:
    depth, merged = 0, []
    for bound, stops in sorted((bound, place % 2) for bounds in sets for place, bound in enumerate(bounds)):
        depth += -1 if stops else 1
        if depth == 1 - stops:
            merged.append(bound)
    return tuple(merged)


def _between(first: IPv4Address | IPv6Address, last: IPv4Address | IPv6Address) -> Bounds:
    if first.version != last.version or int(first) > int(last):
        raise ValueError(first)
    start, stop = number_range(ip_network(first))[0], number_range(ip_network(last))[0] + 1
    return (start, stop) if stop < 1 << 128 else (start,)


def of_networks(networks: Iterable[Network]) -> Bounds:
    return union(_between(network[0], network[-1]) for network in networks)


@cache
def _addresses(text: str) -> Bounds:
    first, dash, last = text.partition("-")
    return _between(ip_address(first), ip_address(last)) if dash else of_networks([ip_network(text, strict=False)])


def _ports(text: str) -> Bounds:
    first, colon, last = text.partition(":")
    least = number(first or "0", most=65535)
    return least, number(last or "65535", least, 65535) + 1 if colon else least + 1


def _members(text: str) -> Iterator[str]:
    depth = start = 0
    for mark in re.finditer(r"[\[\],]", text + ","):
        depth += {"[": 1, "]": -1, ",": 0}[mark[0]]
        if mark[0] == "," and depth == 0:
            yield text[start : mark.start()].strip()
            start = mark.end()
    if depth:
        raise ValueError(text)


class Sets:
    def __init__(self, variables: Mapping[str, str], home: Bounds) -> None:
        self._variables, self._home = {**DEFAULTS, **variables}, home
        self._known: dict[tuple[str, bool], Bounds] = {}

    def of(self, text: str, ports: bool = False, depth: int = 0) -> Bounds:
        if (text, ports) not in self._known:
            try:
                self._known[text, ports] = self._list(text, ports, depth + 1)
            except ValueError:
                raise UnusableError("bad port" if ports else "bad address") from None
        return self._known[text, ports]

    def understand(self, text: str) -> bool:
        for ports in (False, True):
            with suppress(UnusableError):
                self.of(text, ports)
                return True
        return False

    def _list(self, text: str, ports: bool, depth: int) -> Bounds:
        """A list holds its plain members, or all if it has none, less the negated ones."""
        if depth > DEEPEST:  # a variable that names itself
            raise ValueError(text)
        members = list(_members(text))
        held = [self._member(member, ports, depth) for member in members if not member.startswith("!")]
        excluded = [self.of(member[1:], ports, depth) for member in members if member.startswith("!")]
        return complement(union([complement(union(held or [EVERYTHING])), *excluded]))

    def _member(self, text: str, ports: bool, depth: int) -> Bounds:
        if text.startswith("[") and text.endswith("]"):
            return self.of(text[1:-1], ports, depth)
        if text.startswith("$") and text[1:] in self._variables:
            return self.of(self._variables[text[1:]], ports, depth)
        if text == "$HOME_NET" and not ports:
            return self._home
        if text.startswith("$"):
            raise UnusableError(f"undefined {text}")
        if not text:
            raise ValueError(text)
        return EVERYTHING if text.lower() == "any" else _ports(text) if ports else _addresses(text)
