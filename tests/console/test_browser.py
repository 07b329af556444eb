import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from made_up import HOSTILE, NOW, hostile, seen
from playwright.sync_api import expect

import oddwire
from oddwire import Severity
from oddwire.console.serving import running
from oddwire.errors import printable
from oddwire.incidents.grouping import incident_of
from oddwire.records.incidents import Picture
from oddwire.records.sensor import Health
from oddwire.site.folder import Site
from oddwire.site.health import report_health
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


def test_filters_and_pages_have_addresses_that_go_back_and_reload(visit, site):
    tab = visit(site)
    page, title = tab.page, tab.page.get_by_role("heading", level=1)
    page.get_by_role("button", name="1 medium").click()
    expect(tab.rows).to_have_text([re.compile("Password guessing")])
    page.go_back()
    expect(tab.rows).to_have_count(3)
    tab.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Undo")
    tab.press("b", "Escape", "j", "Enter")
    expect(title).to_contain_text("Password guessing")
    tab.press("j")
    expect(title).to_contain_text("Host sweep")
    page.get_by_role("link", name="fd00::3", exact=True).click()
    page.reload()
    expect(title).to_have_text("fd00::3")
    expect(tab.rows).to_have_text([re.compile("Host sweep")])
    tab.press("/")
    page.keyboard.type("10.0.0.2\n")
    expect(tab.rows).to_have_text([re.compile("Password guessing")])
    assert (page.url, verdicts(site)) == (f"{tab.console.url}#/queue?text=10.0.0.2", {})
    tab.go("incidents/abcdef")
    expect(page.get_by_text("The site has no incident with the id abcdef.")).to_be_visible()
    tab.complaints.clear()


def test_hostile_text_stays_text_and_no_page_is_wider_than_a_phone(visit, tmp_path):
    text = f"{HOSTILE} https://example.org/{'x' * 200}"
    finding = hostile(picture=Picture(HOSTILE, HOSTILE, [HOSTILE, "b"], [2, 1], bars=True))
    store(site := tmp_path / "site", SCAN, replace(finding, summary=text))
    now = datetime.now(UTC)
    report_health(Site(site), Health(source=text, started=now, reported=now, skipped={text: 1}, blind_spots=(text,)))
    tab = visit(site, width=360)
    page = tab.page
    for route in ("queue", "hosts/10.0.0.5", "promise", "label", f"incidents/{SCAN}"):
        tab.go(route)
        expect(page.locator(".gist, dd, .summary").first).to_be_attached()
        expect(page.locator(".loading:visible")).to_have_count(0)
        shown = page.locator("main").text_content()
        assert shown.isprintable()
        assert printable(text) in shown or route == "label"
        assert page.locator("main :is(script, [onerror]), a[href]:not([href^='#/'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="Attack").click()
    expect(page.locator(".heading .chip")).to_have_text("Attack")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator(".heading .chip")).to_have_count(0)
    assert verdicts(site) == {}


def test_without_the_token_nothing_shows_and_a_deep_link_waits_for_it(visit, site):
    tab = visit(site, token=False)
    page = tab.page
    tab.go(f"incidents/{SCAN}")
    expect(page.get_by_text("The console needs its token")).to_be_visible()
    assert page.evaluate("fetch('api/incidents').then(answer => answer.status)") == 401
    page.get_by_label("Token").fill("wrong 漢")
    tab.press("Enter")
    expect(page.get_by_text("That token is not accepted")).to_be_visible()
    page.get_by_label("Token").fill(tab.console.token)
    tab.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Port scan")
    assert all("401" in complaint for complaint in tab.complaints)
    tab.complaints.clear()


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
