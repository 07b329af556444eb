from dataclasses import replace
from datetime import timedelta

import pytest
from made_up import NOW, seen

import oddwire
from oddwire.incidents.grouping import incident_of
from oddwire.site.drafts import Drafts
from oddwire.site.folder import Site

SCAN, GUESS = seen("port_scan", "10.0.0.5", "10.0.0.9"), seen("password_guessing", "10.0.0.6", "10.0.0.9", 22)
A, B, BOTH = incident_of("aaaa", [SCAN]), incident_of("bbbb", [GUESS]), incident_of("bbbb", [SCAN, GUESS])


@pytest.fixture
def revise(tmp_path):
    def run(*changed, unchanged=(), confirmed=()):
        with Site(tmp_path, create=True).writing() as database:
            revisions = Drafts(database).revise(changed, unchanged, confirmed)
        return {(one.before and one.before.id, one.after and one.after.id) for one in revisions}

    return run


def kinds(site, **which):
    return {one.id: sorted(part.kind for part in one.findings) for one in oddwire.history(site, **which)}


def settle(site, before=None):
    with Site(site).writing() as database:
        Drafts(database).settle(before)


def test_a_withdrawn_incident_leaves_the_list_and_its_id_still_resolves(revise, tmp_path):
    assert revise(A, B) == {(None, "aaaa"), (None, "bbbb")}
    assert revise(unchanged=["bbbb"]) == {("aaaa", None)}
    assert (kinds(tmp_path).keys(), kinds(tmp_path, incident="aaaa")) == ({"bbbb"}, {"aaaa": ["port_scan"]})
    assert revise(A, unchanged=["bbbb"]) == {(None, "aaaa")}


def test_incidents_join_and_come_apart_again(revise, tmp_path):
    revise(A, B)
    assert revise(BOTH) == {("aaaa", "aaaa"), ("bbbb", None)}
    assert kinds(tmp_path, incident="bbbb") == {"aaaa": ["password_guessing", "port_scan"]}
    assert revise(B, A) == {("aaaa", "aaaa"), (None, "bbbb")}
    assert kinds(tmp_path) == {"aaaa": ["port_scan"], "bbbb": ["password_guessing"]}


def test_an_incident_keeps_the_id_that_it_was_issued(revise, tmp_path):
    revise(A)
    assert revise(replace(A, id="cccc")) == {("aaaa", "aaaa")}
    assert kinds(tmp_path, incident="cccc") == kinds(tmp_path) == {"aaaa": ["port_scan"]}


def test_what_is_confirmed_or_settled_is_never_withdrawn(revise, tmp_path):
    revise(A, B)
    revise(unchanged=["bbbb"], confirmed=["aaaa"])
    settle(tmp_path, NOW + timedelta(hours=1))
    revise(A, B)
    assert [incident.flow_count for incident in oddwire.history(tmp_path)] == [3, 3]
    revise()
    assert kinds(tmp_path) == {"aaaa": ["port_scan"], "bbbb": ["password_guessing"]}
