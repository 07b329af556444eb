import base64
import random
import ssl
import struct
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from hypothesis import given
from hypothesis import strategies as st
from wire import CLIENT, SERVER, capture, turns

import oddwire
from oddwire.packets.application.quic import VERSIONS, initial_keys
from oddwire.records.protocols import SYN
from oddwire.synthetic import frames

SECRET = b"hunter2"


@pytest.fixture
def table(save):
    def read(name, parts, *columns):
        rows = oddwire.flows(save(capture(*(packet for part in parts for packet in part))), table=name)
        assert SECRET.decode() not in str(rows.rows())
        return rows.select(columns).rows()

    return read


def client_hello(name="www.example.org"):
    context, sent = ssl.create_default_context(), ssl.MemoryBIO()
    context.set_alpn_protocols(["h2", "http/1.1"])
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


def dns(name, kind=1, answers=None, code=0, identity=7):
    flags = 0x0100 if answers is None else 0x8180 | code
    question = b"".join(bytes([len(label)]) + label for label in name.split(b".")) + struct.pack("!BHH", 0, kind, 1)
    records = [struct.pack("!HHHIH", 0xC00C, rtype, 1, 60, len(data)) + data for rtype, data in answers or ()]
    return struct.pack("!6H", identity, flags, 1, len(records), 0, 0) + question + b"".join(records)


def lookup(name, answers, client=CLIENT, port=53, **options):
    return [
        frames.udp(client, 50000, SERVER, port, dns(name)),
        frames.udp(SERVER, port, client, 50000, dns(name, answers=answers, **options)),
    ]


def over_tcp(message):
    return len(message).to_bytes(2) + message


HELLO = client_hello()
WEB = (
    b"HEAD /a HTTP/1.1\r\nhOsT:  one\r\nCookie: id=hunter2\r\nAuthorization: Basic hunter2\r\n\r\n"
    b"POST /b?user=x&password=hunter2 HTTP/1.1\r\nHost: one\r\nContent-Length: 21\r\n\r\nGET /not HTTP/1.1\r\n\r\n",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n"
        b"HTTP/1.1 201 Made\r\nTransfer-Encoding: chunked\r\n\r\n13\r\nHTTP/1.1 500 No\r\n\r\n\r\n0\r\nX: y\r\n\r\n"
    ],
    b"GET http://me:hunter2@two/\x00 HTTP/1.0\nHost: two\n\n",
    [b"HTTP/1.0 404 Gone\r\nSet-Cookie: hunter2\r\n\r\nsorry"],
)
DIALOGUES = {
    "http": (
        WEB,
        ("method", "host", "uri", "status"),
        [
            ("HEAD", "one", "/a", 200),
            ("POST", "one", "/b?user=x&password=***", 201),
            ("GET", "two", r"http://***@two/\x00", 404),
        ],
    ),
    "tls": (
        (HELLO, [b"\x16\x03\x03\x00\x02\x02\x00"]),
        ("server_name", "alpn"),
        [("www.example.org", ["h2", "http/1.1"])],
    ),
    "dns": (
        (over_tcp(dns(b"a.test")) + over_tcp(dns(b"b.test", 28)), [over_tcp(dns(b"a.test", 1, [(1, b"\1\2\3\4")]))]),
        ("query", "qtype", "rcode", "answers"),
        [("a.test", "A", "NOERROR", ["1.2.3.4"]), ("b.test", "AAAA", None, None)],
    ),
    "logins": (
        ([b"220-Hi\r\n220 there\r\n"], b"USER ann\r\nPASS hunter2\r\n", [b"331 More\r\n530 No\r\n"], b"USER bob\r\n"),
        ("service", "user", "success"),
        [("ftp", "ann", False)],
    ),
}


