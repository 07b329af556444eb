"""Packs rules into the arrays that the kernels run."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, count
from operator import attrgetter

import numpy as np

from oddwire.matching.buffers import PAYLOAD
from oddwire.matching.kernels.layout import Kind
from oddwire.matching.kernels.matching import RULE, SIGN, Program
from oddwire.matching.kernels.steps import STEP, WORK, Op, Steps
from oddwire.matching.kernels.verdicts import BIT
from oddwire.matching.placing import Placed
from oddwire.matching.rule import Step
from oddwire.matching.sets import EVERYTHING, Bounds

_step_fields = attrgetter(*STEP.names or ())


class Packed:
    def __init__(self, rules: Sequence[Placed]) -> None:
        self.patterns: list[bytes] = []
        self._text, self._sets = bytearray(), defaultdict[Bounds, int](count(1).__next__, {EVERYTHING: 0})
        self._steps: list[tuple[int, ...]] = []
        self._bits: list[tuple[int, int, bool]] = []
        self._bit_names = defaultdict[str, int](count().__next__)
        packed = np.array([self._rule(placed) for placed in rules], RULE)
        halves = [((bound >> 64) + SIGN, (bound & (1 << 64) - 1) + SIGN) for bounds in self._sets for bound in bounds]
        steps = Steps(np.array(self._steps, STEP), np.frombuffer(self._text, np.uint8), np.zeros(1, WORK))
        self.program = Program(packed, np.array([0, *accumulate(map(len, self._sets))]), np.array(halves), steps)
        self.bits = np.array(self._bits, BIT)

    def _rule(self, placed: Placed) -> tuple[object, ...]:
        rule, first_step, first_bit = placed.rule, len(self._steps), len(self._bits)
        self._steps += map(self._step, rule.tests)
        for named, steps in rule.buffers.items():
            select = Step(Op.SELECT, item=named.buffer, offset=-(named.buffer in rule.dotted))
            self._steps += map(self._step, [select, *steps])
        for op, name, either in sorted(rule.bits, key=lambda bit: bit[0]):
            self._bits.append((self._bit_names[name], op, either))
        fields = {
            **{name: getattr(rule, name) for name in ("count", "period", "states", "limit", "track", "silent")},
            **{name: self._sets[getattr(placed, name)] for name in ("source_ports", "target_ports", "protocols")},
            "first_step": first_step,
            "steps": len(self._steps) - first_step,
            "first_bit": first_bit,
            "bits": len(rule.bits),
            "sources": [self._sets[bounds] for bounds in placed.sources],
            "targets": [self._sets[bounds] for bounds in placed.targets],
            "service": placed.service,
            "both_ways": rule.header.arrow == "<>",
            "anchored": any(step.is_anchored for step in rule.buffers.get(PAYLOAD, ())),
            "on_segments": Kind.SEGMENT in placed.kinds,
            "only_forward": all(step.op not in (Op.BYTE_JUMP, Op.PATTERN) for step in rule.steps),
            "passes": rule.header.action == "pass",
        }
        return tuple(fields[name] for name in RULE.names or ())

    def _step(self, step: Step) -> tuple[int, ...]:
        if step.op == Op.CONTENT:
            step.item = len(self._text)
            self._text += step.text.lower() if step.nocase else step.text
        elif step.op == Op.PATTERN:
            step.item = len(self.patterns)
            self.patterns.append(step.text)
        return tuple(_step_fields(step))
