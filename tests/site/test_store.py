import json
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from findings import START, found

import oddwire
from oddwire.incidents.grouping import group
from oddwire.records.activity import extent_of
from oddwire.records.incidents import Picture
from oddwire.site.folder import Site
from oddwire.site.store import Store


@pytest.fixture
def keep(tmp_path):
    def add(*findings):
        with Site(tmp_path, create=True).writing() as database:
            Store(database).add(incidents := group(findings))
        return incidents[0]

    return add


def test_an_incident_comes_back_whole(keep, tmp_path):
    picture = Picture("time", "gap", [START, START + timedelta(seconds=1.5)], [1.0, 2.0])
    incident = keep(found(picture=picture, domains=("example.org",), evidence={"gaps": [1, 2]}))
    assert oddwire.history(tmp_path) == (incident,)
    assert oddwire.history(tmp_path)[0].findings[0].activity.equals(incident.findings[0].activity)


def test_traffic_that_is_scanned_again_counts_once(keep, tmp_path):
    whole = keep(found(hours=range(4)))
    keep(found(hours=range(4)))
    keep(found(hours=[2]))
    assert oddwire.history(tmp_path) == (whole,)


def test_every_id_resolves_after_a_merge(keep, tmp_path):
    ids = [keep(found(hours=[hour])).id for hour in (10, 0, 5)]
    (incident,) = oddwire.history(tmp_path)
    assert (incident.id, incident.flow_count) == (ids[1], 30)
    assert all(oddwire.history(tmp_path, name[:6]) == (incident,) for name in ids)


def test_a_change_that_fails_leaves_nothing(keep, tmp_path):
    def interrupted():
        yield from group([found(hours=[50])])
        raise KeyboardInterrupt

    keep(found())
    with pytest.raises(KeyboardInterrupt), Site(tmp_path).writing() as database:
        Store(database).add(interrupted())
    assert len(oddwire.history(tmp_path)) == 1


def test_two_scans_of_one_hour_add_up(keep, tmp_path):
    first, times = found(), ("first_seen", "last_seen")
    later = first.activity.with_columns(pl.col(times) + timedelta(minutes=30))
    for _ in range(2):
        keep(first)
        keep(replace(first, activity=later, **extent_of(later)))
    assert [incident.flow_count for incident in oddwire.history(tmp_path)] == [20]


def test_what_is_allowed_is_not_blamed_for_the_rest_of_its_finding(keep, tmp_path):
    names = found("generated_domains", targets=["10.0.0.1"], domains=("a.example", "b.example"))
    keep(found(targets=["192.0.2.1", "192.0.2.2"]), names)
    oddwire.allow(tmp_path, target="192.0.2.2", reason="ours")
    oddwire.allow(tmp_path, domain="b.example", reason="ours")
    objects = json.loads(oddwire.export(oddwire.overview(tmp_path), "stix"))["objects"]
    assert {item["name"] for item in objects if item["type"] == "indicator"} == {"a.example", "192.0.2.1"}
