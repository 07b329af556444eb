"""Times `oddwire scan` beside Suricata, with 5,000 made-up content rules. Then with indicators.

    uv run python benchmarks/rules.py mixed.pcap short.pcap

The rules have the shapes of public rule sets: half are on HTTP, a third on DNS and TLS names, and the rest on raw
payloads, some anchored and short. They are built from everyday words, so that the search finds many contents whose
rules then fail, and a few match.
"""

import argparse
import random
import tempfile
from ipaddress import IPv4Address
from pathlib import Path

from packets import ODDWIRE, Command, medians, run, show, suricata

TEXT = (
    "account admin api app auth bin cache cdn check client cloud cmd config connect content data debug device download "
    "exec file gate get host id image index info install key list load log login mail main media name net news page "
    "panel pass ping post proxy query report search secure server service session setup shell static status store "
    "sync system task test time token update upload user version view web windows"
)
WORDS = TEXT.split()
OUTBOUND, INBOUND = "$HOME_NET any -> $EXTERNAL_NET any", "$EXTERNAL_NET any -> $HOME_NET any"
ASKS, ANSWERS = "flow:established,to_server;", "flow:established,to_client;"


def made_up_rules(count: int, seed: int = 0) -> str:
    rng = random.Random(seed)

    def word() -> str:
        return rng.choice(WORDS)

    def name() -> str:
        return word() + (word() if rng.random() < 0.5 else f"{rng.getrandbits(20):x}")

    def domain() -> str:
        return f"{name()}.{rng.choice(['com', 'net', 'org', 'info', 'xyz', 'ru'])}"

    def binary(least: int, most: int) -> str:
        values = (
            rng.choice([0, 0, 1, rng.randrange(256), rng.randrange(256)]) for _ in range(rng.randint(least, most))
        )
        return f"|{bytes(values).hex(' ')}|"

    def port() -> int:
        return rng.choice([21, 25, 53, 80, 135, 139, 443, 445, 1433, 3389, 5060, 8080, rng.randrange(1024, 65536)])

    shapes = [
        (15, lambda: f'http {OUTBOUND} ({ASKS} http.method; content:"{rng.choice(["GET", "POST"])}"; http.uri; '
            f'content:"/{word()}.php?"; fast_pattern; content:"{word()}="; distance:0; content:"&{name()}=";'),
        (10, lambda: f'http {INBOUND} ({ASKS} content:"/{word()}/{word()}"; http_uri; nocase; content:"{word()}="; '
            f'http_uri; pcre:"/{word()}=[^&]*(?:union.+select|<script)/Ui";'),
        (5, lambda: f'http {OUTBOUND} ({ASKS} http.user_agent; content:"{name().title()}"; startswith; '
            'http.header_names; content:!"Referer";'),
        (5, lambda: f'http {OUTBOUND} ({ASKS} http.host; content:"{domain()}"; endswith;'),
        (3, lambda: f'http {OUTBOUND} ({ASKS} http.header; content:"X-{word().title()}|3a 20|{word()}";'),
        (5, lambda: f'http {OUTBOUND} ({ASKS} http.request_body; content:"{word()}="; '
            f'content:"&{word()}="; within:60;'),
        (7, lambda: f'http {INBOUND} ({ANSWERS} file.data; content:"{word()}.{word()}("; nocase; '
            f'content:"{name()}"; distance:0;'),
        (20, lambda: f'dns $HOME_NET any -> any any (dns.query; dotprefix; content:".{domain()}"; nocase; endswith;'),
        (9, lambda: f'tls {OUTBOUND} ({ASKS} tls.sni; content:"{domain()}"; endswith;'),
        (1, lambda: f'tls {INBOUND} ({ANSWERS} tls.cert_subject; content:"CN={domain()}";'),
        (6, lambda: f'tcp {OUTBOUND} ({ASKS} content:"{word()}|{rng.randrange(256):02x}|{word()}"; nocase;'),
        (5, lambda: f'tcp any any -> $HOME_NET {port()} ({ASKS} content:"{binary(6, 16)}"; content:"{binary(2, 4)}"; '
            "distance:4; within:20;"),
        (4, lambda: f'tcp {OUTBOUND} ({ASKS} content:"{binary(2, 8)}"; depth:8; content:"{word()}"; distance:0;'),
        (2, lambda: f'tcp {OUTBOUND} ({ASKS} dsize:{rng.randrange(12, 200)}; '
            f'content:"{binary(4, 8)}"; offset:2; depth:8;'),
        (3, lambda: f'udp any any -> any {port()} (content:"{binary(4, 10)}"; content:"{name()}";'),
    ]  # fmt: skip
    chosen = rng.choices([shape for _, shape in shapes], [share for share, _ in shapes], k=count)
    return "".join(f'alert {shape()} msg:"Made up {sid}"; sid:{sid};)\n' for sid, shape in enumerate(chosen, 1))


def made_up_indicators(count: int, seed: int = 0) -> str:
    """Half are domains, and the rest addresses and small networks."""
    rng = random.Random(seed)
    addresses = (f"{IPv4Address(rng.getrandbits(32))}{rng.choice(['', '', '', '/28'])}\n" for _ in range(count // 2))
    return "".join(f"{address}h{rng.getrandbits(40):x}.example\n" for address in addresses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captures", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rules", type=int, default=5000, help="how many")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rules, demo = Path(scratch, "made-up.rules"), Path(scratch, "demo.pcap")
        rules.write_text(made_up_rules(arguments.rules))
        (indicators := Path(scratch, "indicators.txt")).write_text(made_up_indicators(1_000_000))
        run([ODDWIRE, "demo", "--save", demo])
        run([ODDWIRE, "scan", demo, "--rules", rules])  # compiles the kernels
        for capture in map(Path.resolve, arguments.captures):
            run(["cat", capture])
            pairs: dict[str, dict[str, Command]] = {
                f"{arguments.rules:,} rules": {
                    "oddwire scan": [ODDWIRE, "scan", capture, "--rules", rules],
                    "Suricata": suricata(capture, rules),
                },
                "a million indicators": {"oddwire scan": [ODDWIRE, "scan", capture, "--indicators", indicators]},
            }
            for title, commands in pairs.items():
                show(f"{capture.name}, {title}", medians(commands, arguments.rounds))


if __name__ == "__main__":
    main()
