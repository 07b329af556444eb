"""Runs a rule's steps on an event: contents, patterns and tests of numbers, with backtracking."""

from enum import IntEnum, auto
from typing import NamedTuple

from oddwire.matching.kernels.callbacks import call
from oddwire.matching.kernels.layout import Buffer, Events, digit, lower
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, Records, record_type, u8

MOST_STEPS = 256
MOST_RETRIES = 3000  # as Suricata's inspection-recursion-limit
UNBOUNDED = 1 << 40
NO_MATCH, GAVE_UP = -1, -2


class Op(IntEnum):
    SUMMARY = 0  # a number of the event
    NUMBERS = auto()
    SELECT = auto()  # the buffer that the following steps look at
    SIZE = auto()
    DATA_AT = auto()
    BYTE_TEST = auto()
    BYTE_JUMP = auto()
    CONTENT = auto()
    PATTERN = auto()


STEP = record_type(
    offset="i8",  # from the start or the cursor; for a number, the bits to shift it by
    reach="i8",  # from the offset; for a jump, what is added after it
    low="i8",  # for a jump, the multiplier
    high="i8",
    mask="i8",
    item="i4",  # a buffer, a pattern's number, or where a content starts in the text
    size="i4",
    base="u1",  # of a number that is written in digits
    op="u1",
    negated="?",
    relative="?",
    nocase="?",
    at_end="?",
    little="?",
    aligned="?",
    from_start="?",
)
WORK = record_type(search="i8", gave_up="i8", cursors=("i8", (MOST_STEPS,)), resumes=("i8", (MOST_STEPS,)))


class Steps(NamedTuple):
    steps: Records
    text: Bytes
    work: Records


@routine
def holds(program: Steps, rule: Record, events: Events, event: Record, first: int, last: int) -> bool:
    """Of the payload, look only at the bytes from `first` to `last`."""
    work, data = program.work[0], events.content
    number = start = end = cursor = resume = retries = 0
    while number < rule.steps:
        step = program.steps[rule.first_step + number]
        work.cursors[number], found, after = cursor, NO_MATCH, cursor
        if step.op <= Op.NUMBERS.value:
            passed = _in_range(step, (event.numbers if step.op else event.summary) >> step.offset)
        elif step.op == Op.SELECT.value:
            start, end = _select(events, event, step, first, last)
            passed, after = start >= 0, start
        elif step.op >= Op.CONTENT.value:
            origin = cursor if step.relative else start
            if step.op == Op.CONTENT.value:
                found = _content(program.text, step, data, max(start, resume), origin, end)
                stop = found + step.size
            else:
                found = call(work.search, step.item, origin, end, max(origin, resume))
                found, stop = (found >> 32, found & 0xFFFF_FFFF) if found >= 0 else (found, 0)
            unbounded = step.op == Op.CONTENT.value and step.reach == UNBOUNDED and not step.negated
            if found == GAVE_UP or (found < 0 and unbounded and not resume and rule.only_forward):
                work.gave_up += found == GAVE_UP
                return False
            passed, after = (found >= 0) != step.negated, cursor if step.negated else stop
        else:
            passed, after = _measure(step, data, start, cursor if step.relative else start, end)
            after = after if step.op == Op.BYTE_JUMP.value else cursor
        work.resumes[number] = found + 1 if found >= 0 and not step.negated else 0
        if passed:
            number, cursor, resume = number + 1, after, 0
            continue
        number = _retry(program, rule.first_step, number)
        retries += 1
        if number < 0 or retries > MOST_RETRIES:
            work.gave_up += number >= 0
            return False
        cursor, resume = work.cursors[number], work.resumes[number]
    return True


@inline
def _retry(program: Steps, first: int, failed: int) -> int:
    """Return the latest step whose next match may help the one that failed, or -1."""
    if not program.steps[first + failed].relative:
        return -1
    for number in range(failed - 1, -1, -1):
        step = program.steps[first + number]
        if program.work[0].resumes[number]:
            return number
        if step.op == Op.SELECT.value or (step.op == Op.BYTE_JUMP.value and not step.relative):
            break
    return -1


@inline
def _in_range(step: Record, value: int) -> bool:
    return bool((step.low <= value & step.mask <= step.high) != step.negated)


@inline
def _select(events: Events, event: Record, step: Record, first: int, last: int) -> tuple[int, int]:
    for number in range(event.first_span, event.first_span + event.spans):
        span = events.spans[number]
        if span.buffer == step.item == Buffer.PAYLOAD.value:
            return span.start + first, min(span.start + last, span.end)
        if span.buffer == step.item:
            return span.start + step.offset, int(span.end)
    return -1, -1


@inline
def _content(text: Bytes, step: Record, data: Bytes, earliest: int, origin: int, end: int) -> int:
    first, last = max(origin + step.offset, earliest), min(origin + step.offset + step.reach, end) - step.size
    if step.at_end:
        first = max(first, end - step.size)
    fold = 0x20 if step.nocase else 0
    head, tail = u8(text, step.item) | fold, u8(text, step.item + step.size - 1) | fold
    for at in range(first, last + 1):
        if (u8(data, at) | fold == head) & (u8(data, at + step.size - 1) | fold == tail):
            same = 0
            while same < step.size:
                byte = u8(data, at + same)
                if (lower(byte) if fold else byte) != u8(text, step.item + same):
                    break
                same += 1
            if same == step.size:
                return at
    return NO_MATCH


@inline
def _measure(step: Record, data: Bytes, start: int, origin: int, end: int) -> tuple[bool, int]:
    """Return whether a test passes, and where a jump lands."""
    at = origin + step.offset
    if step.op == Op.SIZE.value:
        return _in_range(step, end - start), at
    if step.op == Op.DATA_AT.value:
        return (at <= end if step.relative else at < end) != step.negated, at
    if at < start or at + max(step.size, 1) > end:
        return False, at
    value = size = 0
    while size < step.size and (not step.base or digit(u8(data, at + size)) < step.base):
        byte = u8(data, at + size)
        value = (
            value * step.base + digit(byte)
            if step.base
            else value | byte << 8 * size
            if step.little
            else value << 8 | byte
        )
        size += 1
    if step.op == Op.BYTE_TEST.value:
        return size > 0 and _in_range(step, value), at
    leap = min(value, UNBOUNDED) * step.low
    landing = (start if step.from_start else at + size) + ((leap + 3) & -4 if step.aligned else leap) + step.reach
    return (size > 0 or not step.size) and value >= 0 and start <= landing <= end, landing
