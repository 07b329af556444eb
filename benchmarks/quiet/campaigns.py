"""Plants intrusions of several stages, and attacks that only seem related, in real traffic. Counts the links."""

import gc
import random
import time
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path

import polars as pl
import polars.selectors as cs
from harness import print_table
from scratch import new_path

from oddwire.api.reading import reading_of
from oddwire.detectors import DETECTORS
from oddwire.engine.analysis import Analysis
from oddwire.incidents.campaigns.threads import Threads, threaded
from oddwire.readers.inputs import find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.inspection import NOTHING_READ
from oddwire.records.networks import PRIVATE, Networks
from oddwire.records.tables import joined
from oddwire.synthetic import intrusion
from oddwire.synthetic.traffic import START, Traffic

DAY = datetime.fromtimestamp(START, UTC)
REAL_ATTACKS = ("mirai", "remcos", "android-rat", "nmap-networks")
BENIGN = "Alerts on the benign traffic"


class Plot:
    """Each pair of hosts belongs to one case and one story. A link between two stories is false."""

    def __init__(self, seed, real_hosts):
        self.traffic, self.random, self.numbers = Traffic(seed), random.Random(seed), count(1)
        self.real_hosts = self.random.sample(real_hosts, len(real_hosts))
        self.stories, self.fingerprints = {}, {}

    def home(self):
        return f"10.77.{next(self.numbers)}.5"

    def outside(self):
        return f"198.19.{next(self.numbers)}.9"

    def tell(self, case, *stages):
        """A stage is what is done, by whom, to whom, and any further argument."""
        story, start = next(self.numbers), self.random.uniform(0, 3600)
        for act, source, target, *more in stages:
            act(self.traffic, start, source, target, *more)
            self.stories[source, target] = case, story
            start += self.random.uniform(600, 4 * 3600)

    def beacon(self, source, ja4=None, target=None):
        target = target or self.outside()
        self.fingerprints[source, target] = ja4 or f"own {target}"
        return intrusion.beacon, source, target

    def exploit(self, target, dropped=None):
        return intrusion.exploit, self.outside(), target, dropped or "".join(self.random.choices("abcdefgh", k=8))


def in_vain(traffic, start, source, target):
    intrusion.guess(traffic, start, source, target, gets_in=False)


def plant(plot, browser, real_fingerprints):
    scan, guess, home, tell = intrusion.scan, intrusion.guess, plot.home, plot.tell
    one, victim = home(), plot.real_hosts.pop()
    tell("Scan, guessing, beacon", (scan, one, victim), (guess, one, victim), plot.beacon(victim))
    first, second = plot.real_hosts.pop(), home()
    moves = (guess, plot.outside(), first), (scan, first, second), (guess, first, second), plot.beacon(second)
    tell("From host to host", *moves)
    tell("Exploit, then beacon", plot.exploit(victim := plot.real_hosts.pop()), plot.beacon(victim))
    server = plot.outside()
    tell("Three bots, one server", *(plot.beacon(home(), target=server) for _ in range(3)))
    tell("One rare JA4", plot.beacon(home(), "rare"), plot.beacon(home(), "rare"))
    tell("One payload", plot.exploit(home(), "bot"), plot.exploit(home(), "bot"))
    tell("A new address after the scan", (scan, home(), victim := home()), (guess, home(), victim))

    tell(case := "One of four exploits works", plot.exploit(server := home()), plot.beacon(server))
    for _ in range(3):
        tell(case, plot.exploit(server))
    for _ in range(3):
        tell("A browser's JA4", plot.beacon(home(), browser))
    tell(case := "Guessing in vain at a bot", (in_vain, home(), victim := home()))
    tell(case, plot.beacon(victim))
    tell(case := "One exploit in vain at a bot", plot.exploit(victim := home()))
    tell(case, plot.beacon(victim))
    gateway, small = home(), home()
    for _ in range(3):
        tell("A busy NAT gateway", plot.beacon(gateway))
        tell("A quiet NAT gateway", plot.beacon(small))
    return real_fingerprints.with_columns(src_ip=pl.lit(gateway))


def tables_of(paths):
    return joined(Reader(find_inputs(paths), reading_of(("flows", "dns", "http", "tls", "logins"), {})).batches())


