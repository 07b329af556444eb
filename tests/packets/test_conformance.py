import pytest
from hypothesis import given
from hypothesis import strategies as st
from wire import CLIENT, SERVER, capture, turns

import oddwire
from oddwire.packets.conformance.machines import TCP
from oddwire.packets.conformance.runner import STATES, VIOLATIONS
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG
from oddwire.synthetic import frames
from oddwire.synthetic.stories.violations import OK, TWO_LENGTHS, answer, question


@pytest.fixture
def violations(save):
    return lambda packets: oddwire.flows(save(capture(*packets)), table="violations")["violation"].to_list()


def flat(parts):
    return [packet for part in parts for packet in part]


def lines(script):
    """Lines that start with a digit are the server's. A plus joins those that are sent together."""
    texts = (text.replace("+", "\r\n").encode() + b"\r\n" for text in script.split(";"))
    return [[text] if text[:1].isdigit() else text for text in texts]


def sent(flags, seq=101, data=b""):
    return frames.tcp(CLIENT, 50000, SERVER, 80, flags, seq, 501, data)


OPEN = [sent(SYN, 100), frames.tcp(SERVER, 80, CLIENT, 50000, SYN | ACK, 500, 101), sent(ACK)]
GET = b"GET / HTTP/1.1\r\n\r\n"


def test_states_and_violations_fit_their_bits():
    assert {step.to for step in TCP if step.to} == set(STATES[1:5])
    assert STATES[3:5] == ("fin_sent", "reset")
    assert len(VIOLATIONS) <= 32


@pytest.mark.parametrize(
    ("packets", "expected"),
    [
        ([sent(SYN | FIN)] * 3, ["syn_with_fin"]),
        ([sent(SYN | RST)], ["syn_with_reset"]),
        ([sent(FIN | PSH | URG)], ["xmas_flags"]),
        ([sent(0)], ["no_flags"]),
        ([*OPEN, sent(0)], ["missing_ack"]),
        ([frames.tcp(SERVER, 139, SERVER, 139, SYN)], ["syn_to_itself"]),
        ([*OPEN, sent(FIN | ACK), sent(ACK, 102, b"more")], ["data_after_fin"]),
        ([*OPEN, sent(RST), sent(ACK, 101, b"more")], ["data_after_reset"]),
        ([*OPEN, sent(FIN | ACK, 105), sent(ACK, 101, b"late"), sent(RST, 106, b"why")], []),
        ([sent(SYN, 100), sent(RST, 7), *OPEN, sent(ACK, 101, GET)], []),
        ([*OPEN, sent(ACK, 105, b"/good"), sent(ACK, 105, b"/evil")], ["conflicting_overlap"]),
        ([*OPEN, sent(ACK, 101, b"GET /a"), sent(ACK, 106, b"\0"), sent(ACK, 105, b"/ab")], []),
        ([*flat(turns(GET, [OK.replace(b"200", b"302")])), *turns(GET, [OK])[-1]], ["conflicting_overlap"]),
        ([question(1), answer(1, 1), answer(1, 2)], ["conflicting_answers"]),
        ([question(1), answer(1, 1), answer(1, 1)], []),
        ([question(1), answer(1, 1), (3, answer(1, 2))], []),
        ([question(1), question(1), answer(1, 1), answer(1, 2)], []),
        ([question(1), *(answer(n, 6, asked=1) for n in range(2, 20))], ["unasked_answer", "guessed_ids"]),
        ([answer(n, 6, asked=1) for n in range(2, 20)], []),
    ],
)
def test_segments_and_datagrams(violations, packets, expected):
    assert violations(packets) == expected


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([b"POST / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 2\r\n\r\nhi"], ["conflicting_lengths"]),
        ([b"POST / HTTP/1.1\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nhi"], []),
        ([TWO_LENGTHS % 6 + b"0\r\n\r\nG"], ["length_and_chunks", "conflicting_lengths"]),
        ([TWO_LENGTHS % 3 + b"8\r\nSMUGGLED\r\n0\r\n\r\n"], ["length_and_chunks", "conflicting_lengths"]),
        ([TWO_LENGTHS % 12 + b"2\r\nhi\r\n0\r\n\r\n"], ["length_and_chunks"]),
        ([b"POST / HTTP/1.1\r\nTransfer-Encoding : chunked\r\n\r\n"], ["disguised_length"]),
        ([TWO_LENGTHS.replace(b"chunked", b"xchunked") % 4], ["disguised_length"]),
        ([GET, [OK + OK]], ["unasked_response"]),
        ([GET, [OK + OK.replace(b"200", b"408")]], []),
        (lines("220 Hi;RETR a;530 No"), ["transfer_before_login"]),
        (lines("220 Hi;SITE CPFR /a;350 Go on"), ["transfer_before_login", "served_without_login"]),
        (lines("220 Hi;USER a;331 More;PASS b;530 No;LIST;150 Here"), ["served_without_login"]),
        (lines("220 Hi;USER a;230 In;PORT 10,0,0,9,200,1;EPRT |1|10.0.0.9|25|"), ["port_of_third_host", "bounce"]),
        (lines("220 Hi;EHLO me;RCPT TO:<a>"), ["recipient_before_mail"]),
        (lines("220 Hi;EHLO me;250 OK;AUTH PLAIN AGEAYg==;235 In;MAIL FROM:<a>;DATA"), ["data_before_recipient"]),
        (lines("220 Hi;EHLO me;STARTTLS+RSET"), ["starttls_injection"]),
    ],
)
def test_dialogues(violations, messages, expected):
    assert violations(flat(turns(*messages))) == expected


HONEST = [
    [GET + GET, [OK], [OK], TWO_LENGTHS.replace(b"Content", b"X") % 1 + b"2\r\nhi\r\n0\r\n\r\n", [OK], GET, [OK]],
    lines("220 Hi;FEAT;211 No;USER a;331 More;PASS b;530 No;USER c+PASS d;331 More+230 In;LIST;150 Here"),
    lines("220 Hi;USER a;230 In;PORT 10,0,0,1,0,20;200 OK;EPRT |1|10.0.0.1|999|;EPRT |2|fd00::1|50001|;RETR a;150 OK"),
    lines("220 Hi;EHLO me;250 OK;MAIL FROM:<a>+RCPT TO:<b>+DATA;250 OK+550 No+554 No"),
    lines("220 Hi;EHLO me;250 OK;STARTTLS;454 No;MAIL FROM:<a>;250 OK;RCPT TO:<b>;250 OK;DATA;354 Go;RCPT me+."),
]


@given(st.randoms(use_true_random=True))
def test_no_loss_or_late_start_or_missing_direction_makes_honest_traffic_wrong(violations, rng):
    packets = []
    for sport in range(40000, 40100):
        whole = flat(turns(*rng.choice(HONEST), size=rng.choice([9, 1400]), sport=sport))
        start, loss, unseen = rng.choice([0, 0, 2, 5]), rng.choice([0, 0.1, 0.3]), rng.choice([None, None, 1, 2])
        kept = [packet for packet in whole[start:] if rng.random() >= loss and packet[15] != unseen]
        packets += [copy for packet in kept for copy in [packet] * rng.choice([1, 1, 2])]
    assert violations(packets) == []
