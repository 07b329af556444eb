"""Turns DNS datagrams into events. A flow follows one question at a time, for as long as forgeries could race it."""

from oddwire.packets.application.messages import Turn
from oddwire.packets.compiler import inline
from oddwire.packets.conformance.events import Event
from oddwire.packets.connection import distance
from oddwire.packets.layout import SECOND

RACE = SECOND  # clients wait at least this long before they ask again
MANY_WRONG_IDS = 10
TRUNCATED, RESPONSE_CODE, NO_ERROR, NO_SUCH_NAME = 0x200, 0xF, 0, 3
LOW_BITS = 0xFFFF_FFFF


@inline
def _is_racing(turn: Turn) -> bool:
    return bool((turn.dialogue.marks != 0) & (abs(distance(turn.dialogue.asked_at, turn.time)) < RACE))


@inline
def question_event(turn: Turn, identity: int, question: int) -> int:
    """`dialogue.marks` gets a bit for each id. Ids that share one can only hide a wrong id."""
    dialogue, racing = turn.dialogue, _is_racing(turn)
    dialogue.marks |= 1 << (identity & 63)
    if (dialogue.question == question & LOW_BITS) & (dialogue.asked == identity):
        return Event.SAME_QUESTION.value
    if racing:
        return Event.NOTHING.value
    dialogue.question, dialogue.asked, dialogue.asked_at, dialogue.waiting = question, identity, turn.time, 0
    return Event.QUESTION.value


@inline
def answer_event(turn: Turn, identity: int, question: int, flags: int, addresses: int) -> int:
    """`addresses` is their sum, since servers rotate them."""
    dialogue = turn.dialogue
    if not _is_racing(turn) or dialogue.question != question & LOW_BITS:
        return Event.NOTHING.value
    if not dialogue.marks >> (identity & 63) & 1:
        dialogue.waiting += 1
        return Event.MANY_WRONG_IDS.value if dialogue.waiting >= MANY_WRONG_IDS else Event.WRONG_ID.value
    if dialogue.asked != identity or flags & (TRUNCATED | RESPONSE_CODE) not in (NO_ERROR, NO_SUCH_NAME):
        return Event.NOTHING.value
    before, dialogue.answer = dialogue.answer, addresses
    return Event.ANSWER.value if before == dialogue.answer else Event.OTHER_ANSWER.value
