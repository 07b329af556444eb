"""The index must give what `as_shown` gives from the whole findings."""

import random
import shutil
from datetime import date
from pathlib import Path

import pytest
from findings import found

import oddwire
from oddwire.baseline.following import as_shown
from oddwire.incidents.grouping import group
from oddwire.records.allowances import Allowance
from oddwire.records.cards import extent_fields
from oddwire.site.drafts import Drafts
from oddwire.site.folder import Site
from oddwire.site.listing import Filter, Listing
from oddwire.site.queue import Queue
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

SOURCES, TARGETS = ["10.0.0.1", "10.0.0.2", "fd00::3"], ["192.0.2.1", "192.0.2.2", "198.51.100.3", "192.0.2.4"]
KINDS = ["beacon", "port_scan", "exfiltration"]
SCOPES = [
    *({"source": source, "kind": kind} for source in SOURCES for kind in KINDS),
    *({"host": target} for target in TARGETS),
    {"network": "192.0.2.0/24"},
    {"kind": "beacon", "port": 22},
    {"domain": "example.org"},
    {"source": SOURCES[0], "expires": date(2001, 1, 1)},
]


def some_findings(rng):
    source, hour = rng.choice(SOURCES), rng.randrange(0, 400, 5)
    return [
        found(
            kind,
            source,
            rng.sample(TARGETS, rng.choice([1, 1, 3])),
            range(hour, hour + rng.randint(1, 3)),
            rng.choice([22, 443]),
            rng.choice(["low", "medium", "high"]),
            family="all",
            strength=rng.choice([1, 1.5, 9]),
            unmistakable=rng.random() < 0.3,
            p_value=rng.choice([None, 0.01, 0.002]),
            domains=rng.choice([(), ("a.example.org",), ("a.example.org", "example.net")]),
        )
        for kind in rng.sample(KINDS, rng.randint(1, 3))
    ]


def told(one):
    parts = [(part.kind, part.severity, part.precedent, part.unmistakable) for part in one.findings]
    return one.id, one.kind, one.severity, one.summary, one.p_value, one.verdict, extent_fields(one), parts


def compare(database, entries, queue, listing):
    verdicts = Verdicts(database).standing()
    listing.update(queue.refresh(database, entries, verdicts))
    shown, hidden = as_shown(Store(database).incidents(), entries, verdicts)
    assert [told(card) for card, _ in listing.page(Filter(), "urgent", 0, 999).cards] == [*map(told, shown)]
    allowed = listing.page(Filter(state=["allowed"]), "urgent", 0, 999)
    assert [told(card) for card, _ in allowed.cards] == [*map(told, hidden)]
    return shown, hidden


@pytest.mark.parametrize("seed", range(3))
def test_it_follows_incidents_verdicts_and_entries(tmp_path, seed):
    rng, entries, listing = random.Random(seed), [], Listing(queue := Queue())
    with Site(tmp_path, create=True).writing() as database:
        store, verdicts = Store(database), Verdicts(database)
        for step in range(14):
            for _ in range(1 if step else 12):
                store.add(group(some_findings(rng)))
            if step % 4 == 3:
                verdicts.undo(store.find(rng.choice(verdicts.standing()).incident))
                entries = entries[1:]
            elif step % 4 == 1:
                entries = [*entries, *(Allowance(**scope, reason="ours") for scope in rng.sample(SCOPES, 2))][-3:]
            else:
                verdicts.add(rng.choice(store.incidents()), rng.random() < 0.4, "analyst")
            compare(database, entries, queue, listing)
        compare(database, entries, fresh := Queue(), Listing(fresh))


def test_an_older_site_is_indexed_when_it_is_opened(tmp_path):
    site = Site(shutil.copytree(Path(__file__).with_name("version_3"), tmp_path / "site"))
    with site.reading() as database:
        shown, hidden = compare(database, site.settings().allow, queue := Queue(), Listing(queue))
    assert (len(shown), len(hidden)) == (3, 1)


def test_a_withdrawn_incident_leaves(tmp_path):
    queue, incidents = Queue(), group([found()])
    with Site(tmp_path, create=True).writing() as database:
        for standing in (incidents, (), incidents):
            Drafts(database).revise(standing, (), ())
            queue.refresh(database, ())
            assert [*queue.shown] == [incident.id for incident in standing]


def test_readers_and_writers_do_not_wait_for_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr("oddwire.site.database.SECONDS_TO_WAIT", 0)
    site = Site(tmp_path, create=True)
    with site.reading() as reader:
        assert not Store(reader).incidents()
        with site.writing() as writer:
            Store(writer).add(group([found()]))
            assert not oddwire.proposals(tmp_path)
            assert oddwire.status(tmp_path).promise is None
        assert not Store(reader).incidents()
    assert len(oddwire.proposals(tmp_path)) == 1
