"""SSH banners (RFC 4253), and logins to FTP, SMTP, POP3 and IMAP.

In those four, each of the client's lines gets one final reply, in order. `dialogue.marks` queues a bit for each
line that is `waiting`, set if it tried to log in. Messages are the lines that may name the user, and the verdicts.
"""

from oddwire.packets.application.lines import AFTER_LOSS, AT_MESSAGE, DONE, NO_LINE, SPACE, line, token, word
from oddwire.packets.application.messages import Messages, Turn, commit, put_field
from oddwire.packets.application.services import FTP, IMAP, POP3, SMTP, SSH
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.commands import check_line
from oddwire.packets.memory import Bytes, Record, be32, u8

FAILURE, SUCCESS, UNDECIDED, GO_ON, NOT_FINAL = range(5)
MOST_WAITING = 62
LINE = 0  # a message's one field

BANNER, LITERAL_END = int.from_bytes(b"SSH-"), ord("}")
USER, PASS, AUTH, OK = map(word, (b"user", b"pass", b"auth", b"ok"))
APOP, LOGIN, AUTHENTICATE = map(word, (b"apop", b"login", b"authenticate"))
MAIL_CONTENT = tuple(map(word, (b"data", b"bdat")))
PLUS, STAR, POP3_OK, POP3_ERROR, LOGGED_IN = map(word, (b"+", b"*", b"+ok", b"-err", b"230"))


@routine
def read(out: Messages, turn: Turn, data: Bytes, at: int, end: int, last: bool) -> int:
    """Return where the next line starts, or `at` to wait for more."""
    text_end, next_line = line(data, at, end)
    if next_line == NO_LINE and not last:
        return at
    from_client = turn.side == turn.flow.originator
    if turn.flow.service in (FTP, SMTP) and not (from_client and turn.dialogue.continues):
        more_text = NO_LINE < next_line < end and u8(data, next_line) > SPACE
        check_line(out, turn, data, at, text_end, next_line != NO_LINE, more_text)
    if turn.flow.service == SSH:
        if text_end - at >= 4 and be32(data, at) == BANNER:
            put_field(out, LINE, data, at, text_end)
            commit(out, turn, 0, from_client, turn.dialogue.asked > 0)
            turn.dialogue.asked += 1
            turn.sender.phase = DONE
    elif from_client:
        _command(out, turn, data, at, text_end)
    else:
        _reply(out, turn, data, at, text_end)
    return end if next_line == NO_LINE else next_line


@inline
def _command(out: Messages, turn: Turn, data: Bytes, at: int, end: int) -> None:
    dialogue, service = turn.dialogue, turn.flow.service
    continues = dialogue.continues
    if service == IMAP and not continues:
        at = min(token(data, at, end, SPACE)[1] + 1, end)  # past the tag
    verb, verb_end = token(data, at, end, SPACE)
    # FTP's AUTH starts TLS, and POP3's without an argument lists mechanisms.
    is_sasl = verb == AUTHENTICATE or (verb == AUTH and service != FTP and verb_end + 1 < end)
    attempt = not dialogue.logged_in and (continues or is_sasl or verb in (PASS, APOP, LOGIN))
    names = verb == USER and not dialogue.logged_in
    # Of the lines that continue an attempt, only the first can be the name. The others are secret.
    if (dialogue.names_next and turn.sender.phase != AFTER_LOSS) if continues else attempt or names:
        put_field(out, LINE, data, at, verb_end if verb == PASS else _first_control(data, at, end))
        commit(out, turn, dialogue.asked - continues, True, False)
    dialogue.asked += attempt and not continues
    ends_in_literal = service == IMAP and end > at and u8(data, end - 1) == LITERAL_END
    one_argument = token(data, verb_end + 1, end, SPACE)[1] >= end
    dialogue.names_next = not continues and one_argument and (is_sasl or ends_in_literal)
    turn.sender.phase = AT_MESSAGE
    if service == SMTP and verb in MAIL_CONTENT and not continues:
        turn.sender.phase = turn.receiver.phase = DONE
    # After a literal with a plus, an IMAP command goes on with no reply between (RFC 7888).
    dialogue.continues = attempt and ends_in_literal and u8(data, max(end - 2, at)) == PLUS
    if not dialogue.continues and dialogue.waiting < MOST_WAITING:
        dialogue.marks |= int(attempt) << dialogue.waiting
        dialogue.waiting += 1


@inline
def _first_control(data: Bytes, at: int, end: int) -> int:
    while at < end and u8(data, at) >= SPACE:
        at += 1
    return at


@inline
def _verdict(service: int, data: Bytes, at: int, end: int) -> int:
    first, first_end = token(data, at, end, SPACE)
    if service in (POP3, IMAP) and first == PLUS:
        return GO_ON
    if service == POP3:
        return SUCCESS if first == POP3_OK else FAILURE if first == POP3_ERROR else NOT_FINAL
    if service == IMAP:
        return NOT_FINAL if first == STAR else SUCCESS if token(data, first_end + 1, end, SPACE)[0] == OK else FAILURE
    if first_end - at != 3 or first & 0xF0F0F0 != 0x303030:
        return NOT_FINAL
    digit = u8(data, at) & 0xF
    return (NOT_FINAL, NOT_FINAL, SUCCESS, GO_ON, UNDECIDED, FAILURE)[digit] if digit < 6 else NOT_FINAL


@inline
def _next_waiting(dialogue: Record) -> bool:
    attempt = dialogue.marks & 1 != 0
    dialogue.marks >>= 1
    dialogue.waiting -= 1
    return bool(attempt)


@inline
def _reply(out: Messages, turn: Turn, data: Bytes, at: int, end: int) -> None:
    dialogue, verdict = turn.dialogue, _verdict(turn.flow.service, data, at, end)
    if verdict == NOT_FINAL or dialogue.waiting == 0 or dialogue.logged_in:
        return
    # After a loss, take it for the reply to the latest line, and leave earlier attempts undecided.
    while turn.sender.phase == AFTER_LOSS and dialogue.waiting > 1:
        dialogue.answered += _next_waiting(dialogue)
    turn.sender.phase = AT_MESSAGE
    attempt = _next_waiting(dialogue)
    if attempt and verdict == GO_ON:
        dialogue.continues = True
    elif attempt or token(data, at, end, SPACE)[0] == LOGGED_IN:  # FTP may ask for no password
        commit(out, turn, min(dialogue.answered, dialogue.asked - attempt), False, True).outcome = verdict
        dialogue.answered += 1
        dialogue.logged_in = verdict == SUCCESS
        if dialogue.logged_in and turn.flow.service in (POP3, IMAP):  # the others' state machines go on
            turn.sender.phase = turn.receiver.phase = DONE
