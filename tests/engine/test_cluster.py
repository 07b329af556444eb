import gzip
import os
import signal
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import zstandard
from clustered import cluster_of
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from labelled_rows import table
from polars.testing import assert_frame_equal

import oddwire
from oddwire.engine.choosing import OPT_IN
from oddwire.engine.spread import cluster as dask_cluster
from oddwire.engine.spread import cores
from oddwire.outputs.signed_stix import Validity, public_text, signed
from oddwire.site.folder import Site
from oddwire.synthetic import frames
from oddwire.synthetic.demo import ATTACKS
from oddwire.synthetic.stories import office, spoofing
from oddwire.synthetic.traffic import Traffic, pcap

SECRET = b"pAyLoAd-tHaT-mUsT-sTaY"
FIELDS = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration conn_state orig_pkts resp_pkts"


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(3) as started:
        yield started


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Five captures that cut through connections, and six logs that only together show a slow scan."""
    folder, traffic = tmp_path_factory.mktemp("inputs"), Traffic(1)
    for story in (office.work, *ATTACKS, *spoofing.ATTACKS):
        story(traffic)
    traffic.converse(5, "10.0.0.77", "198.51.100.7", 7000, [(turn % 2, 500, SECRET) for turn in range(20)])
    traffic.records.append((traffic.records[0][0], frames.framed(b"\x45 no IP header")))
    records = sorted(traffic.records, key=lambda record: record[0])
    for number, (first, end) in enumerate(pairwise(np.linspace(0, len(records), 6, dtype=int))):
        (folder / f"{number}.pcap").write_bytes(pcap(records[first:end]))
    for number in range(6):
        ports = range(1 + 10 * number, 11 + 10 * number)
        rows = [f"{1767603600 + 40 * port} C{port} 10.9.0.1 40000 10.9.0.2 {port} tcp 0.1 REJ 1 1" for port in ports]
        text = "\n".join([f"#fields {FIELDS}", *rows, ""]).replace(" ", "\t")
        (folder / f"conn.{number}.log.gz").write_bytes(gzip.compress(f"#separator \\x09\n#path\tconn\n{text}".encode()))
    return folder


@pytest.fixture(scope="module")
def alone(inputs):
    return oddwire.scan(inputs)


def kill_a_busy_worker(cluster):
    for _ in range(6000):
        for address, stacks in cluster.client.call_stack().items():
            if any(key.startswith("oddwire") for key in stacks):
                name = cluster.client.scheduler_info()["workers"][address]["name"]
                cluster.workers[name].kill()
                return cluster.workers[name].wait()
        time.sleep(0.01)
    return None


def test_a_worker_killed_midway_changes_nothing(cluster, inputs, alone):
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_busy_worker, cluster)
        spread = oddwire.scan(inputs, scheduler=cluster.address)
    assert killed.result()
    assert len(cluster.client.nthreads()) == 2
    assert spread == alone
    assert ("port_scan", "10.9.0.1", 60) in {(one.kind, one.source, one.flow_count) for one in spread}
    assert len({one.kind for one in spread}) >= 6
    assert spread.inspection.skipped


@pytest.mark.parametrize("name", ["flows", "dns"])
def test_tables_have_the_same_rows(cluster, inputs, name, monkeypatch):
    monkeypatch.chdir(inputs.parent)  # which is not the workers' folder
    one, many = (oddwire.flows(inputs.name, table=name, scheduler=address) for address in (None, cluster.address))
    assert_frame_equal(
        *(rows.drop("flow_id", strict=False).sort(pl.all().exclude("first_sizes", "answers")) for rows in (one, many))
    )
    if name == "flows":
        assert many["flow_id"].is_unique().all()
        assert many["start"].is_sorted()
        assert many["dst_name"].count() > 50
        assert len(many.filter(dst_port=7000)) == 1


@pytest.mark.slow
def test_a_site_learns_and_keeps_the_same(cluster, inputs, tmp_path):
    def outcome(site, scheduler):
        learnt = oddwire.learn(inputs, site=site, scheduler=scheduler)
        scan = oddwire.scan(inputs, site=site, scheduler=scheduler)
        kept = oddwire.search(site, limit=100_000)
        return learnt.screened, learnt.status.hosts, replace(scan, options=()), len(kept), kept.hash_rows().sum()

    assert outcome(tmp_path / "many", cluster.address) == (one := outcome(tmp_path / "one", None))
    assert one[3] == one[2].inspection.flows


def test_indicators_travel_and_payloads_do_not(cluster, inputs, save, tmp_path, monkeypatch):
    received, decompress = [], zstandard.decompress
    monkeypatch.setattr(zstandard, "decompress", lambda parcel: received.append(decompress(parcel)) or received[-1])
    listed = save("198.51.100.7\n")
    scan = oddwire.scan(inputs, indicators=listed, site=tmp_path / "site", scheduler=cluster.address)
    assert "198.51.100.7" in {one.target for one in scan if one.kind == "indicator"}
    assert len(oddwire.search(tmp_path / "site", limit=100_000)) == scan.inspection.flows
    assert b"10.0.0.77" in b"".join(received)
    assert SECRET not in b"".join(received)


def test_predictions_keep_their_order_and_their_warning(cluster, tmp_path):
    model = oddwire.train(table(), model="c45")
    for number in range(5):
        rows = table(number + 1, normal=600, flood=50)
        rows.with_columns(pl.col("bytes") * (1 if number < 3 else 0.15)).write_csv(tmp_path / f"{number}.csv")
    results = []
    for scheduler in (None, cluster.address):
        with pytest.warns(oddwire.ChangeWarning) as caught:
            results.append((oddwire.predict(model, tmp_path, scheduler=scheduler), str(caught[0].message)))
    assert_frame_equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1]
    with pytest.raises(oddwire.OddwireError, match="in memory"):
        oddwire.predict(model, table(), scheduler=cluster.address)


def test_a_pipe_is_refused(cluster, inputs):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write((inputs / "conn.0.log.gz").read_bytes())
    with os.fdopen(reading, "rb"), pytest.raises(oddwire.OddwireError, match="can be read only once"):
        oddwire.scan(f"/dev/fd/{reading}", scheduler=cluster.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that each process sees differently")
def test_a_file_that_workers_cannot_see_is_refused(cluster, inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    with pytest.raises(oddwire.OddwireError, match=r"a worker cannot see .*conn\.0\.log\.gz"):
        oddwire.scan(Path("/proc/self/cwd/conn.0.log.gz"), scheduler=cluster.address)


def test_another_version_is_refused(cluster, inputs, monkeypatch):
    entry = dask_cluster._entry
    monkeypatch.setattr(dask_cluster, "_entry", lambda versions: entry({**versions, "oddwire": "0.0.1"}))
    with pytest.raises(oddwire.OddwireError, match=r"this machine has oddwire 0\.0\.1"):
        oddwire.scan(inputs, scheduler=cluster.address)


def test_a_missing_extra_is_named(inputs, monkeypatch):
    monkeypatch.delitem(sys.modules, dask_cluster.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(oddwire.OddwireError, match=r"oddwire\[cluster\]"):
        oddwire.scan(inputs, scheduler="tcp://127.0.0.1:1")


def use_many_cores(monkeypatch):
    for name, value in {"SMALLEST_PORTION": 1, "SMALLEST_FILE": 1, "usable_cores": lambda: 12}.items():
        monkeypatch.setattr(cores, name, value)


@pytest.fixture
def unlike_logs(save, tmp_path):
    for port, extra in enumerate(["history", "tunnel_parents", "history"], 1):
        text = f"#fields {FIELDS} {extra}\n1767603600 C{port} 10.9.0.1 40000 10.9.0.2 {port} tcp 0.1 REJ 1 1 -\n"
        save(text.replace(" ", "\t"), f"conn.{port}.log")
    return tmp_path


def test_logs_with_other_headers_keep_their_order_on_any_number_of_cores(unlike_logs, monkeypatch):
    flows = oddwire.flows(unlike_logs)
    use_many_cores(monkeypatch)
    assert_frame_equal(oddwire.flows(unlike_logs), flows)
    assert flows["dst_port"].to_list() == [1, 2, 3]


def test_a_file_that_a_worker_cannot_open_is_not_skipped(unlike_logs, monkeypatch):
    use_many_cores(monkeypatch)
    run = cores.Cores.run
    monkeypatch.setattr(cores.Cores, "run", lambda *given: (unlike_logs / "conn.2.log").unlink() or run(*given))
    with pytest.raises(oddwire.OddwireError, match=r"for a worker, .*conn\.2\.log cannot be read"):
        oddwire.flows(unlike_logs)


def test_local_cores_change_nothing(inputs, alone, monkeypatch):
    flows, runs, run = oddwire.flows(inputs), [], cores.Cores.run
    use_many_cores(monkeypatch)
    monkeypatch.setattr(cores.Cores, "run", lambda *arguments: runs.append(len(arguments[2])) or run(*arguments))
    assert oddwire.scan(inputs) == alone
    assert_frame_equal(oddwire.flows(inputs), flows)
    assert min(runs) > 3


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["", "threshold:type limit, track by_src, count 1, seconds 86400;"])
def test_rules_match_the_same(cluster, inputs, save, limit):
    rules = save(f'alert udp any any -> any any (msg:"A name"; content:"example"; {limit} sid:1;)\n', "a.rules")
    one, many = (oddwire.scan(inputs, rules=rules, scheduler=address) for address in (None, cluster.address))
    assert one == many
    assert one.inspection.tables["alerts"]


@pytest.mark.slow
@pytest.mark.parametrize("columns", ["flows", "kdd", "streams"])
def test_models_judge_a_scan_the_same(cluster, inputs, columns):
    with warnings.catch_warnings(action="ignore"):
        if columns == "streams":
            model = oddwire.train(inputs / "0.pcap", kind="streams")
        else:
            rows = oddwire.flows(inputs / "0.pcap", features="kdd" if columns == "kdd" else None)
            model = oddwire.train(rows.with_columns(label=pl.lit("normal")))
        one, many = (oddwire.scan(inputs, model=model, scheduler=address) for address in (None, cluster.address))
    assert one == many
    assert "anomaly" in {finding.kind for incident in many for finding in incident.findings}


@pytest.mark.slow
def test_peers_warnings_and_opt_in_detectors_travel(cluster, inputs, tmp_path):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    Site(site := tmp_path / "site", create=True).settings_file.write_text(f'[peers]\nfriend = "{public_text(key)}"\n')
    validity = Validity(now - timedelta(days=1), now + timedelta(days=1))
    (bundle := tmp_path / "told.json").write_bytes(signed({"198.51.100.7": validity}, key, now))
    oddwire.import_warnings(site, bundle)
    oddwire.learn(inputs, site=site, detect=[*OPT_IN], scheduler=cluster.address)
    scan = oddwire.scan(inputs, site=site, detect=[*OPT_IN], scheduler=cluster.address)
    assert "peer_warning" in {finding.kind for incident in scan for finding in incident.findings}


@pytest.mark.slow
def test_a_scheduler_that_is_gone_is_one_line(cli, inputs):
    with cluster_of(1) as doomed, ThreadPoolExecutor(1) as pool:
        doomed.workers["worker-0"].send_signal(signal.SIGSTOP)
        scanning = pool.submit(cli, "scan", inputs, "--scheduler", doomed.address)
        while not (any(doomed.client.processing().values()) or scanning.done()):
            time.sleep(0.05)
        doomed.client.close()
        doomed.scheduler.kill()
        lost, absent = scanning.result(), cli("flows", inputs, "--scheduler", doomed.address)
    assert (lost.returncode, lost.stderr) == (2, f"error: lost the scheduler at {doomed.address}\n")
    assert (absent.returncode, absent.stderr.count("\n")) == (2, 1)
    assert "cannot reach a scheduler" in absent.stderr
