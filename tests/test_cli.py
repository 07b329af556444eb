import gzip
import json
import os
import pkgutil
import signal
import subprocess
import sys
import time
from datetime import datetime

import pytest

import oddwire
from oddwire.synthetic.demo import demo_capture
from oddwire.synthetic.stories import capture_of, scans
from oddwire.synthetic.traffic import pcap

DEMO = demo_capture()
INCIDENT_FIELDS = {"id", "kind", "severity", "source", "target", "port", "source_count", "target_count"}
INCIDENT_FIELDS |= {"first_seen", "last_seen", "flow_count", "summary", "p_value", "findings"}


@pytest.fixture(scope="module", autouse=True)
def compiled():
    oddwire.demo()


def test_the_demo(cli, tmp_path):
    result = cli("demo", "--save", tmp_path / "demo.pcap", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "Wrote the report to oddwire-demo.html\n")
    assert "HIGH  password_guessing  10.8.4.21 → 10.8.4.3:21/tcp  2026-01-05 09:40 to 09:41 UTC\n" in result.stdout
    assert (tmp_path / "demo.pcap").read_bytes() == DEMO


def test_json_from_compressed_standard_input_matches_the_api(cli):
    result = cli("scan", "-", "--format", "json", stdin=gzip.compress(DEMO))
    incidents = [json.loads(line) for line in result.stdout.splitlines()]
    assert [incident["id"] for incident in incidents] == [incident.id for incident in oddwire.demo()]
    assert [incident["severity"] for incident in incidents] == ["high", *["medium"] * 4, "low"]
    assert incidents[0].keys() >= INCIDENT_FIELDS
    assert datetime.fromisoformat(incidents[0]["first_seen"]).tzinfo


@pytest.mark.parametrize(("severity", "status"), [("medium", 1), ("HIGH", 0)])
def test_fail_on(cli, severity, status):
    assert cli("scan", "-", "--fail-on", severity, stdin=capture_of([scans.scan])).returncode == status


def test_a_cut_off_capture_warns_on_standard_error(cli):
    result = cli("inspect", "-", "--format", "json", stdin=DEMO[:-5])
    assert (result.returncode, json.loads(result.stdout)["skipped"]) == (0, {})
    assert result.stderr.startswith("warning: standard input is cut off")


def test_an_error_is_one_harmless_line_and_status_2(cli, save):
    result = cli("scan", save("words", "evil\x1b[2J\n.pcap"))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert r"evil\x1b[2J\n.pcap is not a capture" in result.stderr


def test_flows_prints_csv_unless_given_a_file(cli):
    assert cli("flows", "-", stdin=DEMO).stdout.count("\n") == oddwire.demo().inspection.flows + 1


def test_version_help_and_completion_load_nothing_heavy(cli):
    assert cli("--version").stdout == f"oddwire {oddwire.__version__}\n"
    imports = cli("scan", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in imports
    assert not any(name in imports for name in ("polars", "numba", "sklearn"))
    completion = {"_ODDWIRE_COMPLETE": "complete_bash", "COMP_WORDS": "oddwire ins", "COMP_CWORD": "1"}
    assert cli(env=os.environ | completion).stdout.split() == ["inspect"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "stop"), [("flows.parquet", signal.SIGINT), ("flows.csv", signal.SIGTERM)])
def test_an_interruption_leaves_no_file(tmp_path, name, stop):
    command = [sys.executable, "-m", "oddwire", "flows", "-", "-o", tmp_path / name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(DEMO)
        process.stdin.flush()
        time.sleep(0.3)
        process.send_signal(stop)
        assert process.wait(30) == 130
        assert process.stderr.read() == b""
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_closed_pipe_ends_quietly(save):
    command = [sys.executable, "-m", "oddwire", "flows", save(DEMO)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait(30) != 1  # which would read as --fail-on


def test_nothing_usable_never_reads_as_no_alerts(cli):
    log = cli("scan", "-", stdin=b'{"timestamp":"2024-01-01T00:00:00.000000+0000","event_type":"stats"}\n')
    assert (log.returncode, log.stdout) == (2, "")
    capture = cli("scan", "-", stdin=pcap([(1, bytes(60))]))
    assert (capture.returncode, capture.stdout.splitlines()[0]) == (0, "Nothing to scan in 1 record.")


def test_no_package_hides_a_public_function():
    assert not {module.name for module in pkgutil.iter_modules(oddwire.__path__)} & set(dir(oddwire))