@pytest.mark.parametrize("name", DIALOGUES)
@given(size=st.sampled_from([1, 2, 5, 17, 100, 1400]), seed=st.integers(0, 99))
def test_any_segmentation_order_and_repetition_on_any_port(table, name, size, seed):
    messages, columns, expected = DIALOGUES[name]
    rng, parts = random.Random(seed), turns(*messages, size=size)
    for part in parts[2:] if seed else ():
        part += rng.choices(part, k=len(part) // 3)
        rng.shuffle(part)
    assert table(name, parts, *columns) == expected
    assert table("flows", parts, "service") == [("ftp" if name == "logins" else name,)]


@pytest.mark.parametrize("name", DIALOGUES)
@pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")
def test_damaged_dialogues_are_never_fatal(save, name):
    rng, packets = random.Random(0), []
    for sport in range(40000, 41500):
        parts = turns(*DIALOGUES[name][0], size=rng.choice([30, 200, 1400]), sport=sport)
        for packet in (bytearray(packet) for part in parts for packet in part if rng.random() > 0.05):
            for _ in range(rng.randrange(3) * (len(packet) > 40)):
                packet[rng.choice([26, 27, *range(40, len(packet))])] = rng.choice(
                    [0, 10, 32, 0xC0, 255, rng.randrange(256)]
                )
            packets.append(bytes(packet))
    assert oddwire.inspect(save(capture(*packets))).tables[name] > 100


def test_a_lost_segment_costs_only_its_own_message(table):
    exchange = (b"GET /%d HTTP/1.1\r\n\r\n", b"HTTP/1.1 20%d OK\r\nContent-Length: 2\r\n\r\nhi")
    parts = turns(*(message for n in range(4) for message in (exchange[0] % n, [exchange[1] % n])))
    del parts[4:6]
    assert table("http", parts, "uri", "status") == [("/0", 200), ("/2", 202), ("/3", 203)]


def test_a_head_longer_than_the_window_gives_its_start(table):
    parts = turns(b"GET /big HTTP/1.1\r\nHost: one\r\nX: " + b"x" * 40_000 + b"\r\n\r\n", [b"HTTP/1.1 431 No\r\n\r\n"])
    assert table("http", parts, "uri", "host", "status") == [("/big", "one", 431)]


@pytest.mark.parametrize(
    "before",
    [
        (b"CONNECT a:443 HTTP/1.1\r\n\r\n", [b"HTTP/1.1 200 OK\r\n\r\n"]),
        ([b"220 mail\r\n"], b"EHLO me\r\n", [b"250 ok\r\n"], b"STARTTLS\r\n", [b"220 go\r\n"]),
        (b"\0\0\0\x08\x04\xd2\x16\x2f", [b"S"]),
    ],
)
def test_a_connection_that_turns_to_tls(table, before):
    assert table("tls", turns(*before, HELLO, size=200), "server_name") == [("www.example.org",)]


def test_a_hello_over_many_records_has_the_same_fingerprint(table):
    records = b"".join(b"\x16\x03\x01" + over_tcp(HELLO[at : at + 3]) for at in range(5, len(HELLO), 3))
    ((fingerprint,),) = table("tls", turns(HELLO), "ja4")
    assert fingerprint.startswith("t13d")
    assert table("tls", turns(records), "ja4") == [(fingerprint,)]


def test_quic_keys_match_the_examples_of_rfcs_9001_and_9369():
    connection_id = bytes.fromhex("8394c8f03e515708")
    assert initial_keys(VERSIONS[1], connection_id)[0].hex() == "1f369613dd76d5467730efcbe3b1a22d"
    assert initial_keys(VERSIONS[0x6B3343CF], connection_id)[0].hex() == "8b1a0bc121284290a29e0971b5cd045d"


def quic_initial(version, number, offset, piece):
    key, nonce, header_key = initial_keys(VERSIONS[version], b"12345678")
    plain = b"\x01\x06" + struct.pack("!HH", 0x4000 | offset, 0x4000 | len(piece)) + piece + bytes(30)
    first = 0xC0 | VERSIONS[version].initial_type << 4
    header = struct.pack("!BIB8sBBHB", first, version, 8, b"12345678", 0, 0, 0x4000 | len(plain) + 17, number)
    sealed = AESGCM(key).encrypt((int.from_bytes(nonce) ^ number).to_bytes(12), plain, header)
    mask = Cipher(algorithms.AES(header_key), modes.ECB()).encryptor().update(sealed[3:19])
    return bytes([first ^ mask[0] & 15]) + header[1:-1] + bytes([number ^ mask[1]]) + sealed


@pytest.mark.parametrize("version", [1, 0x6B3343CF, 0xFF00001D])
def test_quic_hellos_over_several_datagrams(table, version):
    late, early = quic_initial(version, 1, 100, HELLO[105:]), quic_initial(version, 0, 0, HELLO[5:105])
    datagrams = [frames.udp(CLIENT, 50000, SERVER, 4321, data) for data in (late, late[:25], late[:-1], early, early)]
    ((tcp_fingerprint,),) = table("tls", turns(HELLO), "ja4")
    assert table("tls", [datagrams], "server_name", "ja4") == [("www.example.org", "q" + tcp_fingerprint[1:])]


def test_dns_answers_codes_and_hostile_names(table):
    answers = [(5, b"\x03cdn\xc0\x0c"), (28, bytes(15) + b"\1"), (16, b"\x02hi\x01\n"), (15, b"\0\1\xc0\x0c")]
    loop = dns(b"x")[:12] + b"\xc0\x0c\0\1\0\1"
    parts = [lookup(b"A.test", answers, port=9999), lookup(b"\x1b[2J\xff.test", [], code=3)]
    assert table("dns", [*parts, [frames.udp(CLIENT, 50001, SERVER, 53, loop)]], "query", "rcode", "answers") == [
        ("A.test", "NOERROR", ["cdn.A.test", "::1", r"hi\x0a", "A.test"]),
        (r"\x1b[2J\xff.test", "NXDOMAIN", []),
    ]


def test_a_flow_gets_the_name_that_its_client_looked_up_before(table):
    def visit(client, port):
        return [frames.tcp(client, port, "1.2.3.4", 443, SYN)]

    address = [(1, b"\1\2\3\4")]
    parts = [
        visit(CLIENT, 1),
        lookup(b"Mine.test", address),
        *[lookup(b"theirs.test", address, f"10.0.1.{n}") for n in range(9)],
    ]
    names = table("flows", [*parts, visit(CLIENT, 2), visit("10.0.0.8", 3)], "dst_name")
    assert names == [*[(None,)] * 11, ("mine.test",), ("theirs.test",)]


def sasl(text):
    return base64.b64encode(text) + b"\r\n"


SMTP = ([b"220 mail\r\n"], b"EHLO me\r\n", [b"250-mail\r\n250 AUTH\r\n"])


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (([b"220 x\r\n"], b"USER guest\r\n", [b"230 In\r\n"]), [("ftp", "guest", True)]),
        (([b"220 x\r\n"], b"USER a\r\n", [b"331\r\n"], b"PASS hunter2\r\n"), [("ftp", "a", None)]),
        (
            (*SMTP, b"AUTH LOGIN\r\n", [b"334 x\r\n"], sasl(b"ann"), [b"334 y\r\n"], sasl(SECRET), [b"535 No\r\n"]),
            [("smtp", "ann", False)],
        ),
        (
            (*SMTP, b"auth plain " + sasl(b"\0ann\0hunter2"), [b"454 Later\r\n"], b"AUTH CRAM-MD5\r\n", [b"334 x\r\n"]),
            [("smtp", "ann", None), ("smtp", None, None)],
        ),
        ((*SMTP, b"DATA\r\n", [b"354 Go\r\n"], b"PASS it on\r\n.\r\n", [b"250 Ok\r\n"]), []),
        (
            ([b"+OK\r\n"], b"USER a\r\nPASS hunter2\r\n", [b"+OK\r\n-ERR\r\n"], b"APOP b 00\r\n", [b"+OK\r\n"]),
            [("pop3", "a", False), ("pop3", "b", True)],
        ),
        (
            (
                [b"* OK\r\n"],
                b'1 LOGIN "a b" hunter2\r\n',
                [b"1 NO\r\n"],
                b"2 login {1+}\r\nc {7+}\r\nhunter2\r\n",
                [b"* X\r\n2 OK\r\n"],
            ),
            [("imap", "a b", False), ("imap", "c", True)],
        ),
        (
            ([b"* OK\r\n"], b"1 AUTHENTICATE PLAIN\r\n", [b"+\r\n"], sasl(b"\0ann\0hunter2"), [b"1 OK\r\n"]),
            [("imap", "ann", True)],
        ),
    ],
)
def test_logins(table, messages, expected):
    assert table("logins", turns(*messages), "service", "user", "success") == expected


