import pytest

import oddwire
from oddwire.synthetic import frames
from oddwire.synthetic.frames import mac_of
from oddwire.synthetic.stories import spoofing
from oddwire.synthetic.stories.spoofing import POISONER, ROUTER, VICTIM, claim

POISONER_MAC = mac_of(POISONER).hex(":")


@pytest.mark.parametrize(
    ("options", "severity"), [({}, "high"), ({"both_ways": False}, "medium"), ({"slower": 100}, "medium")]
)
def test_poisoning_is_one_alert_that_names_the_poisoner(traffic, scan, options, severity):
    spoofing.poisoning(traffic, **options)
    for _ in range(5):  # as tools restore the caches when they stop
        claim(traffic, 99_000, mac_of(ROUTER), ROUTER, VICTIM)
    (alert,) = scan()
    assert (alert.kind, alert.severity, alert.source) == ("arp_spoofing", severity, POISONER)
    assert alert.summary.startswith(f"{POISONER_MAC} ({POISONER}) claimed to be {ROUTER}")
    assert alert.findings[0].usual == f"{ROUTER} is at {mac_of(ROUTER).hex(':')}"


def test_neighbour_advertisements(traffic, scan):
    spoofing.neighbour_poisoning(traffic)
    assert [(alert.kind, alert.source) for alert in scan()] == [("arp_spoofing", spoofing.ROUTER6)]


@pytest.mark.parametrize("story", spoofing.ATTACKS)
def test_the_extract_tells_the_same_story_and_the_incident_can_be_allowed(traffic, save, tmp_path, story):
    story(traffic)
    (alert,) = oddwire.scan(path := save(traffic.pcap()), site=tmp_path / "site")
    oddwire.extract(alert, path, tmp_path / "out.pcap")
    assert oddwire.scan(tmp_path / "out.pcap").incidents == (alert,)
    assert oddwire.allow(tmp_path / "site", alert.id, reason="a test").hides == (alert,)


def test_announcements_count_when_the_owner_goes_on_using_its_address(traffic, scan):
    for time in range(0, 400, 5):
        claim(traffic, time, mac_of(POISONER), ROUTER, ROUTER)
    assert not scan()
    for time in range(1, 400, 90):
        traffic.resolve(time, ROUTER, VICTIM, answered=True)
    assert [alert.kind for alert in scan()] == ["arp_spoofing"]


@pytest.mark.parametrize("story", spoofing.LOOK_ALIKES)
def test_honest_changes_of_mac(traffic, scan, story):
    story(traffic)
    assert not scan()


def test_the_table_of_claims(traffic, save):
    lease = b"\2\1\6".ljust(16, b"\0") + bytes([10, 8, 12, 20]).ljust(12, b"\0") + mac_of(VICTIM).ljust(212, b"\0")
    for time, kind in ((0, 2), (1, 5)):  # an offer, then the acknowledgement
        traffic.send(time, frames.udp(ROUTER, 67, VICTIM, 68, lease + bytes([0, 1, 1, 0, 53, 1, kind, 255])))
    claim(traffic, 2, mac_of(VICTIM), "0.0.0.0", VICTIM, reply=False)
    claim(traffic, 3, mac_of(VICTIM), VICTIM, VICTIM, reply=False)
    traffic.resolve(4, VICTIM, ROUTER, answered=True)
    claim(traffic, 9, mac_of(POISONER), ROUTER, VICTIM)
    rows = oddwire.flows(save(traffic.pcap()), table="claims").select("src_ip", "mac", "kind").rows()
    victim, router = (VICTIM, mac_of(VICTIM).hex(":")), (ROUTER, mac_of(ROUTER).hex(":"))
    expected = [(*victim, "lease"), (*victim, "announcement"), (*victim, "request"), (*router, "reply")]
    assert rows == [*expected, (ROUTER, POISONER_MAC, "unasked_reply")]


LINK = """
mount -t tmpfs none /run
ip link add lan up type bridge
for host in 1 20 66; do
    ip netns add h$host
    ip link add v$host up master lan type veth peer eth0 netns h$host
    ip -n h$host address add 192.0.2.$host/24 dev eth0
    ip -n h$host link set eth0 up
done
timeout 40 tcpdump -i v20 -U --immediate-mode -Z root -w link.pcap 2>link.log &
for _ in $(seq 200); do grep -q listening link.log && break; sleep 0.05; done
ip netns exec h1 ping -qc 1 -w 5 192.0.2.20
ip netns exec h66 timeout -s KILL 17 arpspoof -i eth0 -t 192.0.2.20 192.0.2.1 || true
"""


def test_a_real_poisoner(recorded, tmp_path):
    (tmp_path / "link.sh").write_text(LINK)
    recorded("unshare --mount-proc bash -e link.sh", needs=["arpspoof", "ping"])
    (alert,) = oddwire.scan(tmp_path / "link.pcap").alerts
    assert "(192.0.2.66) claimed to be 192.0.2.1" in alert.summary
