"""Decides which matches are hits, by what came before: flowbits, passed flows and thresholds."""

import secrets
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from oddwire.matching.kernels.layout import Kind
from oddwire.packets.compiler import inline, kernel, routine
from oddwire.packets.layout import SECOND
from oddwire.packets.memory import Record, Records, fold_multiply, record_type

NOTES, NEIGHBOURS = 1 << 20, 8
STILL_IN_USE = 600 * SECOND
PASSED = -1  # stands for a flowbit


class Bit(IntEnum):
    ISSET = 0
    ISNOTSET = auto()
    SET = auto()
    UNSET = auto()
    TOGGLE = auto()


class Limit(IntEnum):
    LIMIT = 1
    THRESHOLD = auto()
    BOTH = auto()
    DETECTION_FILTER = auto()


class Track(IntEnum):
    BY_RULE = 0
    BY_SRC = auto()
    BY_DST = auto()
    BY_BOTH = auto()


BIT = record_type(name="i4", op="u1", either="?")  # `either` joins a test to the next by "or"
NOTE = record_type(key="i8", time="i8", value="i8")


class Memory(NamedTuple):
    notes: Records  # the last is blank
    seeds: Records
    evicted: Records


def new_memory() -> Memory:
    seeds = np.frombuffer(bytearray(secrets.token_bytes(24)), np.int64)
    return Memory(np.zeros(NOTES + 1, NOTE), seeds, np.zeros(1, np.int64))


@kernel
def decide(rules: Records, bits: Records, memory: Memory, events: Records, matches: Records, any_passes: bool) -> None:
    """Leave each match, in order, the worlds in which it is a hit."""
    moment, passed = -1, 0
    for found in matches:
        rule, event, worlds = rules[found.rule], events[found.event], int(found.worlds)
        if event.moment != moment:
            moment, passed = event.moment, 0
        if any_passes:
            worlds &= ~(passed | _note(memory, event.flow, PASSED, event.time, False).value)
        worlds = _flowbits(memory, bits[rule.first_bit : rule.first_bit + rule.bits], event, worlds)
        if worlds and rule.limit and not _admits(memory, rule, found.rule << 4 | worlds, event):
            worlds = 0
        if worlds and rule.passes:
            passed |= worlds
            if event.kind not in (Kind.SEGMENT.value, Kind.DATAGRAM.value):
                _note(memory, event.flow, PASSED, event.time, True).value |= worlds
        found.worlds = 0 if rule.passes or rule.silent else worlds


@inline
def _flowbits(memory: Memory, bits: Records, event: Record, worlds: int) -> int:
    """The tests come before the changes."""
    either = 0
    for bit in bits:
        if not worlds:
            break
        note = _note(memory, event.flow, bit.name, event.time, bit.op in (Bit.SET.value, Bit.TOGGLE.value))
        if bit.op <= Bit.ISNOTSET.value:
            either |= note.value if bit.op == Bit.ISSET.value else ~note.value
            worlds, either = (worlds, either) if bit.either else (worlds & either, 0)
        elif bit.op == Bit.TOGGLE.value:
            note.value ^= worlds
        else:
            note.value = note.value | worlds if bit.op == Bit.SET.value else note.value & ~worlds
        note.time = event.time
    return worlds


@inline
def _admits(memory: Memory, rule: Record, name: int, event: Record) -> bool:
    source = _mix(memory, event.src_high, event.src_low) if rule.track & Track.BY_SRC.value else 0
    target = _mix(memory, event.dst_high, event.dst_low) if rule.track & Track.BY_DST.value else 0
    note = _note(memory, source + target, name << 32, event.time, True)
    if abs(event.time - note.time) > rule.period:
        note.time, note.value = event.time, 0
    note.value += 1
    if rule.limit == Limit.THRESHOLD.value:
        return bool(note.value % rule.count == 0)
    if rule.limit == Limit.LIMIT.value:
        return bool(note.value <= rule.count)
    return bool(note.value == rule.count if rule.limit == Limit.BOTH.value else note.value > rule.count)


@inline
def _mix(memory: Memory, first: int, second: int) -> int:
    return fold_multiply(fold_multiply(first ^ memory.seeds[0], second ^ memory.seeds[1]), memory.seeds[2] | 1)


@routine
def _note(memory: Memory, owner: int, name: int, time: int, create: bool) -> Record:
    """A new note takes the place of the oldest among its neighbours."""
    key = _mix(memory, owner, name) | 1
    oldest = first = key >> 8 & (NOTES - NEIGHBOURS)
    for place in range(first, first + NEIGHBOURS):
        note = memory.notes[place]
        if note.key == key:
            return note
        oldest = place if not note.key or note.time < memory.notes[oldest].time else oldest
        if not note.key:
            break
    note = memory.notes[oldest if create else NOTES]
    if create:
        memory.evicted[0] += note.key != 0 and abs(time - note.time) < STILL_IN_USE
        note.key, note.time, note.value = key, time, 0
    return note
