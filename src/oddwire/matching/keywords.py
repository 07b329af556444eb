"""Reads a rule's options. Those here are about its packet, its flow, and what a hit means."""

import re
from collections.abc import Callable
from functools import partial

from oddwire.matching import payload_keywords
from oddwire.matching.buffers import STICKY, TO_CLIENT, TO_SERVER
from oddwire.matching.kernels.steps import Op
from oddwire.matching.kernels.verdicts import Bit, Limit, Track
from oddwire.matching.rule import ESTABLISHED, NOT_ESTABLISHED, Rule, Step
from oddwire.matching.snort3 import translated
from oddwire.matching.syntax import UnusableError, comparison, number, quoted, split, unescaped, words
from oddwire.packets.layout import SECOND
from oddwire.records.protocols import ICMP, ICMPV6, PROTOCOL_NAMES, TCP

FLAG_BITS = {**{letter: 1 << place for place, letter in enumerate("FSRPAUEC")}, "2": 0x40, "1": 0x80, "0": 0}
DIRECTIONS = {"to_server": TO_SERVER, "from_client": TO_SERVER, "to_client": TO_CLIENT, "from_server": TO_CLIENT}
STATES = {"established": ESTABLISHED, "not_established": NOT_ESTABLISHED}
PROTOCOLS = {name: proto for proto, name in PROTOCOL_NAMES.items()}
ICMPS = (ICMP, ICMPV6)


def parse(statement: str) -> Rule:
    header, options = translated(*split(statement))
    rule = Rule(header)
    if lacking := [name for name, _ in options if name not in KEYWORDS]:
        raise UnusableError(lacking[0])
    for name, value in options:
        try:
            KEYWORDS[name](rule, value)
        except (ValueError, KeyError):
            raise UnusableError(f"this form of {name}") from None
    if rule.sid is None:
        raise UnusableError("no sid")
    if STICKY["file.data"] in rule.buffers and rule.services and "http" not in rule.services:
        raise UnusableError("file.data outside HTTP")
    payload_keywords.ignore_case(rule)
    return rule


def _integer(name: str, rule: Rule, value: str) -> None:
    setattr(rule, name, number(value.strip('"'), most=255 if name == "priority" else (1 << 32) - 1))


def _message(rule: Rule, value: str) -> None:
    rule.message = unescaped(quoted(value)[1]).encode(errors="replace").decode()


def _classtype(rule: Rule, value: str) -> None:
    if not re.fullmatch(r"[\w-]+", value):
        raise ValueError(value)
    rule.category = value.lower()


def _metadata(rule: Rule, value: str) -> None:
    rule.services += re.findall(r"(?:^|,)\s*service\s+([\w-]+)", value)
    if found := re.search(r"(?i)(?:technique|attack|mitre)[\w.-]*[ .](T\d{4}(?:[._]\d{3})?)\b", value):
        rule.technique = rule.technique or found[1].upper().replace("_", ".")


def _flow(rule: Rule, value: str) -> None:
    rule.has_flow = True
    for word in words(value.lower()):
        if word in DIRECTIONS:
            rule.directions &= DIRECTIONS[word]
        elif word in STATES:
            rule.states &= STATES[word]
        elif word not in ("stateless", "only_stream", "no_stream"):
            raise ValueError(word)
        rule.only_stream |= word == "only_stream"
        rule.only_packets |= word == "no_stream"


def _field(op: Op, shift: int, bits: int, protocols: tuple[int, ...] | None, rule: Rule, value: str) -> None:
    low, high, negated = comparison(value)
    rule.tests.append(Step(op, offset=shift, mask=(1 << bits) - 1, low=low, high=high, negated=negated))
    rule.protocols = rule.protocols.intersection(protocols) if protocols else rule.protocols


def _ip_proto(rule: Rule, value: str) -> None:
    low, high, negated = comparison(re.sub("[a-z]\\w+", lambda name: str(PROTOCOLS[name[0]]), value.lower()))
    rule.protocols = frozenset(proto for proto in rule.protocols if (low <= proto <= high) != negated)


def _flags(rule: Rule, value: str) -> None:
    """With + others may be set too, with * one is enough, and with ! not all are set."""
    tested, _, ignored = value.upper().replace(" ", "").partition(",")
    bits, mask = (sum({FLAG_BITS[letter] for letter in letters.strip("+*!")}) for letters in (tested, ignored))
    mask = ~mask & (bits if set(tested) & set("+*!") else 0xFF)
    wanted = 0 if "*" in tested else bits
    negated = "*" in tested or "!" in tested
    rule.tests.append(Step(Op.SUMMARY, offset=8, mask=mask, low=wanted, high=wanted, negated=negated))
    rule.protocols &= {TCP}


def _noalert(rule: Rule, value: str) -> None:
    rule.silent = True


def _flowbits(rule: Rule, value: str) -> None:
    if value == "noalert":
        return _noalert(rule, value)
    action, names, *_ = words(value)  # Snort may name a group, which only its resets use
    op, choices = Bit[action.upper()], [name.strip() for name in names.split("|")]
    if "&" in names or "any" in choices or "all" in choices or (len(choices) > 1 and op > Bit.ISNOTSET):
        raise ValueError(value)
    rule.bits += [(op, name, place < len(choices)) for place, name in enumerate(choices, 1)]
    return None


def _threshold(rule: Rule, value: str) -> None:
    settings = dict(word.upper().split() for word in words(value))
    if rule.limit or settings.keys() != {"TYPE", "TRACK", "COUNT", "SECONDS"}:
        raise ValueError(value)
    rule.limit, rule.track = Limit[settings["TYPE"]], Track[settings["TRACK"]]
    rule.count, rule.period = number(settings["COUNT"], 1), number(settings["SECONDS"]) * SECOND


KEYWORDS: dict[str, Callable[[Rule, str], None]] = {
    **payload_keywords.KEYWORDS,
    **dict.fromkeys(("reference", "target", "rawbytes", "prefilter", "tag"), lambda rule, value: None),
    **{name: partial(_integer, name) for name in ("sid", "gid", "rev", "priority")},
    "msg": _message,
    "classtype": _classtype,
    "metadata": _metadata,
    "flow": _flow,
    "flags": _flags,
    "tcp.flags": _flags,
    "ip_proto": _ip_proto,
    "dsize": partial(_field, Op.SUMMARY, 16, 32, None),
    "seq": partial(_field, Op.NUMBERS, 32, 32, (TCP,)),
    "ack": partial(_field, Op.NUMBERS, 0, 32, (TCP,)),
    "itype": partial(_field, Op.NUMBERS, 56, 8, ICMPS),
    "icode": partial(_field, Op.NUMBERS, 48, 8, ICMPS),
    "icmp_id": partial(_field, Op.NUMBERS, 16, 16, ICMPS),
    "icmp_seq": partial(_field, Op.NUMBERS, 0, 16, ICMPS),
    "flowbits": _flowbits,
    "noalert": _noalert,
    "threshold": _threshold,
    "detection_filter": lambda rule, value: _threshold(rule, f"type detection_filter, {value}"),
}
