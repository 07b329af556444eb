import gzip
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruled import CLIENT, SERVER, capture, conversation

import oddwire
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.matching.ruleset import read_rules
from oddwire.matching.sets import Sets
from oddwire.records.protocols import RST, SYN
from oddwire.synthetic.traffic import Traffic

GOOD = 'alert tcp any any -> any any (msg:"Shell"; content:"whoami"; sid:1;)\n'


def rule(options, header="alert tcp any any -> any any"):
    return f"{header} ({options} sid:2;)\n"


@pytest.fixture
def shell(save):
    return save(capture(*conversation(4444, b"whoami")))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (rule('content:"who"; lua:x.lua;'), "lua"),
        (rule('content:"who"; distance:size;'), "this form of distance"),
        (rule('content:"who"; depth:2;'), "this form of depth"),
        (rule('content:"who|4";'), "this form of content"),
        (rule('content:"who" content:"ami";'), "this form of content"),
        (rule('http_header:field host; content:"who",nocase;'), "this form of http.header"),
        (rule('content:"who"; service:ssh,ftp;'), "this form of service"),
        (rule('file_data; content:"who"; metadata:service smtp;'), "file.data outside HTTP"),
        (rule('http.uri; to_lowercase; pcre:"/[A-Z]/";'), "this form of to_lowercase"),
        (rule("nocase;"), "this form of nocase"),
        (rule('pcre:"/(/";'), "this form of pcre"),
        (rule("flow:only_frag;"), "this form of flow"),
        (rule('http.uri; content:"a"; http.stat_code; content:"2";'), "keywords that never hold together"),
        (rule("", "alert tcp $NOWHERE any -> any any"), "undefined $NOWHERE"),
        (rule("", "alert tcp 10.0.0.300 any -> any any"), "bad address"),
        (rule("", "alert tcp any 70000 -> any any"), "bad port"),
        (rule("", "alert ike any any -> any any"), "protocol ike"),
        (rule("", "log tcp any any -> any any"), "action log"),
        ("alert tcp any any -> any any (flags:S;)", "no sid"),
        ("alert tcp any any (sid:2;)", "bad syntax"),
        (GOOD, "a repeated sid"),
    ],
)
def test_what_cannot_be_applied_whole_is_skipped(text, reason):
    ruleset = read_rules({"file": GOOD + text}, {}, None)
    assert (len(ruleset.rules), ruleset.skipped, ruleset.first_skipped) == (1, {reason: 1}, {reason: "file:2"})


def test_a_rule_that_waits_for_a_skipped_one_to_excuse_a_flow_is_skipped_too():
    setter = "alert tcp any any -> any any (lua:x; flowbits:set,fine; sid:3;)\n"
    ruleset = read_rules({"file": GOOD + setter + rule("flowbits:isnotset,fine;")}, {}, None)
    assert ruleset.skipped == {"lua": 1, "a flowbit of a skipped rule": 1}


@pytest.mark.parametrize(
    ("options", "hits"),
    [
        ('http_uri; content:"/A,b",nocase,depth 4; bufferlen:4; http_header; content:"x",distance 0;', 1),
        ('content:"/a"; http_uri; content:"Host"; service:http;', 0),
        ('content:"/a"; http_uri; content:"Host";', 1),
        ('content:"Host"; service:http;', 1),
        ('content:"Host"; service:ssh;', 0),
    ],
)
def test_rules_of_snort_3(save, options, hits):
    web = save(capture(*conversation(80, b"GET /a,b HTTP/1.1\r\nHost: x\r\n\r\n")))
    assert len(oddwire.scan(web, rules=save(rule(options), "rules"))) == hits


def test_the_command_reports_hits_and_skips(cli, save, shell):
    rules = save(GOOD.replace("sid", "metadata:mitre_technique_id T1059; sid") + rule("lua:x;"), "a.rules")
    result = cli("scan", shell, "--rules", rules, "--rule-var", "HTTP_PORTS=[80,81]", "--fail-on", "medium")
    assert (result.returncode, '"Shell"' in result.stdout, "T1059" in result.stdout) == (1, True, True)
    assert f"skipped 1 of 2 rules, for lua (1, first at {rules}:2)" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(save, shell, encoding):
    text = "# café\r\n\r\n" + GOOD.replace("; content", "; \\\r\n  content")
    assert len(oddwire.scan(shell, rules=save(text.encode(encoding), "rules")).alerts) == 1


