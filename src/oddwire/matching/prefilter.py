"""Finds with Hyperscan which rules are worth trying on which events: those whose most telling content is there."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import hyperscan
import numpy as np

from oddwire.matching.buffers import Named
from oddwire.matching.kernels.layout import EVENT_BYTES, KINDS, LANES, MOST_SPANS, Events, lane
from oddwire.matching.kernels.matching import MARK, line_up
from oddwire.matching.kernels.steps import Op
from oddwire.matching.placing import Placed
from oddwire.matching.rule import Rule, Step
from oddwire.packets.memory import Records

COMMON_BYTES = frozenset(b"\0\xff\r\n /.")
TELLING = 9  # three uncommon bytes
FARTHEST_ANCHOR = 32
LONGEST_PATTERN = 64
PLAIN_GROUPS = 2 * KINDS  # of the rules with no such content, by kind and direction


def _strength(step: Step) -> int:
    return sum(1 if byte in COMMON_BYTES else 3 for byte in set(step.text)) + min(step.size // 4, 3)


def _is_near_start(step: Step) -> bool:
    return step.is_anchored and step.offset + step.reach - step.size <= FARTHEST_ANCHOR


def _best_content(rule: Rule) -> tuple[Named, Step] | None:
    """A weak content would be found all over the payloads, and each find costs a call into Python."""
    contents = [
        (named, step)
        for named, steps in rule.buffers.items()
        for step in steps
        if step.op == Op.CONTENT and not step.negated
        if _strength(step) >= TELLING - 3 or _is_near_start(step)
    ]
    return max(contents, key=lambda pair: (pair[1].preferred, _strength(pair[1])), default=None)


def _spelt(text: bytes) -> bytes:
    return b"\\x" + text.hex("x").encode().replace(b"x", b"\\x")


def _expression(step: Step, dotted: bool) -> bytes:
    text = step.text[:LONGEST_PATTERN]
    if dotted:  # the dot before a name is not searched
        text = text.removeprefix(b".") or MARK.tobytes()
    literal = b"(?i)" * step.nocase + _spelt(text)
    if not dotted and _is_near_start(step) and _strength(step) < TELLING + 3:
        latest = step.offset + step.reach - step.size
        return _spelt(MARK.tobytes()) + b".{%d,%d}" % (step.offset, latest) * (latest > 0) + literal
    return literal


class Prefilter:
    """Rules that share a pattern in a lane are a group: `members[starts[group]:starts[group + 1]]`."""

    def __init__(self, rules: Sequence[Placed]) -> None:
        self.wanted, self.wanted_kinds = np.zeros(LANES, np.bool_), np.zeros(KINDS, np.bool_)
        groups: list[list[int]] = [[] for _ in range(PLAIN_GROUPS)]
        lanes: defaultdict[int, dict[bytes, int]] = defaultdict(dict)
        for number, placed in enumerate(rules):
            rule, best = placed.rule, _best_content(placed.rule)
            expression = _expression(best[1], best[0].buffer in rule.dotted) if best else b""
            for kind in placed.kinds:
                self.wanted_kinds[kind] = True
                for to_server in placed.directions:
                    self.wanted[[lane(kind, to_server, named.buffer) for named in rule.buffers]] = True
                    group = 2 * kind + to_server
                    if best:
                        group = lanes[lane(kind, to_server, best[0].buffer)].setdefault(expression, len(groups))
                        groups += [[]] * (group == len(groups))
                    groups[group].append(number)
        self.starts = np.array([0, *accumulate(map(len, groups))])
        self.members = np.array([number for group in groups for number in group], np.int64)
        self._databases: dict[int, Any] = {number: _compiled(patterns) for number, patterns in lanes.items()}
        self._searched = np.isin(np.arange(LANES), [*lanes])
        self._has_plain = np.diff(self.starts[: PLAIN_GROUPS + 1]) > 0
        self._scratch, self._ends = np.empty(2 * EVENT_BYTES, np.uint8), np.empty(MOST_SPANS, np.int64)

    def candidates(self, events: Events) -> Records:
        """Return pairs of an event and a group, in 32 bits each."""
        cursor = events.cursor[0]
        made = events.events[: cursor["events"]]
        plain = 2 * made["kind"] + made["to_server"]
        numbers = np.flatnonzero(self._has_plain[plain])
        lanes = events.spans["lane"][: cursor["spans"]].copy()
        spans = np.flatnonzero(self._searched[lanes])
        spans = spans[np.argsort(lanes[spans], kind="stable")]
        return np.concatenate([numbers << 32 | plain[numbers], *self._found(events, spans, lanes[spans])])

    def _found(self, events: Events, spans: Records, lanes: Records) -> Iterator[Records]:
        while count := line_up(events, spans, self._scratch, self._ends):
            ends, finds = self._ends[:count], array("q")
            lasts = np.flatnonzero(np.diff(lanes[:count], append=-1))
            start = 0
            for number, end in zip(lanes[lasts].tolist(), ends[lasts].tolist(), strict=True):
                self._databases[number].scan(self._scratch.data[start:end], _note, context=(finds.append, start))
                start = end
            found = np.frombuffer(finds, np.int64)
            owners = events.spans["event"][spans[np.searchsorted(ends, found >> 32)]]
            yield np.unique(owners.astype(np.int64) << 32 | found & 0xFFFF_FFFF)
            spans, lanes = spans[count:], lanes[count:]


def _note(group: int, start: int, end: int, flags: int, context: Any) -> None:
    context[0]((context[1] + end) << 32 | group)


def _compiled(patterns: dict[bytes, int]) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile([*patterns], [*patterns.values()], flags=hyperscan.HS_FLAG_DOTALL)
    return database
