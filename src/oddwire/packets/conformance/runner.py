"""Runs every state machine, from one table of moves."""

import numpy as np

from oddwire.packets.application.messages import Messages, Turn, commit, open_dialogue
from oddwire.packets.application.services import VIOLATION
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.events import Event
from oddwire.packets.conformance.machines import ANY, MACHINES, UNKNOWN
from oddwire.packets.memory import Records, record_type

_STEPS = [(protocol, step) for protocol, steps in MACHINES.items() for step in steps]
STATES = tuple(dict.fromkeys([UNKNOWN, *(step.to for _, step in _STEPS if step.to)]))
VIOLATIONS = tuple(dict.fromkeys((protocol, step.violation) for protocol, step in _STEPS if step.violation))
NONE = -1


def _moves() -> Records:
    moves = np.zeros((len(STATES), len(Event)), record_type(to="u1", violation="i1"))
    moves["to"], moves["violation"] = np.arange(len(STATES))[:, None], NONE
    moves["to"][:, Event.LOSS] = STATES.index(UNKNOWN)
    for protocol, (states, event, to, violation) in _STEPS:
        for state in STATES if states == ANY else states.split():
            number = VIOLATIONS.index((protocol, violation)) if violation else NONE
            moves[STATES.index(state), event] = STATES.index(to or state), number
    return moves


MOVES = _moves()


@inline
def move(out: Messages, turn: Turn, state: int, event: int) -> int:
    """Return the next state. No message may be half written."""
    step = MOVES[state, event]
    if step.violation != NONE:
        _report(out, turn, step.violation)
    return int(step.to)


@routine
def tell(out: Messages, turn: Turn, event: int) -> None:
    """Move the machine of the flow's application."""
    turn.dialogue.state = move(out, turn, turn.dialogue.state, event)


@routine
def _report(out: Messages, turn: Turn, violation: int) -> None:
    """Each violation counts once in a flow."""
    open_dialogue(turn)
    if not turn.dialogue.reported >> violation & 1:
        turn.dialogue.reported |= 1 << violation
        by_client = turn.side == turn.flow.originator
        message = commit(out, turn, 0, by_client, True)
        message.service, message.code = VIOLATION, violation
