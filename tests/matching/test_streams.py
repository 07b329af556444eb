import gzip
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruled import CLIENT, LOGIN, SERVER, WEB, capture, client_hello, conversation, every_keyword, hits, server_hello

import oddwire
from oddwire.matching import patterns
from oddwire.matching.kernels.steps import GAVE_UP, NO_MATCH
from oddwire.matching.kernels.streams import OVERLAP, RUN
from oddwire.records.protocols import ACK
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import pcap

NEEDLE = 'alert tcp any any -> any any (content:"a needle"; sid:1;)\n'
ADMIN = 'alert http any any -> any any (http.uri; content:"/admin/"; sid:2;)\n'


@pytest.fixture(scope="module")
def count(tmp_path_factory):
    """Count each sid's hits on some packets."""
    folder = tmp_path_factory.mktemp("streams")

    def run(packets, rules=NEEDLE + ADMIN):
        (folder / "input").write_bytes(capture(*packets))
        (folder / "rules").write_text(rules)
        return {key[0]: number for key, number in hits(folder / "input", folder / "rules").items()}

    return run


@given(st.integers(0, 3 * RUN), st.integers(5, 3000), st.randoms(use_true_random=False))
def test_a_match_counts_once_however_the_stream_is_cut_shuffled_and_repeated(count, before, size, rng):
    shuffler = random.Random(rng.random())

    def arrange(segments):
        return shuffler.sample(segments * 2, 2 * len(segments))

    assert count(conversation(9, b"." * before + b"a needle" + b"." * OVERLAP, size=size, arrange=arrange)) == {1: 1}


def test_a_reply_in_between_does_not_cut_a_match(count):
    assert count(conversation(9, b"a nee", b"what?", b"dle", b"oh")) == {1: 1}


def test_nothing_matches_across_a_loss_and_all_does_after_it(count):
    def lose_second(segments):
        return segments[:1] + segments[2:]

    assert count(conversation(9, b"....a ne" + b"........" + b"edle....", size=8, arrange=lose_second)) == {}
    assert count(conversation(9, b"." * 16 + b"a needle", size=8, arrange=lose_second)) == {1: 1}


def test_the_bytes_that_came_first_stay(count):
    honest, forged = conversation(9, b"a needle", size=4), conversation(9, b"a noodle", size=4)
    assert count([*honest[:4], forged[3], *honest[4:]]) == {1: 1}


def test_a_stray_segment_far_ahead_hides_nothing(count):
    packets = conversation(9, b"a needle", size=4)
    assert count([*packets[:3], frames.tcp(CLIENT, 40000, SERVER, 9, ACK, 1 << 20, 5001, b"?"), *packets[3:]]) == {1: 1}


def test_a_connection_may_lack_its_start_and_its_end(count):
    assert count(conversation(80, LOGIN + b"a needle")[3:4]) == {1: 1, 2: 1}


@pytest.mark.parametrize("size", [1, 7])
def test_requests_in_tiny_segments(count, size):
    assert count(conversation(80, LOGIN * 2, size=size)) == {2: 2}


def test_a_request_after_a_body_larger_than_any_window(count):
    upload = b"POST / HTTP/1.1\r\nContent-Length: 600000\r\n\r\n" + (b"GET /admin/ HTTP/1.1\r\n\r\n" * 25000)
    body = 'alert http any any -> any any (http.request_body; content:"GET"; sid:3;)'
    assert count(conversation(80, upload + LOGIN, size=9000), ADMIN + body) == {2: 1, 3: 1}


def test_a_compression_bomb_is_opened_only_so_far(count):
    bomb = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(1 << 24))
    rule = "alert http any any -> any any (http.response_body; bsize:102400; sid:1;)"
    assert count(conversation(80, WEB[2], bomb), rule) == {1: 1}


def test_tls_is_followed_after_starttls_and_not_searched_once_encrypted(count):
    talk = [b"", b"220 mail ESMTP\r\n", b"STARTTLS\r\n", b"220 go\r\n", client_hello(b"a.example"), server_hello()]
    name = 'alert tcp any any -> any any (tls.sni; content:"a.example"; sid:2;)'
    assert count(conversation(25, *talk, b"\x17\x03\x03\0\1.", b"\x17\x03\x03\0\x08a needle"), NEEDLE + name) == {2: 1}


@pytest.mark.parametrize(
    "options",
    ['pcre:"/^(a+)+$/";', 'content:"a"; content:"a"; distance:0; content:"a"; distance:0; content:"!!"; within:2;'],
)
def test_runaway_backtracking_is_stopped_and_told(save, options):
    rules = save(f"alert tcp any any -> any any ({options} sid:1;)", "rules")
    scan = oddwire.scan(save(capture(*conversation(9, b"a" * 1000 + b"!"))), rules=rules)
    assert not scan
    assert "the outcome of 1 trial of a rule that backtracked too long" in scan.inspection.blind_spots


def test_damaged_traffic_breaks_nothing(save, request):
    data, rng, at, originals = every_keyword(), random.Random(0), 24, []
    while at < len(data):
        size = int.from_bytes(data[at + 8 : at + 12], "little")
        originals.append(data[at + 16 : at + 16 + size])
        at += 16 + size
    damaged = [bytearray(frame) for _ in range(100) for frame in originals]
    for frame in damaged:
        for _ in range(rng.choice([0, 0, 1, 4])):
            frame[rng.randrange(34, len(frame))] = rng.choice([0, 1, 10, 13, 32, 255, rng.randrange(256)])
    records = [(1e9 + 10 * number, bytes(frame)) for number, frame in enumerate(damaged)]
    assert len({key[0] for key in hits(save(pcap(records)), request.path.with_name("keywords.rules"))}) > 90


def test_a_pattern_that_was_slow_is_bounded_from_then_on(monkeypatch):
    monkeypatch.setattr(patterns, "SLOW", -1)
    arena = np.frombuffer(b"..x1" + b"x" * 3000 + b"!1", np.uint8)
    search = patterns.Patterns([rb"x(?=[a-z]*\x{31})"], arena).search
    assert [search(0, 4, len(arena), 4) for _ in range(2)] == [NO_MATCH, GAVE_UP]
    assert search(0, 0, 4, 0) == 2 << 32 | 3
