from ipaddress import ip_address, ip_network

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruled import CLIENT, SERVER, capture, client_hello, conversation, query

import oddwire
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.matching.indicators import Indicators
from oddwire.matching.lists import IS_USABLE, entries
from oddwire.outputs.parties import offenders
from oddwire.records.tables import FLOW_REVISIONS
from oddwire.synthetic.traffic import Traffic

SPELLINGS = {
    "192.0.2[.]1 # seen in May": ["192.0.2.1"],
    "192.0.2.0/24 ; SBL1": ["192.0.2.0/24"],
    "192.0.2.1:8080,c2,2024": ["192.0.2.1"],
    '"192.0.2.1-192.0.2.9";"range"': ["192.0.2.1-192.0.2.9"],
    "[2001:DB8::1]:443": ["2001:db8::1"],
    "hxxps[://]Bad[.]Example/": ["bad.example"],
    "0.0.0.0\ta.example b.example": ["a.example", "b.example"],
    "||bad.example^": ["bad.example"],
    "*.bad(.)example.": ["bad.example"],
    "bücher.example": ["xn--bcher-kva.example"],
    "192.0.2.1 - 192.0.2.9": ["192.0.2.1-192.0.2.9"],
    "192.0.2.0\t192.0.2.255\t24\t310\tNET": ["192.0.2.0/24"],
    "192.0.2.1, 192.0.2.2, 192.0.2.8/29": ["192.0.2.1", "192.0.2.2", "192.0.2.8/29"],
    "192.0.2.1|443": ["192.0.2.1"],
    "honest.example##.banner": [],
    "127.0.0.1 localhost": [],
    "// 192.0.2.1": [],
    "https://shared.example/evil.exe": [],
    "192.0.2.256": [],
    "com": [],
}


def test_spellings():
    rows = entries("\n".join(SPELLINGS)).filter(IS_USABLE)
    found = {text: rows.filter(line=line)["entry"].to_list() for line, text in enumerate(SPELLINGS, 1)}
    assert found == SPELLINGS


@given(
    st.sampled_from(["192.0.2.0", "2001:db8::"]), st.lists(st.tuples(st.integers(0, 63), st.integers(0, 5)), min_size=1)
)
def test_nested_networks(first, blocks):
    base = ip_address(first)
    networks = [ip_network((base + at, base.max_prefixlen - bits), strict=False) for at, bits in blocks]
    flows = pl.DataFrame({"dst_ip": [str(base + at) for at in range(70)], "final": True})
    batch = {"flows": flows.match_to_schema(FLOW_REVISIONS, missing_columns="insert")}
    found = pl.concat(Indicators({"list": "\n".join(map(str, networks))}).hits(batch))["dst_ip"]
    assert set(found) == {str(address) for network in networks for address in network}


@pytest.mark.parametrize(("name", "listed"), [(b"bad.example", 1), (b"a.b.BAD.example", 1), (b"notbad.example", 0)])
def test_a_domain_covers_its_subdomains(save, name, listed):
    traffic = Traffic()
    traffic.ask(0, CLIENT, SERVER, 53, query(name))
    scan = oddwire.scan(save(traffic.pcap()), indicators=save("bad.example", "list"))
    assert [(it.kind, it.severity, it.findings[0].domains) for it in scan] == [
        ("indicator", "high", ("bad.example",))
    ] * listed


def test_fingerprints_and_hosts_in_a_list_given_as_rules(save):
    web = conversation(80, b"GET / HTTP/1.1\r\nHost: bad.example:80\r\n\r\n")
    path = save(capture(*conversation(443, client_hello(b"a.example")), *web))
    ja4 = oddwire.flows(path, table="tls")["ja4"].item()
    (incident,) = scan = oddwire.scan(path, rules=save(f"{ja4}\nbad.example\n", "list"))
    assert {finding.evidence["indicators"][0]["indicator"] for finding in incident.findings} == {ja4, "bad.example"}
    assert offenders(scan).is_empty()  # the server may have innocent names and clients too
    assert offenders(oddwire.scan(path, indicators=save(SERVER, "list")))["address"].to_list() == [SERVER]


def test_a_table_gives_its_first_column_of_entries(save):
    table = f'# seen,kind,address,by\n"2026-01-05 09:00", "bot, old", "{SERVER}:9", "{CLIENT}"\n'
    (incident,) = oddwire.scan(save(capture(*conversation(9, b"hello"))), indicators=save(table, "feed.csv"))
    assert [entry["indicator"] for entry in incident.findings[0].evidence["indicators"]] == [SERVER]


def test_every_listed_address_that_was_called_is_an_offender(save):
    traffic, servers = Traffic(), [f"192.0.2.{number}" for number in range(1, 16)]
    for time, server in enumerate(servers):
        traffic.connect(time, CLIENT, server, 443)
    feed = save("\n".join([*servers[:12], "192.0.2.13-192.0.2.14"]), "list")
    assert set(offenders(oddwire.scan(save(traffic.pcap()), indicators=feed))["address"]) == set(servers[:14])


def test_junk_and_whole_private_blocks_are_skipped_and_told(save):
    path = save(capture(*conversation(9, b"hello")))
    with pytest.warns(OddwireWarning, match=r"skipped 1 indicator .* at .*list:[12]") as told:
        assert not oddwire.scan(path, indicators=save("10.0.0.0/8\nwhat?\n203.0.113.9", "list"))
    assert len(told) == 2
    with pytest.raises(OddwireError, match="found no address"):
        oddwire.scan(path, indicators=save("", "list"))
