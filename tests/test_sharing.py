import json
from datetime import UTC, datetime, timedelta
from threading import Event, Timer

import pytest
import stix2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from findings import found

import oddwire
from oddwire.incidents.grouping import group
from oddwire.outputs.signed_stix import Validity, public_text, signed
from oddwire.site import peers
from oddwire.site.folder import Site
from oddwire.site.store import Store
from oddwire.synthetic.stories.names import look_up
from oddwire.synthetic.traffic import Traffic

NOW, DAY = datetime.now(UTC), timedelta(days=1)
KEYS = {name: Ed25519PrivateKey.from_private_bytes(name.encode().ljust(32)) for name in ("north", "south", "liar")}
SETTINGS = """
home_networks = ["10.0.0.0/8", "192.0.2.0/25"]
home_domains = ["example.org"]
[decoys]
addresses = ["198.18.0.250"]
names = ["vault.example.edu"]
[peers]
""" + "".join(f'{name} = "{public_text(key)}"\n' for name, key in KEYS.items())


@pytest.fixture
def site(tmp_path):
    Site(tmp_path / "site", create=True).settings_file.write_text(SETTINGS)
    return tmp_path / "site"


def bundle(name, values, issued=NOW, until=NOW + DAY):
    return signed(dict.fromkeys(values, Validity(NOW - 9 * DAY, until)), KEYS[name], issued)


def tell(site, name, *values):
    (path := site.parent / "told.json").write_bytes(bundle(name, values))
    return oddwire.import_warnings(site, path)


def keep(site, *findings):
    with Site(site).writing() as database:
        Store(database).add(incidents := group(findings))
    return incidents


def calls(save, *addresses):
    line = "2026-01-05T09:00:00Z,10.0.0.5,40000,{},443,6\n"
    return save("start,src_ip,src_port,dst_ip,dst_port,proto\n" + "".join(line.format(one) for one in addresses))


def warned(scan):
    return {one.anchor: one.severity for incident in scan for one in incident.findings if one.kind == "peer_warning"}


