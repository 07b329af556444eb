"""DNS tunnels and generated domains."""

import polars as pl
import pytest

import oddwire
from oddwire.detectors.names.generated_domains import ODD_BITS, RANDOM_BITS
from oddwire.detectors.names.spelling import randomness
from oddwire.synthetic.stories import names
from oddwire.synthetic.stories.names import TXT, look_up

HOST = "10.8.0.50"


def alerts(result):
    return [(alert.kind, alert.source) for alert in result.alerts]


def test_each_attack_is_one_alert_and_a_forwarding_resolver_is_not_blamed(traffic, scan):
    for story in (*names.ATTACKS, *names.LOOK_ALIKES):
        story(traffic)
    tunnels = [("dns_tunnel", host) for host in (names.TUNNELLER, names.LEAKER, names.DOWNLOADER, names.POLLER)]
    assert sorted(alerts(scan())) == [
        *tunnels,
        ("generated_domains", names.BOT),
        ("generated_domains", names.WORDY_BOT),
    ]


@pytest.mark.parametrize(
    ("pattern", "answer", "clients", "found"),
    [
        ("{}.out.example", bytes([127, 0, 0, 1]), 1, True),
        ("{}.out.example", bytes([192, 0, 2, 9]), 1, True),
        ("dnscat.{}", None, 1, True),
        ("{}.out.example", bytes([127, 0, 0, 2]), 1, False),
        ("{}.out.example", None, 5, False),
        ("{}.s.sophosxl.net", None, 1, False),
    ],
)
def test_encoded_names(traffic, scan, pattern, answer, clients, found):
    traffic.connect(0, HOST, "198.51.100.3", 443)
    sent = [traffic.random.randbytes(20).hex() for _ in range(40 * clients)]
    for turn, data in enumerate(sent):
        look_up(traffic, turn, f"10.8.0.{50 + turn % clients}", pattern.format(data), answer)
    result = scan()
    assert alerts(result) == [("dns_tunnel", HOST)] * found
    assert not any(data in repr(result) for data in sent)


@pytest.mark.parametrize("changes", [True, False])
def test_one_name_is_a_download_only_if_its_answer_changes(traffic, scan, changes):
    for turn in range(40):
        look_up(traffic, turn, HOST, "next.job.example", b"%0200d" % (turn * changes), TXT)
    assert alerts(scan()) == [("dns_tunnel", HOST)] * changes


def test_a_resolvers_few_random_failures_among_many_typos_are_no_search(traffic, scan):
    for turn in range(100):
        word = f"{names.WORDS[turn % 10]}{names.WORDS[turn // 10]}"
        look_up(traffic, turn, HOST, f"{word if turn % 10 else f'xq{turn}zkvjw'}.example", None)
        for ending in ("s", "shop"):
            look_up(traffic, turn, HOST, f"{word}{ending}.example", bytes([192, 0, 2, 9]))
    assert alerts(scan()) == []


def test_names_that_are_each_only_a_little_odd_add_up(traffic, scan):
    made = pl.Series("".join(traffic.random.choices("eeettaaoinsrhldcum", k=8)) for _ in range(300))
    for turn, label in enumerate(made.filter(randomness(made).is_between(ODD_BITS, RANDOM_BITS))[:12]):
        look_up(traffic, turn, HOST, f"{label}.example", None)
    assert alerts(scan()) == [("generated_domains", HOST)]


def test_dns2tcp(recorded):
    capture = recorded(
        """
        printf 'listen = 127.0.0.1\nport = 53\ndomain = t.burrow.example\nresources = sink:127.0.0.1:9\n' > server.rc
        python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 9)).accept()[0]; s.makefile("rb").read()' &
        dns2tcpd -F -f server.rc & sleep 0.5
        (head -c 6000 /dev/urandom; sleep 1) | timeout 2 dns2tcpc -z t.burrow.example -r sink -l - 127.0.0.1 || true
        """,
        needs=["dns2tcpd", "dns2tcpc"],
    )
    (alert,) = oddwire.scan(capture).alerts
    assert (alert.kind, alert.findings[0].domains) == ("dns_tunnel", ("burrow.example",))
