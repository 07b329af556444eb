"""The protocols' state machines. An event that a state does not list changes nothing.

Each starts in `unknown`, and falls back to it when the capture loses bytes. No order is wrong there, so a capture
may start midstream or lack one direction.
"""

from typing import NamedTuple

from oddwire.packets.conformance.events import Event

UNKNOWN, ANY = "unknown", "*"


class Step(NamedTuple):
    states: str  # between spaces
    event: Event
    to: str | None = None
    violation: str | None = None


# RFC 9293, sections 3.5, 3.6 and 3.10. Each end has a machine of its own, moved by what it sends.
TCP = (
    Step("unknown reset", Event.SYN, to="syn_sent"),
    Step("unknown syn_sent", Event.ACK, to="established"),
    Step("syn_sent established", Event.FIN, to="fin_sent"),
    Step("established", Event.RESET, to="reset"),  # before that, a reset may only refuse a stale segment
    Step("fin_sent", Event.LATER_DATA, violation="data_after_fin"),
    Step("reset", Event.LATER_DATA, violation="data_after_reset"),
    Step("unknown syn_sent", Event.NO_FLAGS, violation="no_flags"),
    Step("established fin_sent reset", Event.NO_FLAGS, violation="missing_ack"),
    Step(ANY, Event.NO_ACK, violation="missing_ack"),
    Step(ANY, Event.XMAS_FLAGS, violation="xmas_flags"),
    Step(ANY, Event.SYN_WITH_FIN, violation="syn_with_fin"),
    Step(ANY, Event.SYN_WITH_RESET, violation="syn_with_reset"),
    Step(ANY, Event.SYN_TO_ITSELF, violation="syn_to_itself"),
    Step(ANY, Event.OTHER_BYTES, violation="conflicting_overlap"),
)

# RFC 1035, section 7.3, and RFC 5452, sections 4 and 9.1.
DNS = (
    Step(ANY, Event.QUESTION, to="asked"),
    Step("asked answered", Event.SAME_QUESTION, to="asked_again"),  # each copy may get an answer of its own
    Step("asked", Event.ANSWER, to="answered"),
    Step("asked", Event.OTHER_ANSWER, to="answered"),
    Step("answered", Event.OTHER_ANSWER, violation="conflicting_answers"),
    Step("asked asked_again answered", Event.WRONG_ID, violation="unasked_answer"),
    Step("asked asked_again answered", Event.MANY_WRONG_IDS, violation="guessed_ids"),
)

# RFC 9112, sections 5.1, 6.3, 9.2 and 11.2.
HTTP = (
    Step("unknown", Event.FIRST_REQUEST, to="in_step"),
    Step("in_step", Event.SPARE_RESPONSE, violation="unasked_response"),
    Step(ANY, Event.LENGTH_AND_CHUNKS, to="two_lengths", violation="length_and_chunks"),
    Step("two_lengths", Event.REQUEST, to="unknown"),
    Step("two_lengths", Event.CHUNKS_END_ELSEWHERE, to="unknown", violation="conflicting_lengths"),
    Step(ANY, Event.UNEQUAL_LENGTHS, to="unknown", violation="conflicting_lengths"),
    Step(ANY, Event.DISGUISED_LENGTH, to="unknown", violation="disguised_length"),
)

# RFC 959, sections 4.1.1 and 5.4, and RFC 2577, section 3.
FTP = (
    Step("unknown", Event.FTP_START, to="nameless"),
    Step("nameless refused", Event.USER, to="named"),
    Step("named", Event.NOT_LOGGED_IN, to="refused"),
    Step(ANY, Event.LOGGED_IN, to="logged_in"),
    Step("nameless", Event.TRANSFER, violation="transfer_before_login"),
    Step("nameless refused", Event.TRANSFER_STARTS, violation="served_without_login"),
    Step(ANY, Event.PORT_ELSEWHERE, violation="port_of_third_host"),
    Step(ANY, Event.SERVICE_ELSEWHERE, violation="bounce"),
)

# RFC 5321, section 4.1.4, and RFC 3207, section 4.2. Replies play no part, since a client may pipeline (RFC 2920).
SMTP = (
    Step("unknown", Event.SMTP_START, to="ready"),
    Step(ANY, Event.HELLO, to="ready"),
    Step(ANY, Event.MAIL, to="has_sender"),
    Step("has_sender", Event.RECIPIENT, to="has_recipient"),
    Step("ready", Event.RECIPIENT, to="has_recipient", violation="recipient_before_mail"),
    Step("ready has_sender", Event.DATA, violation="data_before_recipient"),
    Step("ready has_sender has_recipient", Event.TEXT_BEHIND_STARTTLS, violation="starttls_injection"),
)

MACHINES = {"tcp": TCP, "dns": DNS, "http": HTTP, "ftp": FTP, "smtp": SMTP}