def test_an_export_is_valid_stix_with_nothing_of_the_site_in_its_bytes(site, save, tmp_path, cli):
    look_up(traffic := Traffic(), 0, "10.0.0.5", "wiki.example.com", bytes([10, 0, 0, 80]))
    traffic.connect(1, "10.0.0.5", "10.0.0.80", 80)
    oddwire.scan(save(traffic.pcap()), site=site)
    own_names = ("mail.example.org", "example.edu", "example.com", "printer.lan", "10-0-0-5.example.net")
    incidents = keep(
        site,
        found("beacon", "10.0.0.5", ["203.0.113.1"], summary="The laptop of carol beacons."),
        found("password_guessing", "2001:db8::2", ["192.0.2.10"], evidence={"got_in_as": ["carol"]}),
        found("dns_tunnel", "10.0.0.6", ["198.51.100.53"], port=53, domains=("tunnel.example.net", *own_names)),
        found("port_scan", "198.51.100.1", ["192.0.2.11"], forgeable=True),
        found("flood", "198.51.100.2", ["192.0.2.12"], forgeable=True),
        found("web_attack", "192.0.2.13", ["198.51.100.3"]),
        found("remote_control", "10.0.0.7", ["198.18.0.250"]),
        found("decoy", "10.0.0.8", ["198.18.0.250"]),
    )
    for incident in incidents:
        oddwire.label(site, incident.id, "attack", who="dave")
    oddwire.label(site, keep(site, found("beacon", "10.0.0.9", ["198.51.100.4"]))[0].id, "benign", who="dave")
    keep(site, found("beacon", "10.0.0.10", ["198.51.100.5"]))

    shared = oddwire.export_warnings(site, path := tmp_path / "bundle.json")
    assert shared.indicators == ("2001:db8::2", "203.0.113.1", "tunnel.example.net")
    text = path.read_text()
    secrets = ["10.0.0.", "192.0.2.", "198.", "carol", "dave", "2026-01", *own_names, *(one.id for one in incidents)]
    assert [secret for secret in secrets if secret in text] == []
    assert [one.type for one in stix2.parse(text).objects] == ["identity", *["indicator"] * 3, "artifact"]

    other = tmp_path / "other"
    Site(other, create=True).settings_file.write_text(f'[peers]\nhere = "{oddwire.public_key(site)}"')
    resaved = save(json.dumps(json.loads(text), indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-16"))
    result = cli("share", "import", save("junk", "junk"), resaved, "--site", other)
    assert (result.returncode, "Took 3 indicators from here." in result.stderr) == (2, True)
    assert oddwire.peers(other)[0].indicators == shared.indicators
    with pytest.raises(oddwire.OddwireError, match="also an input"):
        oddwire.export_warnings(site, site / "signing.key")


REFUSED = {
    "wrong signature": lambda: bundle("north", ["203.0.113.1"]).replace(b"113.1", b"113.2"),
    "another key signed": lambda: bundle("liar", []).replace(
        *(public_text(KEYS[n]).encode() for n in ("liar", "north"))
    ),
    "not among the": lambda: signed({}, Ed25519PrivateKey.generate(), NOW),
    "older than": lambda: bundle("north", ["203.0.113.1"], NOW - timedelta(seconds=1)),
    "in the future": lambda: bundle("north", [], NOW + DAY),
    "over 16 MB": lambda: b" " * (17 << 20),
    "over 10,000": lambda: bundle("north", [f"n{number}.example.net" for number in range(10_001)]),
    "not a signed bundle as": lambda: b"[" * 100_000,
    "not a signed": lambda: b'{"type": "bundle", "objects": [{"type": "indicator"}]}',
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_bad_bundle_is_refused_and_changes_nothing(site, save, reason):
    tell(site, "north", "203.0.113.9")
    with pytest.raises(oddwire.OddwireError, match=reason):
        oddwire.import_warnings(site, save(REFUSED[reason]()))
    assert oddwire.peers(site)[0].indicators == ("203.0.113.9",)


def test_what_is_expired_ours_or_too_wide_is_left_out(site, save):
    ours = ["10.1.1.1", "192.0.2.5", "::ffff:192.0.2.5", "::ffff:c000:205", "WWW.example.org", "198.18.0.250"]
    shared = tell(site, "north", "203.0.113.1", *ours, "0.0.0.0/0", "co.uk", "com", "224.0.0.1", "a b")
    assert shared == (
        ("203.0.113.1",),
        {"of this site's own network": 6, "no single address or public domain": 5},
        "north",
    )
    assert oddwire.import_warnings(site, save(bundle("north", ["203.0.113.2"], until=NOW - DAY))).left_out == {
        "expired": 1
    }
    assert oddwire.peers(site)[0].indicators == ()


def test_one_key_cannot_be_two_peers(site):
    Site(site).settings_file.write_text(f'{SETTINGS}twin = "{public_text(KEYS["liar"])}"')
    with pytest.raises(oddwire.OddwireError, match="same key"):
        oddwire.peers(site)


def test_a_liar_with_a_perfect_record_raises_no_alert_and_then_loses_its_weight(site, save):
    true, lies = ([f"203.0.{block}.{host}" for host in range(1, count)] for block, count in ((113, 5), (114, 40)))
    tell(site, "liar", *true, *lies)
    for incident in oddwire.scan(calls(save, *true), site=site):
        oddwire.label(site, incident.id, "attack", who="dave")
    assert (oddwire.peers(site)[2].agreed, oddwire.peers(site)[2].weight) == (4, 0.75)
    scan = oddwire.scan(calls(save, *lies), site=site)
    assert (len(scan), scan.alerts) == (20, ())
    for incident in scan[:2]:
        oddwire.label(site, incident.id, "benign", who="dave")
    tell(site, "north", lies[-1])
    assert oddwire.peers(site)[2].weight < 0.5
    assert warned(oddwire.scan(calls(save, lies[-1]), site=site)) == {lies[-1]: "low"}


def test_a_peer_that_lists_everything_does_not_second_anothers_mistake(site, save):
    servers = [f"203.0.113.{host}" for host in range(1, 40)]
    tell(site, "liar", *servers)
    tell(site, "north", *servers[:2])
    tell(site, "south", servers[1])
    (alert,) = oddwire.scan(calls(save, *servers), site=site).alerts
    assert alert.target == servers[1]
    assert alert.findings[0].evidence["weights"] == {"liar": 0.2, "north": 0.5, "south": 0.5}


def test_two_peers_alert_and_so_does_one_with_local_evidence_that_nobody_dismissed(site, save):
    tell(site, "north", "203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4", "bad.example.net")
    tell(site, "south", "203.0.113.1", "203.0.113.4", "bad.example.net")
    tell(site, "liar", "www.bad.example.net", "good.example.net")
    traffic = Traffic()
    for host in (1, 2, 3):
        traffic.connect(host, "10.0.0.5", f"203.0.113.{host}", 443)
    traffic.knock(5, "203.0.113.4", "10.0.0.5", 22, None)
    for name in ("www.bad.example.net", "good.example.net"):
        look_up(traffic, 6, "10.0.0.5", name, None, server="10.0.0.53")
        look_up(traffic, 6.001, "10.0.0.53", name, None, server="198.51.100.53")
    capture, own_list = save(traffic.pcap()), save("203.0.113.3", "list")
    scan = oddwire.scan(capture, site=site, indicators=own_list)
    alerting = {"203.0.113.1", "203.0.113.3", "www.bad.example.net"}
    assert warned(scan) == dict.fromkeys(["203.0.113.2", "203.0.113.4", "good.example.net"], "low") | dict.fromkeys(
        alerting, "medium"
    )
    assert [alert.source for alert in scan.alerts] == ["10.0.0.5"] * 3
    oddwire.allow(site, kind="indicator", target="203.0.113.3", reason="out of date")
    assert warned(oddwire.scan(capture, site=site, indicators=own_list))["203.0.113.3"] == "low"


@pytest.mark.slow
def test_a_running_sensor_takes_up_an_import(site, save, monkeypatch):
    monkeypatch.setattr(peers, "REFRESH_SECONDS", 0)
    tell(site, "north", "203.0.113.1", "203.0.113.2")
    log, stop = calls(save, "203.0.113.1"), Event()
    (guard := Timer(60, stop.set)).start()
    for update in oddwire.watch(log, site=site, stop=stop, batch_seconds=0.1):
        if update.incident.severity.is_alert:
            stop.set()
        elif "113.2" not in log.read_text():
            tell(site, "south", "203.0.113.2")
            with log.open("a") as file:
                file.write("2026-01-05T09:00:09Z,10.0.0.5,40000,203.0.113.2,443,6\n")
    guard.cancel()
    assert warned(oddwire.history(site)) == {"203.0.113.1": "low", "203.0.113.2": "medium"}
