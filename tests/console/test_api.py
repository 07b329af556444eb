"""The JSON API and its guards, through a real server on loopback."""

import os
import signal
import stat
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
import urllib3
from findings import START, found

import oddwire
from oddwire.console.app import new_app
from oddwire.console.guards import HEADERS
from oddwire.console.serving import running
from oddwire.incidents.grouping import group
from oddwire.records.sensor import Health
from oddwire.site.drafts import Drafts
from oddwire.site.folder import Site
from oddwire.site.health import report_health
from oddwire.site.store import Store
from oddwire.synthetic import changes

BEACON, AGAIN, SCAN = (
    group([finding])[0]
    for finding in (
        found(),
        found(hours=[48], summary="A call to \u202eevil."),
        found("port_scan", "fd00::7", ["10.0.0.5", "10.0.0.55"], [24], severity="high"),
    )
)


class Client:
    def __init__(self, site, console):
        self.site, self.console, self.pool = site, console, urllib3.PoolManager(retries=False, timeout=60)

    def send(self, path, method="GET", **options):
        return self.pool.request(method, self.console.url + path, **options)

    def __call__(self, path, method="GET", status=200, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.console.token}", **dict(headers)}
        answer = self.send(f"api/{path}", method, headers=headers, **options)
        assert answer.status == status, answer.data
        assert all(answer.headers[name] == value for name, value in HEADERS.items())
        return answer.json() if answer.data else None

    def ids(self, query=""):
        return [row["id"] for row in self(f"incidents?{query}")["incidents"]]


@pytest.fixture
def api(tmp_path):
    with (site := Site(tmp_path / "site", create=True)).writing() as database:
        Store(database).add([BEACON, AGAIN, SCAN])
    with running(site.folder, 0) as console, (client := Client(site, console)).pool:
        yield client


def test_the_queue_filters_pages_and_counts(api):
    assert api.ids() == [incident.id for incident in oddwire.history(api.site.folder)]
    for query, wanted in {
        "order=latest": [AGAIN, SCAN, BEACON],
        "offset=1&limit=1": [BEACON],
        f"offset={10**30}": [],
        "severity=high&severity=low": [SCAN],
        "kind=beacon": [BEACON, AGAIN],
        "host=10.0.0.55": [SCAN],
        "host=10.0.0.5&kind=port_scan": [SCAN],
        "host=FD00:0::7": [SCAN],
        "text=CALL+192.0.2": [AGAIN],
        "text=.*": [],
        "since=2026-01-05T12:00:00Z&until=2026-01-06T12:00:00": [SCAN],
    }.items():
        assert api.ids(query) == [incident.id for incident in wanted], query
    counts = {"severity": {"medium": 2}, "kind": {"beacon": 2, "port_scan": 1}, "state": {"open": 2}}
    assert api("incidents?kind=beacon")["counts"] == counts


def test_an_incident_has_its_story_and_picture(api):
    story = api(f"incidents/{AGAIN.id[:6]}")
    assert (story["id"], story["summary"]) == (AGAIN.id, r"A call to \u202eevil.")
    assert api(f"incidents/{AGAIN.id}/pictures")[0]["url"].startswith("data:image/svg+xml")
    assert "no incident" in api("incidents/nothing", status=404)["detail"]


def test_a_verdict_reaches_its_like_and_is_undone(api):
    story = api(f"incidents/{BEACON.id}/verdict", "PUT", json={"verdict": "benign"})
    assert (story["state"], story["severity"]) == ("benign", "info")
    assert api.ids("state=open") == [one["incident"]["id"] for one in api("proposals")] == [SCAN.id]
    assert api(f"incidents/{BEACON.id}/verdict", "DELETE")["state"] == "open"
    assert len(api.ids("state=open")) == 3
    assert "no verdict" in api(f"incidents/{BEACON.id}/verdict", "DELETE", 400)["detail"]
    api(f"incidents/{BEACON.id}/verdict", "PUT", json={"verdict": "attack"})
    assert (api.ids("state=attack"), api.ids("state=open")) == ([BEACON.id], [SCAN.id, AGAIN.id])


def test_what_outgrows_its_benign_verdict_opens_again(api):
    for severity, state in (("medium", "benign"), ("high", "open")):
        (live,) = group([found(source="10.0.0.9", severity=severity)])
        with api.site.writing() as database:
            Drafts(database).revise([live], (), ())
        if state == "benign":
            api(f"incidents/{live.id}/verdict", "PUT", json={"verdict": "benign"})
        assert live.id in api.ids(f"state={state}")


