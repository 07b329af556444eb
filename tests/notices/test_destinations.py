import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jsonschema
import pytest
from made_up import HOSTILE, hostile, scan_of, seen

from oddwire import OddwireError, Severity
from oddwire.notices import command, courier, outbox, webhook
from oddwire.records.sensor import News

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "incident.schema.json").read_text())
A, B, C = scan_of(*(seen("beacon", f"10.0.0.{host}", "203.0.113.1") for host in (5, 6, 7)))
NASTY = scan_of(hostile())[0]
TO_FILE = '[destinations.log]\nfile = "alerts.jsonl"\n'
DELIVERY = """
import signal
from oddwire.notices.courier import Courier, Site
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
with Courier(site := Site("site"), site.settings()) as courier: pass
print(courier.problems)
"""
SENSOR = [sys.executable, "-c", DELIVERY]


def lines(post, name="alerts.jsonl"):
    path = post.site.folder / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def ids(post, name="alerts.jsonl"):
    return [line["id"] for line in lines(post, name)]


def test_a_notice_follows_the_schema(post):
    post.configure(TO_FILE)
    post.tell(NASTY)
    assert post.deliver().undelivered == {"log": 0}
    (notice,) = lines(post)
    jsonschema.validate(notice, SCHEMA)
    assert (notice["news"], notice["summary"]) == ("new", HOSTILE)
    assert not (post.site.folder / "alerts.jsonl").stat().st_mode & 0o007


def test_an_incident_is_new_when_first_told_and_then_followed(post):
    post.configure(TO_FILE)
    low = replace(A, severity=Severity.LOW)
    post.tell(low)
    post.tell(A, low, news=News.UPDATED)
    post.tell(low, B, news=News.WITHDRAWN)
    post.deliver()
    told = [(line["news"], line["severity"]) for line in lines(post)]
    assert told == [("new", "high"), ("updated", "low"), ("withdrawn", "low")]


def test_a_new_destination_starts_from_now(post):
    post.configure(TO_FILE)
    post.tell(A)
    post.configure(TO_FILE + '[destinations.more]\nfile = "more.jsonl"')
    post.tell(B)
    post.deliver()
    assert (ids(post), ids(post, "more.jsonl")) == ([A.id, B.id], [B.id])


def test_a_full_outbox_drops_the_oldest_and_says_so(post, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_WAITING", 2)
    post.configure(TO_FILE)
    post.tell(A, B, C)
    assert post.deliver().problems == ("destination log has missed 1 notice",)
    assert ids(post) == [B.id, C.id]


def compress(path):
    path.with_suffix(".jsonl.1.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        (lambda path: None, [A, B, C]),
        (lambda path: os.truncate(path, path.stat().st_size - 50), [A, B, C]),
        (lambda path: os.truncate(path, len(path.read_text().splitlines()[0]) + 1), [A, B, C]),
        (lambda path: path.rename(f"{path}.1"), [C]),
        (compress, [C]),
    ],
    ids=["written", "torn", "unwritten", "rotated", "compressed"],
)
def test_a_file_has_each_notice_once_after_a_kill(post, monkeypatch, meanwhile, expected):
    post.configure(TO_FILE)
    post.tell(A)
    post.deliver()
    post.tell(B, C)
    with monkeypatch.context() as patch:
        patch.setattr(outbox.Notices, "remove", lambda *_: 1 / 0)
        patch.setattr("oddwire.notices.routes.Route._fail", lambda route, _: route.abandon())
        post.deliver()
    assert ids(post) == [A.id, B.id]
    meanwhile(post.site.folder / "alerts.jsonl")
    post.deliver()
    assert ids(post) == [incident.id for incident in expected]


def test_a_full_disk_leaves_no_half_line_and_loses_nothing(post, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no right to make a mount namespace")
    (disk := tmp_path / "disk").mkdir()
    post.configure(f'[destinations.log]\nfile = "{disk}/alerts.jsonl"')
    post.tell(*[A, B, C] * 3)
    script = """
        mount -t tmpfs -o size=12k none disk; head -c 8000 /dev/zero >disk/filler
        "$@"; cp disk/alerts.jsonl site/first.jsonl; rm disk/filler; "$@"; cp disk/alerts.jsonl site
    """
    told = subprocess.check_output(["unshare", "-rm", "sh", "-ec", script, "sh", *SENSOR], cwd=tmp_path, text=True)
    assert told.splitlines() == ["('destination log fails: No space left on device',)", "()"]
    assert 0 < len(ids(post, "first.jsonl")) < 9
    assert ids(post) == [A.id, B.id, C.id] * 3


@pytest.mark.parametrize("way", ["local", "udp", "tcp"])
def test_syslog_gets_rfc_5424(post, way, tmp_path_factory):
    family = socket.AF_UNIX if way == "local" else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if way == "tcp" else socket.SOCK_DGRAM) as server:
        server.settimeout(30)
        server.bind(str(tmp_path_factory.mktemp("s") / "log") if way == "local" else ("127.0.0.1", 0))
        place = server.getsockname()
        post.configure(f'[destinations.s]\nsyslog = "{place if way == "local" else f"{way}://127.0.0.1:{place[1]}"}"')
        post.tell(replace(NASTY, findings=NASTY.findings * 20))
        if way == "tcp":
            server.listen()
        with post.courier(), server.accept()[0] if way == "tcp" else server as link:
            message = link.recv(65536, socket.MSG_WAITALL).decode("ascii")
    parts = re.fullmatch(r"<27>1 \d{4}-\d\d-\d\dT[\d:.]{15}Z \S+ oddwire \d+ new - ([ -~]+)(\n?)", message)
    jsonschema.validate(json.loads(parts[1]), SCHEMA)
    assert len(message) < 8192
    assert bool(parts[2]) == (way == "tcp")


