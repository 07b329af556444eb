"""Turns the lines of FTP and SMTP into events."""

import numpy as np

from oddwire.packets.application.lines import AFTER_LOSS, SPACE, token, word
from oddwire.packets.application.messages import Messages, Turn
from oddwire.packets.application.services import FTP, SMTP
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.events import Event
from oddwire.packets.conformance.runner import tell
from oddwire.packets.memory import Bytes, u8
from oddwire.records.protocols import FIRST_USER_PORT

FROM_CLIENT, FROM_SERVER = True, False
# The first words of lines. PORT, EPRT and STARTTLS are events only if what follows them is wrong.
MEANINGS = {
    (FTP, FROM_CLIENT, "user auth"): Event.USER,
    (FTP, FROM_CLIENT, "retr stor stou appe list nlst mlsd dele rnfr site"): Event.TRANSFER,
    (FTP, FROM_CLIENT, "port eprt"): Event.PORT_ELSEWHERE,
    (FTP, FROM_SERVER, "202 230 232"): Event.LOGGED_IN,
    (FTP, FROM_SERVER, "530"): Event.NOT_LOGGED_IN,
    (FTP, FROM_SERVER, "125 150 350"): Event.TRANSFER_STARTS,
    (SMTP, FROM_CLIENT, "helo ehlo lhlo rset"): Event.HELLO,
    (SMTP, FROM_CLIENT, "mail send soml saml"): Event.MAIL,
    (SMTP, FROM_CLIENT, "rcpt"): Event.RECIPIENT,
    (SMTP, FROM_CLIENT, "data bdat"): Event.DATA,
    (SMTP, FROM_CLIENT, "starttls"): Event.TEXT_BEHIND_STARTTLS,
}
WORDS = np.array(
    [
        (word(text.encode()), 2 * service + from_client, event)
        for (service, from_client, texts), event in MEANINGS.items()
        for text in texts.split()
    ]
)
EPRT, IPV4_FAMILY = word(b"eprt"), ord("1")


@routine
def check_line(out: Messages, turn: Turn, data: Bytes, at: int, end: int, whole: bool, more_text: bool) -> None:
    """`more_text` says whether another command came with it."""
    sender, service, from_client = turn.sender, turn.flow.service, turn.side == turn.flow.originator
    if sender.phase == AFTER_LOSS or not whole:
        tell(out, turn, Event.LOSS.value)
    elif from_client & (not turn.dialogue.begun) & (sender.syn > 0) & (sender.tries <= 1):
        tell(out, turn, Event.FTP_START.value if service == FTP else Event.SMTP_START.value)
    turn.dialogue.begun |= from_client
    verb, verb_end = token(data, at, end, SPACE)
    event = Event.NOTHING.value
    for row in range(len(WORDS)):
        if (WORDS[row, 0] == verb) & (WORDS[row, 1] == 2 * service + from_client):
            event = WORDS[row, 2]
    if event == Event.PORT_ELSEWHERE:
        event = _port_event(sender.low, data, verb_end, end, verb == EPRT)
    if whole & (more_text | (event != Event.TEXT_BEHIND_STARTTLS)):
        tell(out, turn, event)


@inline
def _port_event(client: int, data: Bytes, at: int, end: int, extended: bool) -> int:
    """Read `h,h,h,h,p,p`, or `|1|h.h.h.h|p|` (RFC 2428). Of an IPv6 address only the port is judged."""
    earlier = number = 0  # a byte for each number before the last
    for place in range(at, end):
        digit = u8(data, place) - 0x30
        if 0 <= digit <= 9:
            number = number * 10 + digit
        elif place + 1 < end and u8(data, place + 1) != SPACE:
            earlier, number = earlier << 8 | number & 0xFF, 0
    host, port = (earlier, number) if extended else (earlier >> 8, (earlier & 0xFF) << 8 | number)
    is_ipv6 = extended and end - at > 2 and u8(data, at + 2) != IPV4_FAMILY
    if not is_ipv6 and (host ^ client) & 0xFFFF_FFFF == 0:
        return Event.NOTHING.value
    if 0 < port < FIRST_USER_PORT:
        return Event.SERVICE_ELSEWHERE.value
    return Event.NOTHING.value if is_ipv6 else Event.PORT_ELSEWHERE.value
