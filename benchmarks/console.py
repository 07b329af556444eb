"""Times the console's answers over HTTP on a large site: `python benchmarks/console.py FOLDER [--scale 0.1]`.

The site is built in FOLDER once, and then reused.
"""

import argparse
import random
import resource
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import msgspec
import polars as pl
import urllib3
from history import BUSIEST, END, build

from oddwire.console.serving import running
from oddwire.detectors.episodes import finding
from oddwire.incidents.grouping import incident_of
from oddwire.records.severity import Severity
from oddwire.site.folder import Site
from oddwire.site.index import Index
from oddwire.site.store import Part, Store

INCIDENTS, FLOWS, DAYS = 100_000, 50_000_000, 30
KINDS = {
    "beacon": 1,
    "password_guessing": 1,
    "exfiltration": 1,
    "web_attack": 1,
    "host_sweep": 50,
}  # with their targets
COPIES = 50
RECURRING = 0.1  # of the incidents are one beacon of the busiest host, so that one key settles them all


def made_up(number, rng):
    kind, source = rng.choice([*KINDS]), f"10.0.{rng.randrange(8)}.{rng.randrange(1, 250)}"
    targets = [f"198.18.{rng.randrange(256)}.{rng.randrange(256)}" for _ in range(KINDS[kind])]
    severity = rng.choice([*Severity])
    if rng.random() < RECURRING:
        kind, source, targets, severity = "beacon", BUSIEST, ["203.0.113.9"], Severity.MEDIUM
    hour = END - timedelta(hours=rng.randrange(1, 24 * DAYS))
    times = {"window": hour, "first_seen": hour, "last_seen": hour + timedelta(minutes=30)}
    rows = pl.DataFrame({"source": source, "target": targets, "proto": 6, "port": 443, "flows": 20, **times})
    summary = f"{source} made {len(targets) * 20} connections to {targets[0]} in 30 minutes."
    told = {"summary": summary, "could_be": "a monitor", "evidence": {}, "strength": rng.uniform(1, 2)}
    one = finding(rows, kind=kind, severity=severity, family=kind, anchor=source, **told)
    return incident_of(f"00{rng.getrandbits(16):04x}{number:06x}", [one])


def store(site, incidents):
    with site.writing() as database:
        for incident in incidents:
            Store(database).replace((), incident, [*map(Part, incident.findings)])


def fill(site, count):
    """Each incident is stored several times under other ids, since making 100,000 takes a quarter of an hour."""
    rng = random.Random(0)
    store(site, (made_up(number, rng) for number in range(count // COPIES)))
    with site.writing() as database:
        cards = Index(database).since(0)
        for table, key in (("incidents", "id"), ("findings", "incident")):
            database.execute(f"CREATE TEMP TABLE copied AS SELECT * FROM {table}")
            for copy in range(1, COPIES):
                database.execute(f"UPDATE copied SET {key} = ? || substr({key}, 3)", [f"{copy:02x}"])
                database.execute(f"INSERT INTO {table} SELECT * FROM copied")
            database.execute("DROP TABLE copied")
        copies = (
            replace(card, id=f"{copy:02x}{name[2:]}") for copy in range(1, COPIES) for name, card in cards.items()
        )
        rows = ((card.id, msgspec.msgpack.encode(card)) for card in copies)
        database.executemany("INSERT INTO cards VALUES (NULL, ?, ?)", rows)
        database.execute("INSERT OR IGNORE INTO aliases SELECT id, id FROM incidents")


def measure(site, console):
    pool = urllib3.PoolManager(headers={"Authorization": f"Bearer {console.token}"})

    def timed(what, path, method="GET", **options):
        start = time.perf_counter()
        answer = pool.request(method, f"{console.url}api/{path}", **options)
        assert answer.status < 300, answer.data
        print(f"{what:<44}{1000 * (time.perf_counter() - start):8.0f} ms")
        return answer.json() if answer.data else None

    def pages(after):
        timed(f"  the queue after {after}", "incidents")
        timed(f"  the busiest host after {after}", f"hosts/{BUSIEST}")
        timed(f"  the campaigns after {after}", "campaigns")

    pages("the start")
    timed("version", "version")
    timed("the last page", f"incidents?offset={timed('the queue again', 'incidents')['total'] - 50}")
    lone = timed("a search for words", "incidents?text=connections+198.18&kind=exfiltration")["incidents"][0]["id"]
    common = timed("a search for a host", "incidents?host=203.0.113.9")["incidents"][0]["id"]
    timed("an incident", f"incidents/{common}")
    timed("its campaign", f"incidents/{common}/campaign")
    timed("its flows", f"incidents/{common}/flows")
    for name, which in ((lone, f"{COPIES} copies"), (common, "a tenth")):
        timed(f"a verdict on {which}", f"incidents/{name}/verdict", "PUT", json={"verdict": "benign"})
        pages("it")
        timed("its undoing", f"incidents/{name}/verdict", "DELETE")
        pages("that")
        entries = timed(f"an entry that hides {which}", f"incidents/{name}/allow", "POST", json={"reason": "ours"})
        pages("it")
        timed("its undoing", "allowances/remove", "POST", json=entries)
        pages("that")
    store(site, [replace(made_up(0, random.Random()), id=f"{time.time_ns():x}"[-12:])])
    pages("a new incident")
    for again in ("", " again"):
        timed(f"proposals{again}", "proposals")
    timed("the promise", "promise")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    given = parser.parse_args()
    if not given.folder.exists():
        build(given.folder, flows=int(FLOWS * given.scale), days=DAYS)
        fill(Site(given.folder), int(INCIDENTS * given.scale))
    start = time.perf_counter()
    with running(given.folder, 0) as console:
        print(f"{'start':<44}{1000 * (time.perf_counter() - start):8.0f} ms")
        measure(Site(given.folder), console)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