@contextmanager
def receiver(answer):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"], self.headers))
            self.send_response_only(answer(requests))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_a_webhook_is_retried_in_order_under_one_key(post):
    with receiver(lambda requests: {1: 503, 2: 429}.get(len(requests), 204)) as (host, requests):
        post.configure(f'[destinations.w]\nwebhook = "http://me:p%40ss@{host}/"\nheaders = {{ X-Token = "t" }}')
        post.tell(A, B)
        done = post.deliver(lambda _: len(requests) == 4)
    assert [name for name, _ in requests] == [A.id, A.id, A.id, B.id]
    keys = [headers["Idempotency-Key"] for _, headers in requests]
    assert keys[0] == keys[2] != keys[3]
    assert (requests[0][1]["X-Token"], requests[0][1]["Authorization"]) == ("t", "Basic bWU6cEBzcw==")
    assert (done.problems, done.undelivered) == ((), {"w": 0})


def test_a_redirect_is_not_followed_and_no_secret_is_shown(post, caplog):
    with receiver(lambda requests: 307 if len(requests) % 2 else 200) as (host, requests):
        post.configure(f'[destinations.w]\nwebhook = "http://{host}/SECRET"\n')
        post.tell(A)
        post.deliver(lambda _: len(requests) == 2)
    post.tell(B)
    failed = post.deliver()
    assert "it answered 307" in caplog.text
    assert (failed.problems, failed.undelivered) == (("destination w fails: cannot connect",), {"w": 1})
    assert "SECRET" not in caplog.text


def test_a_refused_notice_is_given_up(post, monkeypatch):
    monkeypatch.setattr(webhook, "THREE_TRIES", 0.02)
    with receiver(lambda requests: 400 if requests[-1][0] == A.id else 200) as (host, requests):
        post.configure(f'[destinations.w]\nwebhook = "http://{host}/"')
        post.tell(A, B)
        done = post.deliver(lambda _: requests and requests[-1][0] == B.id)
    assert (done.problems, done.undelivered) == (("destination w has missed 1 notice",), {"w": 0})


def test_a_silent_destination_holds_up_nothing_and_keeps_its_notices(post, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/"
        post.configure(f'[destinations.w]\nwebhook = "{url}"\ntimeout_seconds = 3600\n{TO_FILE}')
        monkeypatch.setattr(courier, "SECONDS_TO_FINISH", 0.05)
        post.tell(A, B)
        post.deliver(lambda running: len(ids(post)) == 2 and running.undelivered == {"w": 2, "log": 0})


def test_a_command_gets_the_incident_on_standard_input(post):
    post.configure('[destinations.c]\ncommand = ["tee", "-a", "$HOME; got"]')
    post.tell(NASTY)
    post.deliver()
    assert [line["summary"] for line in lines(post, "$HOME; got")] == [HOSTILE]


def test_a_slow_command_is_ended_with_its_children(post, monkeypatch, caplog):
    monkeypatch.setattr(command, "PATIENCE", 0)
    post.configure('[destinations.c]\ncommand = ["sh", "-c", "sleep 60 2>held & wait"]\ntimeout_seconds = 0.3')
    os.mkfifo(post.site.folder / "held")
    with os.fdopen(os.open(post.site.folder / "held", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as held:
        post.tell(A)
        post.deliver(lambda running: running.problems)
        post.wait(lambda: held.read() == b"")
    assert "it was ended after 0.3 s" in caplog.text


def test_a_command_that_reads_nothing_does_not_end_the_sensor(post):
    post.configure('[destinations.c]\ncommand = ["true"]')
    post.tell(replace(A, summary="long" * 100_000))
    assert subprocess.check_output(SENSOR, cwd=post.site.folder.parent, text=True) == "()\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "exactly one of"),
        ('file = "a"\nwebhook = "https://example.org/SECRET"', "exactly one of"),
        ('webhook = "file:///SECRET"', "written like https"),
        ('webhook = "https://example.org:SECRET/"', "written like https"),
        ('webhook = "https://example.org"\nheaders = { A = "SECRET\\r\\nB: c" }', "one line of ASCII"),
        ('syslog = "example.org"', "udp://"),
        ('command = "mail SECRET"', "array"),
        ('file = "a"\ntimeout_seconds = nan', "above 0"),
        ('file = "a"\n[blocking]\nminutes = 0', "a block lasts"),
    ],
)
def test_a_mistake_in_the_settings_is_named(post, text, complaint):
    with pytest.raises(OddwireError, match=complaint) as raised:
        post.configure(f"[destinations.d]\n{text}")
    assert "SECRET" not in str(raised.value)