@cache
def real(folder):
    """Moved to the day of the planted traffic."""
    tables = tables_of([folder])
    shift = DAY - tables["flows"]["start"].min()
    return {name: rows.with_columns(cs.datetime() + shift) for name, rows in tables.items()}


def handshakes(data):
    """The scenarios' logs have no JA4, so the hellos of the ordinary captures stand in, spread over one hour."""
    files = [path for path in sorted((data / "traffic").iterdir()) if ".pcap" in path.name]
    rows = pl.concat(rows for path in files if (rows := tables_of([path]).get("tls")) is not None).drop_nulls("ja4")
    return rows.with_columns(time=DAY + pl.duration(seconds=pl.int_range(pl.len()) % 3600))


def scanned(parts, home):
    analysis = Analysis(DETECTORS, home)
    for tables in parts:
        analysis.add(tables)
        analysis.summaries.flush()
    return threaded(analysis.conclude(NOTHING_READ))


def main(data: Path, seeds: range) -> None:
    scenarios, hellos = data / "scenarios", handshakes(data)
    benign = [real(folder) for folder in sorted(scenarios.glob("benign-*"))]
    exposed = real(scenarios / "exposed-windows")
    home = Networks.parse([*map(str, PRIVATE.members), exposed["flows"]["dst_ip"].mode()[0]])
    attacks = {name: real(scenarios / name) for name in REAL_ATTACKS}
    pairs = {name: tables["flows"].select("src_ip", "dst_ip").unique().rows() for name, tables in attacks.items()}
    known = {pair: (f"Real: {name}", name) for name in pairs for pair in pairs[name]}
    hosts = sorted({tables["flows"]["src_ip"].mode()[0] for tables in benign})
    browser = hellos.unique(["src_ip", "dst_ip", "ja4"])["ja4"].mode().sort()[0]
    print(f"{hellos['ja4'].n_unique()} real JA4s in {len(hellos):,} hellos")
    figures = defaultdict(Counter)
    for seed in seeds:
        behind_gateway = plant(plot := Plot(seed, hosts), browser, hellos)
        (capture := new_path(".pcap")).write_bytes(plot.traffic.pcap())
        planted = tables_of([capture])
        ja4s = [plot.fingerprints[pair] for pair in planted["tls"].select("src_ip", "dst_ip").rows()]
        planted["tls"] = planted["tls"].with_columns(ja4=pl.Series(ja4s))
        scan = scanned([*benign, exposed, *attacks.values(), planted, {"tls": hellos}, {"tls": behind_gateway}], home)
        tally(scan, known | plot.stories, figures)
    columns = ("Alerts", "True links", "Found", "False links")
    print_table(["Case", *columns], ([case, *map(figures[case].__getitem__, columns)] for case in sorted(figures)))
    print_table(["Incidents", "CPU seconds to thread"], growth(scan))


def tally(scan, stories, figures):
    """A story of n alerts has n - 1 true links, and each piece that it falls into is one that was missed."""
    truth, pieces = {}, defaultdict(list)
    for alert in scan.alerts:
        pair = alert.findings[0].activity.select("source", "target").row(0)
        truth[alert.id] = stories.get(pair, (BENIGN, alert.id))
        pieces[truth[alert.id]].append(alert.campaign.id if alert.campaign else alert.id)
    for (case, _), ids in pieces.items():
        figures[case].update({"Alerts": len(ids), "True links": len(ids) - 1, "Found": len(ids) - len({*ids})})
    for alert in scan.alerts:
        earlier = {link.earlier for link in alert.campaign.links} if alert.campaign else ()
        figures[truth[alert.id][0]]["False links"] += sum(truth[name] != truth[alert.id] for name in earlier)


def growth(scan):
    """The last scan's alerts, over and over, a day apart: every one is then part of a long story."""
    for size in (1_000, 10_000, 100_000):
        incidents = {}
        for number in range(size):
            days, place = divmod(number, len(scan.alerts))
            one, shift = scan[place], timedelta(days)
            moved = replace(one, id=str(number), first_seen=one.first_seen + shift, last_seen=one.last_seen + shift)
            incidents[moved.id] = moved
        gc.disable()  # the commands all but do
        start = time.process_time()
        Threads().update(incidents)
        yield f"{size:,}", f"{time.process_time() - start:.2f}"