def test_an_entry_hides_and_is_undone(api):
    path = f"incidents/{BEACON.id}/allow"
    assert api(path, "POST", json={"reason": "ours", "dry_run": True})["texts"]
    assert not oddwire.allowances(api.site.folder)
    allowed = api(path, "POST", json={"reason": "ours"})
    assert (allowed["hidden"], api.ids(), api.ids("state=allowed")) == (2, [SCAN.id], [BEACON.id, AGAIN.id])
    assert api(f"incidents/{AGAIN.id}")["state"] == "allowed"
    assert not api(path, "POST", json={"reason": "ours"})["entries"]
    api("allowances/remove", "POST", 204, json={"entries": allowed["entries"]})
    assert len(api.ids()) == 3


def test_it_follows_a_sensor(api):
    live, versions = group([found(source="10.0.0.9")]), [api("version")]
    for standing, state in ((live, "open"), ((), "withdrawn")):
        with api.site.writing() as database:
            Drafts(database).revise(standing, (), ())
        versions.append(api("version"))
        assert versions[-2] != versions[-1] == api("version")
        assert (len(api.ids()), api(f"incidents/{live[0].id}")["state"]) == (3 + len(standing), state)
    health = Health(source="eth0", started=START, reported=datetime.now(UTC), blind_spots=("no DNS",))
    report_health(api.site, replace(health, last_input=health.reported))
    promise = api("promise")
    assert (promise["sensor"]["running"], promise["sensor"]["problems"]) == (True, [])
    assert promise["blind_spots"] == ["no DNS"]


def test_a_host_has_its_flows_and_incidents(api, tmp_path):
    flows = pl.concat(changes.upload(host, START, "192.0.2.1", 4e3) for host in ("10.0.0.5", "10.0.0.6"))
    flows.with_columns(flow_id=pl.int_range(pl.len())).write_parquet(tmp_path / "flows.parquet")
    oddwire.scan(tmp_path / "flows.parquet", site=api.site.folder)
    host = api("hosts/192.0.2.1")
    assert {peer["address"] for peer in host["peers"]} == {"10.0.0.5", "10.0.0.6"}
    assert (host["at_home"], host["incident_count"], host["timeline"][0]["received"]) == (False, 2, 8000)
    assert len(api("hosts/192.0.2.1/pictures")) == 3
    assert {flow["src_ip"] for flow in api(f"incidents/{BEACON.id}/flows")["flows"]} == {"10.0.0.5"}
    assert (api("hosts/192.0.2.9")["peers"], api("hosts/192.0.2.9/pictures")) == ([], [])
    assert "nobody" in api("hosts/nobody", status=422)["detail"]


def test_the_guards(api):
    verdict = {"path": f"incidents/{BEACON.id}/verdict", "method": "PUT"}
    for status, headers in (
        (401, {"Authorization": ""}),
        (401, {"Authorization": "Bearer wröng"}),
        (403, {"Host": "localhost.example.org"}),
        (403, {"Origin": "http://example.org"}),
        (403, {"Origin": "http://127.0.0.1:1"}),
        (403, {"Origin": "null"}),
    ):
        api(**verdict, status=status, headers=headers, json={"verdict": "attack"})
    api(**verdict, status=413, headers={"Content-Length": "70000", "Connection": "close"})
    api(**verdict, status=411, headers={"Transfer-Encoding": "chunked", "Connection": "close"})
    api(**verdict, status=422, json={"verdict": "maybe"})
    assert not oddwire.verdicts(api.site.folder)
    api("version", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})  # a tunnel
    for path in (*new_app().openapi()["paths"], "/api/openapi.json"):
        assert api.send(path[1:]).status == 401
    assert api.send("icon.svg").status == api.send("report.css").status == 200
    assert api.send("", headers={"Host": "example.org"}).status == 403


def test_a_busy_port_is_named_and_the_token_stays(api):
    with pytest.raises(oddwire.OddwireError, match="in use; choose another"):
        oddwire.serve(api.site.folder, port=urllib3.util.parse_url(api.console.url).port)
    assert (api.site.folder / "console.token").read_text().strip() == api.console.token


@pytest.mark.skipif(os.name != "posix", reason="needs signals and modes")
def test_the_command_keeps_its_token_out_of_logs(tmp_path):
    site = Site(tmp_path, create=True).folder
    command = [sys.executable, "-m", "oddwire", "serve", "--site", site, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        said = server.stdout.readline()
        server.send_signal(signal.SIGTERM)
        said += server.stdout.read()
    assert server.returncode == 0
    assert "http://127.0.0.1:" in said
    assert (site / "console.token").read_text().strip() not in said
    assert {stat.S_IMODE(path.stat().st_mode) for path in site.glob("console.*")} == {0o600}
