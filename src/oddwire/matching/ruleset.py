"""Reads files of rules. What cannot be applied whole is skipped and counted."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from oddwire.errors import OddwireError
from oddwire.matching.kernels.verdicts import Bit
from oddwire.matching.keywords import parse
from oddwire.matching.placing import Placed, place
from oddwire.matching.sets import EVERYTHING, Sets, of_networks
from oddwire.matching.syntax import UnusableError, statements
from oddwire.records.networks import PRIVATE, Networks
from oddwire.records.wording import counted, listed

MOST_REASONS = 12
VARIABLE = re.compile(r"(?:ip|port)?var\s+(\w+)\s+(.+)")
CHANGED_BIT = re.compile(r"flowbits\s*:\s*(?:set|unset|toggle)\s*,\s*([^;\s]+)")


@dataclass
class Ruleset:
    rules: list[Placed] = field(default_factory=list)
    """In the order that they are applied."""
    skipped: Counter[str] = field(default_factory=Counter)
    first_skipped: dict[str, str] = field(default_factory=dict)

    def skip(self, reason: str, where: str) -> None:
        self.skipped[reason] += 1
        self.first_skipped.setdefault(reason, where)

    def account(self) -> str:
        reasons = [
            f"{why} ({count:,}, first at {self.first_skipped[why]})" for why, count in self.skipped.most_common()
        ]
        total = counted(self.skipped.total() + len(self.rules), "rule")
        return f"skipped {self.skipped.total():,} of {total}, for {listed(reasons, len(reasons), MOST_REASONS)}"


def read_rules(texts: Mapping[str, str], variables: Mapping[str, str], home: Networks | None) -> Ruleset:
    """`texts` are by file name. Of rules with one sid, the highest revision holds."""
    lines = [(f"{name}:{number}", line) for name, text in texts.items() for number, line in statements(text)]
    defined = {found[1]: found[2] for _, line in lines if (found := VARIABLE.fullmatch(line))}
    if home:
        defined.pop("HOME_NET", None)
    variables = {name.strip().removeprefix("$"): str(value) for name, value in variables.items()}
    worlds, ruleset = _worlds({**defined, **variables}, home), Ruleset()
    for name, value in variables.items():
        if not worlds[0].understand(value):
            raise OddwireError(
                f"the variable {name} is {value!r}; write one like HTTP_PORTS=[80,8080] or DNS_SERVERS=10.0.0.53"
            )
    usable: dict[tuple[int, int | None], tuple[str, str, Placed]] = {}
    unkept_bits: set[str] = set()
    for where, line in lines:
        try:
            if not VARIABLE.fullmatch(line):
                rule = (placed := place(parse(line), worlds)).rule
                if rival := usable.get((rule.gid, rule.sid)):
                    ruleset.skip("a repeated sid", where)
                if not rival or rule.rev > rival[2].rule.rev:
                    usable[rule.gid, rule.sid] = where, line, placed
        except UnusableError as error:
            ruleset.skip(str(error), where)
            unkept_bits.update(CHANGED_BIT.findall(line))
    while doubtful := [key for key, (_, _, placed) in usable.items() if _relies_on(placed, unkept_bits)]:
        for where, line, _ in map(usable.pop, doubtful):
            ruleset.skip("a flowbit of a skipped rule", where)
            unkept_bits.update(CHANGED_BIT.findall(line))
    ruleset.rules = sorted((placed for _, _, placed in usable.values()), key=_turn)
    if not ruleset.rules:
        why = ruleset.account() if ruleset.skipped else "there are only comments"
        raise OddwireError(f"no rule of {listed([*texts], len(texts))} can be used: {why}")
    return ruleset


def _worlds(variables: Mapping[str, str], home: Networks | None) -> tuple[Sets, Sets]:
    """Until home is inferred, only the private networks are sure to be part of it."""
    surely = of_networks((home or PRIVATE).members)
    return Sets(variables, surely), Sets(variables, surely if home else EVERYTHING)


def _relies_on(placed: Placed, bits: set[str]) -> bool:
    """A bit that is wrongly unset makes `isnotset` raise false alarms. It only keeps `isset` quiet."""
    return any(op == Bit.ISNOTSET and name in bits for op, name, _ in placed.rule.bits)


def _turn(placed: Placed) -> tuple[bool, bool, bool, int]:
    """Suricata's order: passes, then the rules that change flowbits, and last those that only test them."""
    rule = placed.rule
    changes, tests = (any((op > Bit.ISNOTSET) == changing for op, _, _ in rule.bits) for changing in (True, False))
    return rule.header.action != "pass", not changes, tests, rule.sid or 0
