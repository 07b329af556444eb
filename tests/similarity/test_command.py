import json
import re
import shutil
import stat

import numpy as np
import pytest
import ruled
import yara_x
from families import families, parts
from ruled import conversation, hits, suricatas_hits

import oddwire
from oddwire.synthetic.traffic import Traffic

HOSTILE = b'\x1b[2J<script>alert(1)</script>";|*/ Cookie: hunter2\r\n'
BROWSER = b"GET /%b HTTP/1.1\r\nHost: news.example\r\nAccept: */*\r\n\r\n"
IMPLANT = b'GET /%b HTTP/1.1\r\nHost: news.example\r\nX-Beat: "7;|\\ every minute\r\nCookie: hunter2\r\n\r\n'


@pytest.fixture
def folder(save, tmp_path):
    for name, content in families(2, 3, loners=1, header=HOSTILE, rate=0.005).select("sample", "content").rows():
        save(content, f"in/it's ({name})")
    return tmp_path / "in"


def capture(*templates):
    traffic, random = Traffic(), np.random.default_rng(0)
    for host, template in enumerate(templates, 1):
        for second in range(4):
            turns = [(0, 0.01, template % random.bytes(5).hex().encode()), (1, 0.01, b"HTTP/1.1 204 Fine\r\n\r\n")]
            traffic.converse(1e9 + 10 * host + second, f"10.0.0.{host}", "10.0.1.1", 80, turns)
    return traffic.pcap()


def test_json_and_the_report(cli, folder, tmp_path):
    done = cli("cluster", folder, "--format", "json", "--report", report := tmp_path / "report.html")
    members = [*map(json.loads, done.stdout.splitlines())]
    assert [member["sample"] for member in members] == sorted(map(str, folder.iterdir()))
    assert parts(member["cluster"] for member in members) == [[0, 1, 2], [3, 4, 5], [6]]
    assert members[-1]["cluster"] is None
    page = report.read_text()
    assert (page.count("data:image/svg"), page.count("data:image/png")) == (2, 6)
    assert "&lt;script&gt;" in page
    assert not re.search("<script|hunter2|\x1b", page)
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


def test_the_terminal_gets_text(cli, folder):
    shown = cli("cluster", folder).stdout
    assert "2 clusters in 7 samples" in shown
    assert r"\x1b[2J" in shown
    assert not re.search("hunter2|\x1b", shown)


@pytest.mark.parametrize("method", ["upgma", "quartet"])
def test_newick_names_each_sample_once(folder, method):
    shutil.copy(folder / "it's (0-0)", folder / "copy")
    tree = oddwire.newick(oddwire.cluster(folder, method=method))
    names = [name.replace("''", "'") for name in re.findall(r"'((?:[^']|'')*)'", tree)]
    assert sorted(names) == sorted(map(str, folder.iterdir()))
    shape = re.sub(r"'(?:[^']|'')*'", "x", tree.strip())
    for _ in names:
        shape = re.sub(r"\(x:[\d.]+(,x:[\d.]+)+\)", "x", shape)
    assert shape == "x;"


def test_yara_rules_match_their_clusters_alone(folder):
    result = oddwire.cluster(folder)
    text = oddwire.cluster_rules(result, "yara", benign=folder / "it's (2-0)")
    rules = yara_x.compile(text)
    for path, cluster in result.members.select("sample", "cluster").rows():
        matched = [rule.identifier.split("_")[2] for rule in rules.scan((folder / path).read_bytes()).matching_rules]
        assert matched == ([str(cluster)] if cluster else [])
    assert "hunter2" not in text


@pytest.mark.parametrize("engine", ["oddwire", "suricata"])
def test_a_suricata_rule_finds_the_implant_alone(engine, save, tmp_path):
    if engine == "suricata" and not shutil.which("suricata"):
        pytest.skip("Suricata is not installed")
    mixed, benign = save(capture(BROWSER, IMPLANT), "mixed.pcap"), save(capture(BROWSER), "benign.pcap")
    with pytest.warns(oddwire.OddwireWarning, match="no rule for cluster"):
        text = oddwire.cluster_rules(oddwire.cluster(mixed), "suricata", benign=benign)
    assert text.count("alert tcp") == 1
    assert b"hunter2".hex(" ") not in text
    rules = save(text, "cluster.rules")
    found = hits([mixed], [rules]) if engine == "oddwire" else suricatas_hits(mixed, rules, tmp_path)
    assert len(found) == 4
    assert all("10.0.0.2" in str(key) for key in found)


@pytest.mark.skipif(not shutil.which("suricata"), reason="Suricata is not installed")
def test_a_rule_fires_where_only_the_server_is_seen(save, tmp_path):
    turns = (
        conversation(80, b"GET /", b"HTTP/1.1 200 Odd reply %d\r\n\r\n" % at, own_port=40000 + at) for at in range(4)
    )
    replies = save(ruled.capture(*(packets[6] for packets in turns)), "replies.pcap")
    text = oddwire.cluster_rules(oddwire.cluster(replies), "suricata", benign=save(capture(BROWSER), "benign.pcap"))
    assert len(suricatas_hits(replies, save(text, "cluster.rules"), tmp_path)) == 4
    assert "flow:" not in text


@pytest.mark.filterwarnings("error")
def test_a_report_of_samples_at_no_distance(save, tmp_path):
    result = oddwire.cluster([save(bytes(size), f"{size}") for size in (3000, 4000)], report=tmp_path / "report.html")
    assert result.clusters["size"].to_list() == [2]


def test_rules_hold_no_date_and_never_share_a_number(save, tmp_path):
    for name, content in families(3, 2, rate=0).select("sample", "content").rows():
        head = b"Date: Sun, 19 Oct 2014 19:22:02 GMT\r\nServer: the same in all\r\n"
        save(head + b"".join(bytes([byte]) * 3 + b"\n" for byte in content), f"in/{name}")
    text = oddwire.cluster_rules(oddwire.cluster(tmp_path / "in", threshold=0), "suricata", benign=save("other"))
    assert len({*re.findall(r"sid:\d+", text)}) == 3
    assert "2014" not in text


def test_refusals(folder):
    for options, message in [
        ({"metric": "x"}, "no metric"),
        ({"method": "x"}, "no method"),
        ({"threshold": 80}, "from 0 to 1"),
        ({"report": folder / "it's (0-0)"}, "also an input"),
    ]:
        with pytest.raises(oddwire.OddwireError, match=message):
            oddwire.cluster(folder, **options)
    result = oddwire.cluster(folder)
    for options, message in [
        ({}, "--benign"),
        ({"benign": folder}, "no rule can be made"),
        ({"benign": folder, "only": 9}, "no cluster 9"),
    ]:
        with pytest.raises(oddwire.OddwireError, match=message):
            oddwire.cluster_rules(result, "yara", **options)
