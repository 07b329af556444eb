import re
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import polars as pl
import pytest
from made_up import HOSTILE, NOW, hostile, scan_of, seen

import oddwire
from oddwire.api.reporting import free_name
from oddwire.errors import printable
from oddwire.outputs import report
from oddwire.outputs.pictures import plot_of
from oddwire.records.incidents import Picture
from oddwire.synthetic.traffic import pcap

BEACON = seen("beacon", "10.0.0.5", "203.0.113.1", technique="T1071")


def test_in_a_browser_text_stays_text_and_nothing_is_loaded(browser, tmp_path):
    names = Picture(HOSTILE, HOSTILE, [HOSTILE, "b"], [2, 1], bars=True)
    scan = scan_of(hostile(picture=names), BEACON, warnings=(HOSTILE,), skipped_files={HOSTILE: HOSTILE})
    scan = replace(scan, inputs=(HOSTILE + "x" * 300,), incidents=(scan[0], replace(scan[1], p_value=0.00042)))
    oddwire.write_report(scan, path := tmp_path / "report.html")
    with browser.new_page(viewport={"width": 360, "height": 700}, offline=True) as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert ([url for url in requests if not url.startswith("data:")], complaints) == ([path.as_uri()], [])
        assert (page.title(), page.locator("script, [onerror]").count()) == ("2 alerts · Oddwire", 0)
        assert page.locator(".summary").first.text_content() == printable(HOSTILE)
        assert all(text in page.inner_text("body") for text in ("0.00042", "T1071 Application Layer Protocol"))
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")
        # Even markup that got past the escaping would not run.
        path.write_bytes(path.read_bytes() + b"<script>document.title = 'run'</script>")
        page.reload()
        assert page.title() == "2 alerts · Oddwire"


@pytest.mark.parametrize(
    "picture",
    [
        Picture("Seconds", "Calls", [60.0, 60.0], [3, 1], bars=True),
        Picture("Time (UTC)", "Bytes", [NOW, NOW, NOW + timedelta(days=900)], [0, float("nan"), 0]),
        Picture(
            "Time (UTC)", "Bytes", [NOW + timedelta(seconds=n) for n in range(9999)], [n * n % 997 for n in range(9999)]
        ),
        Picture("Seconds", "Calls", range(5000), range(5000), bars=True),
    ],
)
def test_any_picture_is_a_small_image(picture):
    svg = plot_of(replace(BEACON, picture=picture)).svg
    assert picture.x_label in "".join(ElementTree.fromstring(svg).itertext())
    assert len(svg) < 80_000


def test_a_finding_with_no_picture_shows_what_varies_most():
    findings = [finding for incident in oddwire.demo() for finding in incident.findings if not finding.picture]
    shown = {
        finding.family + finding.kind: finding for finding in findings if finding.kind in ("port_scan", "host_sweep")
    }
    assert {plot_of(finding).title.split()[0] for finding in [*shown.values(), BEACON]} == {
        *("Ports", "Targets", "Sources", "Flows")
    }


def test_thousands_of_incidents_are_all_listed_in_a_small_page(monkeypatch):
    monkeypatch.setattr(report, "MOST_IN_FULL", 2)
    scan = scan_of(BEACON)
    page = report.scan_report(replace(scan, incidents=tuple(replace(scan[0], id=f"{n:012x}") for n in range(5001))))
    assert all(text in page for text in (b"%012x" % 4999, b"1 more", b"5,001 alerts"))
    assert len(page) < 1_000_000


def test_hosts_are_listed_unless_they_are_one_of_a_crowd():
    swept = pl.concat(seen("host_sweep", "10.0.0.5", f"10.0.1.{host}").activity for host in range(20))
    page = report.scan_report(scan_of(BEACON, replace(BEACON, activity=swept))).decode()
    assert re.findall(r'class="address">(\S+)</th>\s*<td>(\w+)', page) == [
        ("10.0.0.5", "home"),
        ("203.0.113.1", "outside"),
    ]
    assert all(text in page for text in ("<td>2 incidents</td>", "Not listed: 20 addresses"))


def test_a_quiet_scan_says_so_and_an_empty_one_does_not(save, tmp_path):
    assert b"<h1>No alerts</h1>" in report.scan_report(scan_of(blind_spots=("beacons",)))
    oddwire.scan(save(pcap([])), report=tmp_path / "report.html")
    assert "<h1>Nothing to scan</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_report_replaces_no_input_and_no_capture(save):
    first, second = save(pcap([]), "a.html"), save(pcap([]), "b.pcap")
    for output, message in ((first, "also an input"), (second, "is not a report")):
        with pytest.raises(oddwire.OddwireError, match=message):
            oddwire.scan(first, report=output)
    with pytest.raises(oddwire.OddwireError, match="also an input"):
        oddwire.scan(first.parent, report=first)
    assert first.read_bytes() == second.read_bytes() == pcap([])


def test_the_demo_writes_only_when_asked_and_only_over_its_own(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    oddwire.demo()
    assert not any(tmp_path.iterdir())
    mine = save("<p>Mine", "demo.html")
    with pytest.raises(oddwire.OddwireError, match="not a report"):
        oddwire.demo(report=mine)
    oddwire.write_report(scan_of(), free_name("demo"))
    assert (mine.read_text(), free_name("demo").name) == ("<p>Mine", "demo-2.html")
