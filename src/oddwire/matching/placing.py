"""Decides which events a rule is tried on, as Suricata does, and with what addresses."""

from typing import NamedTuple

from oddwire.matching.buffers import OTHER_SERVICE_NAMES, PAYLOAD, SERVICES_OF, TRANSPORTS
from oddwire.matching.kernels.layout import Buffer, Kind
from oddwire.matching.kernels.steps import MOST_STEPS
from oddwire.matching.kernels.verdicts import Bit
from oddwire.matching.rule import Rule
from oddwire.matching.sets import Bounds, Sets, union
from oddwire.matching.syntax import UnusableError
from oddwire.packets.application.signatures import SERVICES
from oddwire.records.protocols import TCP, UDP

ACTIONS = ("alert", "pass", "drop", "block", "reject", "rejectsrc", "rejectdst", "rejectboth")
CONFLICT = "keywords that never hold together"


class Placed(NamedTuple):
    rule: Rule
    kinds: tuple[Kind, ...]
    directions: frozenset[bool]
    service: int
    protocols: Bounds
    sources: tuple[Bounds, ...]
    targets: tuple[Bounds, ...]
    source_ports: Bounds
    target_ports: Bounds


def place(rule: Rule, worlds: tuple[Sets, Sets]) -> Placed:
    """`worlds` give the addresses for a host that is not at home, and for one that is."""
    header = rule.header
    service = "" if header.protocol in TRANSPORTS else OTHER_SERVICE_NAMES.get(header.protocol, header.protocol)
    if header.action not in ACTIONS:
        raise UnusableError(f"action {header.action}")
    if service not in SERVICES:
        raise UnusableError(f"protocol {service}")
    if len(rule.steps) + len(rule.buffers) > MOST_STEPS:
        raise UnusableError(f"over {MOST_STEPS} keywords")
    protocols = rule.protocols.intersection(TRANSPORTS.get(header.protocol, (TCP, UDP)))
    directions = rule.directions.intersection(*(named.directions for named in rule.buffers))
    kinds = _parsed_kinds(rule, service) or _raw_kinds(rule, service, protocols)
    if not (kinds and directions and protocols and rule.states):
        raise UnusableError(CONFLICT)
    return Placed(
        rule,
        kinds,
        directions,
        SERVICES.index(service),
        union((proto, proto + 1) for proto in protocols),
        sources=tuple(sets.of(header.source) for sets in worlds),
        targets=tuple(sets.of(header.target) for sets in worlds),
        source_ports=worlds[0].of(header.source_ports, ports=True),
        target_ports=worlds[0].of(header.target_ports, ports=True),
    )


def _parsed_kinds(rule: Rule, service: str) -> tuple[Kind, ...]:
    kinds = {named.kind for named in rule.buffers if named.kind}
    if Kind.FINGERPRINT in kinds:
        if rule.bits or {named.buffer for named in rule.buffers} - {Buffer.JA4, Buffer.QUIC_NAME, Buffer.SERVER_NAME}:
            raise UnusableError("ja4.hash or quic.sni with other state")
        kinds = {Kind.FINGERPRINT}
    of_hello = {
        named.buffer < Buffer.SUBJECT for named in rule.buffers if named.kind == Kind.TLS
    }  # or of a certificate
    if (
        len(kinds) > 1
        or len(of_hello) > 1
        or any(rule.tests or service not in ("", *SERVICES_OF[kind]) for kind in kinds)
    ):
        raise UnusableError(CONFLICT)
    return tuple(kinds)


def _raw_kinds(rule: Rule, service: str, protocols: frozenset[int]) -> tuple[Kind, ...]:
    steps, written = rule.buffers.get(PAYLOAD, []), rule.header.protocol
    if not (steps or rule.tests or rule.has_flow or service or any(op != Bit.SET for op, _, _ in rule.bits)):
        return (Kind.OPENING,)
    only_packets = not steps or rule.tests or rule.only_packets or written == "tcp-pkt"
    only_stream = steps and (rule.only_stream or written == "tcp-stream")
    chosen = {
        Kind.DATAGRAM: protocols - {TCP},
        Kind.SEGMENT: TCP in protocols and not only_stream and (only_packets or any(s.is_anchored for s in steps)),
        Kind.STREAM: TCP in protocols and not only_packets,
    }
    return tuple(kind for kind, applies in chosen.items() if applies)