def test_a_folder_gives_its_rules_and_lists(save, shell):
    save(gzip.compress(GOOD.encode()), "set/a.rules.gz")
    save(SERVER, "set/addresses.txt")
    save("This is a licence.", "set/LICENSE")
    folder = save(rule(""), "set/b.rules.off").parent
    with pytest.warns(OddwireWarning, match="b.rules.off were not loaded"):
        (incident,) = oddwire.scan(shell, rules=folder)
    assert {finding.kind for finding in incident.findings} == {"signature", "indicator"}


def test_an_archive_is_read_as_its_folder(save, shell, tmp_path):
    save("1 || Shell || url,a.example\n", "set/rules/sid-msg.map")
    save(GOOD, "set/rules/a.rules")
    scan = oddwire.scan(shell, rules=shutil.make_archive(tmp_path / "set", "gztar", tmp_path / "set"))
    assert (len(scan.alerts), scan.inspection.warnings) == (1, ())


@pytest.mark.parametrize("content", ["", "# nothing", rule("lua:x;"), b"\xd4\xc3\xb2\xa1\2\0\4\0\xff"])
def test_a_file_of_no_use_is_refused(save, shell, content):
    with pytest.raises(OddwireError, match=r"no rule of .* can be used"):
        oddwire.scan(shell, rules=save(content, "rules"))


def test_variables(save, shell):
    rules = save(rule("", "alert tcp any any -> any $HTTP_PORTS"), "rules")
    assert not oddwire.scan(shell, rules=rules)
    assert oddwire.scan(shell, rules=rules, rule_variables={"HTTP_PORTS": "[80,4444]"})
    assert oddwire.scan(shell, rules=[save("portvar HTTP_PORTS 4000:\n", "snort.conf"), rules])
    with pytest.raises(OddwireError, match="the variable HTTP_PORTS"):
        oddwire.scan(shell, rules=rules, rule_variables={"HTTP_PORTS": "$HTTP_PORTS"})


def test_a_site_names_its_rules(save, shell):
    save(rule("", "alert tcp any any -> any $SHELLS"), "site/local.rules")
    site = save('rules = ["local.rules"]\nrule_variables = { SHELLS = "4444" }', "site/settings.toml").parent
    assert [incident.kind for incident in oddwire.scan(shell, site=site)] == ["signature"]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 20), st.integers(0, 5)), min_size=1, max_size=6))
def test_lists_of_ports(members):
    text = ", ".join(f"{'!' * no}{at}:{at + size}" for no, at, size in members)
    bounds = Sets({}, ()).of(f"[{text}]", ports=True)
    for port in range(30):
        held, excluded = ([at <= port <= at + size for no, at, size in members if no == it] for it in (False, True))
        assert sum(bound <= port for bound in bounds) % 2 == ((any(held) or not held) and not any(excluded))


def test_home_net_follows_the_option_or_else_what_is_inferred(save):
    traffic, host = Traffic(), "198.51.100.5"
    for peer in range(1, 6):
        traffic.connect(peer, host, f"{peer}.0.2.1", 80, b"whoami", b"root")
    traffic.connect(9, "6.0.2.1", host, 80, b"whoami", b"root")
    sets = rule('content:"whoami"; flowbits:set,out; noalert;', "alert tcp $HOME_NET any -> $EXTERNAL_NET any")
    rules = save(sets + 'alert tcp any any -> any any (content:"root"; flowbits:isset,out; sid:3;)', "rules")
    for home, expected in ((), (host, 5)), ("6.0.0.0/8", ("6.0.2.1", 1)):
        (incident,) = oddwire.scan(save(traffic.pcap()), rules=rules, home_net=home)
        assert (incident.source, incident.flow_count) == expected


@pytest.mark.parametrize(
    ("option", "text"), [("rules", rule("priority:1;", f"alert ip {SERVER} any -> any any")), ("indicators", SERVER)]
)
def test_a_probe_from_outside_is_context_and_a_conversation_is_not(save, option, text):
    probing, talking = Traffic(), Traffic()
    probing.knock(0, SERVER, CLIENT, 22, RST, SYN)
    probing.ping(1, SERVER, CLIENT, answered=True)
    talking.connect(0, SERVER, CLIENT, 22)
    scans = [oddwire.scan(save(traffic.pcap()), **{option: save(text, "list")}) for traffic in (probing, talking)]
    assert [(len(scan), len(scan.alerts)) for scan in scans] == [(1, 0), (1, 1)]