def test_ssh_banners(table):
    parts = turns([b"SSH-2.0-Server_1\r\n"], b"SSH-2.0-Client_2\r\n\0\0\1", size=7)
    assert table("logins", parts, "src_ip", "client", "server", "success") == [
        (CLIENT, "SSH-2.0-Client_2", "SSH-2.0-Server_1", None)
    ]


def test_questions_wait_for_their_answers_across_batches(save):
    asked = [frames.udp(CLIENT, 50000, SERVER, 53, dns(b"%d.test" % n, identity=n % 65536)) for n in range(70_000)]
    answer = frames.udp(SERVER, 53, CLIENT, 50000, dns(b"0.test", answers=[], identity=0))
    rows = oddwire.flows(save(capture(*asked, answer)), table="dns")
    assert (len(rows), rows["rcode"][0], rows["rcode"].count()) == (70_000, "NOERROR", 1)


@pytest.mark.parametrize("lost", range(2, 11))
def test_no_lost_line_turns_a_password_into_a_name(table, lost):
    login = (b"AUTH LOGIN\r\n", [b"334 x\r\n"], sasl(b"ann"), [b"334 y\r\n"], sasl(SECRET), [b"535 No\r\n"])
    parts = turns(*SMTP, *login, b"QUIT\r\n")
    del parts[lost]
    assert set(table("logins", parts, "user", "success")) <= {(u, s) for u in ("ann", None) for s in (False, None)}


def test_a_lost_reply_turns_no_failure_into_a_success(table):
    attempts = [(b"USER %d\r\n" % n, [b"+OK\r\n"], b"PASS x\r\n", [b"-ERR\r\n"]) for n in range(3)]
    parts = turns([b"+OK\r\n"], *(message for attempt in attempts for message in attempt))
    del parts[4]
    assert table("logins", parts, "user", "success") == [("0", False), ("1", False), ("2", False)]


def test_a_response_that_overtakes_its_request(table):
    parts = turns(
        *(
            m
            for n in range(3)
            for m in (b"GET /%d HTTP/1.1\r\n\r\n" % n, [b"HTTP/1.1 30%d X\r\nContent-Length: 0\r\n\r\n" % n])
        )
    )
    parts[4], parts[5] = parts[5], parts[4]
    assert table("http", parts, "uri", "status") == [("/0", 300), ("/1", 301), ("/2", 302)]
