import re
from dataclasses import replace
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from made_up import NOW, seen
from playwright.sync_api import expect

import oddwire
from oddwire import Severity
from oddwire.console.serving import running
from oddwire.incidents.grouping import incident_of
from oddwire.site.folder import Site
from oddwire.site.store import Store

SCAN, GUESSING, SWEEP, WORM = (digit * 12 for digit in "1234")


def store(site, name, finding):
    with Site(site, create=True).writing() as database:
        Store(database).add([incident_of(name, [finding])])


def verdicts(site):
    return {verdict.incident: verdict.attack for verdict in oddwire.verdicts(site)}


@pytest.fixture
def site(tmp_path):
    store(site := tmp_path / "site", SCAN, seen("port_scan", "10.0.0.1", "10.0.1.1"))
    store(site, GUESSING, seen("password_guessing", "10.0.0.2", "10.0.1.2", 22, Severity.MEDIUM))
    store(site, SWEEP, seen("host_sweep", "fd00::3", "fd00::1:3", 445, Severity.LOW))
    return site


def test_the_queue_is_cleared_by_keys_and_every_step_is_undone(visit, site):
    tab = visit(site)
    expect(tab.rows).to_have_count(3)
    assert tab.console.token not in tab.page.url
    tab.press("j", "k", "a", "b", "l")
    expect(tab.page.get_by_role("dialog")).to_contain_text("kind host_sweep, source fd00::3")
    tab.page.keyboard.type("a lab")  # in a field these keys judge nothing
    tab.press("Enter")
    expect(tab.page.get_by_text("Nothing needs you")).to_be_visible()
    assert verdicts(site) == {SCAN: True, GUESSING: False}
    assert [entry.reason for entry in oddwire.allowances(site)] == ["a lab"]

    tab.press("b", "u", "u", "u")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("2 open alerts")
    expect(tab.selected).to_contain_text("Port scan")
    assert (verdicts(site), oddwire.allowances(site)) == ({}, ())

    tab.page.keyboard.down("b")
    tab.page.keyboard.down("b")  # held
    expect(tab.rows).to_have_count(2)
    expect(tab.selected).to_contain_text("Password guessing")
    assert verdicts(site) == {SCAN: False}


def test_a_live_update_never_changes_what_a_key_hits(visit, site):
    tab = visit(site)
    expect(tab.selected).to_contain_text("Port scan")
    store(site, WORM, seen("worm", "10.0.0.4", "10.0.1.4", severity=Severity.MEDIUM, strength=99))
    expect(tab.rows.first).to_contain_text(re.compile("Worm.*New"))
    expect(tab.selected).to_contain_text("Port scan")
    tab.press("j")
    expect(tab.selected).to_contain_text("Password guessing")

    oddwire.label(site, GUESSING, "benign")  # by someone else
    expect(tab.selected).to_contain_text(re.compile("Password guessing.*Left this list"))
    tab.press("a")
    expect(tab.page.get_by_text("Marked attack")).to_be_visible()
    assert verdicts(site) == {GUESSING: True}


def test_the_first_incident_of_an_empty_queue_is_not_selected(visit, tmp_path):
    tab = visit(Site(tmp_path / "site", create=True).folder)
    expect(tab.page.get_by_text("Nothing needs you")).to_be_visible()
    store(tmp_path / "site", WORM, seen("worm", "10.0.0.4", "10.0.1.4"))
    expect(tab.rows).to_have_count(1)
    expect(tab.selected).to_have_count(0)
    expect(tab.page).to_have_title("1 open alert · Oddwire")


def test_a_new_alert_shows_even_if_it_ranks_beyond_the_page(visit, tmp_path):
    finding = seen("port_scan", "10.0.0.1", "10.0.1.1")
    with Site(site := tmp_path / "site", create=True).writing() as database:
        Store(database).add(incident_of(f"{n:012x}", [replace(finding, anchor=str(n))]) for n in range(101))
    tab = visit(site)
    expect(tab.rows).to_have_count(100)
    worm = seen("worm", "10.0.0.4", "10.0.1.4", severity=Severity.MEDIUM)
    store(site, WORM, replace(worm, activity=worm.activity.with_columns(last_seen=NOW + timedelta(minutes=1))))
    expect(tab.rows.first).to_contain_text(re.compile("Worm.*New"))
    tab.page.get_by_role("button", name="Next").click()
    expect(tab.rows).to_have_count(2)


def test_a_lost_connection_is_shown_and_no_verdict_is_lost_in_silence(visit, site):
    tab = visit(site)
    expect(tab.rows).to_have_count(3)
    tab.page.context.set_offline(True)
    expect(tab.page.locator("#offline")).to_be_visible()
    tab.press("b")
    expect(tab.page.locator("#failures")).to_contain_text("Not saved: Port scan")
    store(site, WORM, seen("worm", "10.0.0.4", "10.0.1.4"))
    tab.page.context.set_offline(False)
    expect(tab.rows).to_have_count(4)
    expect(tab.page.locator("#offline")).to_be_hidden()
    assert all("ERR_INTERNET_DISCONNECTED" in complaint for complaint in tab.complaints)
    tab.complaints.clear()


ATTEMPTS = """async ([url, token, id]) => {
    const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json"};
    const attempts = await Promise.allSettled([
        fetch(`${url}api/incidents`, {headers}),
        fetch(`${url}api/incidents/${id}/verdict`, {method: "PUT", headers, body: '{"verdict": "benign"}'}),
    ]);
    await fetch(`${url}api/incidents/${id}/allow`, {method: "POST", mode: "no-cors", body: '{"reason": "x"}'})
        .catch(() => {});
    const frame = Object.assign(document.createElement("iframe"), {src: `${url}#token=${token}`});
    await new Promise(loaded => document.body.appendChild(frame).onload = loaded);
    return attempts.map(attempt => attempt.status);
}"""


def test_a_foreign_page_can_neither_read_nor_write_nor_frame_it_even_with_the_token(browser, site, save):
    handler = partial(SimpleHTTPRequestHandler, directory=save("<p>elsewhere", "foreign/index.html").parent)
    with (
        running(site, 0) as console,
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as foreign,
        browser.new_page() as page,
    ):
        Thread(target=foreign.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{foreign.server_port}/")
        foreign.shutdown()
        assert page.evaluate(ATTEMPTS, [console.url, console.token, SCAN]) == ["rejected", "rejected"]
        assert not page.frames[1].url.startswith(console.url)
    assert (verdicts(site), oddwire.allowances(site)) == ({}, ())
