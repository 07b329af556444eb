import re

from findings import START, found
from playwright.sync_api import expect

from oddwire.api.desk import Desk
from oddwire.incidents.grouping import group
from oddwire.outputs.report import evidence_lines
from oddwire.site.documents import restored, stored
from oddwire.site.drafts import Drafts
from oddwire.site.folder import Site
from oddwire.site.store import Store

BREAK_IN = found("password_guessing", "192.0.2.9", ["10.0.0.5"], evidence={"got_in": ["192.0.2.9"]})
BEACON = found(hours=[1])


def test_a_campaign_leads_to_its_incidents_and_follows_a_verdict(visit, tmp_path):
    with Site(tmp_path, create=True).writing() as database:
        Store(database).add(group([BREAK_IN, BEACON]))
    page = visit(tmp_path).page
    page.get_by_role("link", name="Campaigns").click()
    expect(page.locator(".thread li")).to_have_text([re.compile("Password guessing"), re.compile("was broken into")])
    page.get_by_role("link", name="Beacon").click()
    expect(page.locator(".thread [aria-current=step]")).to_contain_text("Beacon")
    page.keyboard.press("b")
    expect(page.locator(".thread")).to_have_count(0)


def test_a_withdrawn_incident_leaves_its_campaign(tmp_path):
    site, incidents = Site(tmp_path, create=True), group([BREAK_IN, BEACON])
    with site.writing() as database:
        Drafts(database).revise(incidents, (), ())
    assert len((desk := Desk(tmp_path)).campaigns()) == 1
    with site.writing() as database:
        Drafts(database).revise((), [incidents[0].id], ())
    assert desk.campaigns() == []


def test_a_stored_anomalys_evidence_reads_as_words():
    evidence = {"most_unusual": "upload_bytes", "hour": START, "new": ["_a.example"], "usual": {"upload_bytes": 9}}
    assert evidence_lines(restored(*stored(found("anomaly", evidence=evidence)))) == [
        ("most unusual", "upload bytes"),
        ("hour", "2026-01-05 00:00:00 UTC"),
        ("new", "_a.example"),
        ("usual", "upload bytes: 9"),
    ]
