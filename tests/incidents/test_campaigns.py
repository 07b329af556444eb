import json
import random
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from findings import START, found
from made_up import HOSTILE

import oddwire
from oddwire.detectors.contract import Scene
from oddwire.detectors.outcomes import SERVED
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.incidents.campaigns.marking import HANDSHAKES, marked
from oddwire.incidents.campaigns.threads import Threads, threaded
from oddwire.incidents.grouping import incident_of
from oddwire.outputs.report import scan_report
from oddwire.outputs.terminal import print_scan
from oddwire.records.inspection import NOTHING_READ
from oddwire.records.networks import PRIVATE
from oddwire.synthetic import intrusion
from oddwire.synthetic.intrusion import CONTROLLER, INTRUDER, VICTIM
from oddwire.synthetic.stories import capture_of

A, B, C, X, Y, Z = "10.0.0.1", "10.0.0.2", "10.0.0.3", "192.0.2.1", "192.0.2.2", "192.0.2.3"


def act(kind, source, target, hour=0, **more):
    return found(kind, source, [target], [hour], **more)


def break_in(source, target, hour=0):
    return act("password_guessing", source, target, hour, evidence={"got_in": [source]})


def scan_of(findings):
    return oddwire.Scan(tuple(incident_of(f"{n:02}", [one]) for n, one in enumerate(findings)), NOTHING_READ)


def links(findings):
    steps = (step for campaign in threaded(scan_of(findings)).campaigns for step in campaign.steps)
    return {(int(link.earlier), int(step.id), link.by) for step in steps for link in step.links}


def forged(source, hour):
    return act("port_scan", source, C, hour, forgeable=True)


LINKED = {
    "one actor": ([act("beacon", A, X), act("exfiltration", A, Y, 100)], {(0, 1, "actor")}),
    "one server": ([act("beacon", A, X), act("beacon", B, X, 1)], {(0, 1, "actor")}),
    "one name": ([act("dns_tunnel", host, C, domains=("t.example",)) for host in (A, B)], {(0, 1, "actor")}),
    "the attacker is called": ([act("flood", X, A), act("beacon", B, X, 1)], {(0, 1, "actor")}),
    "a break-in": ([break_in(X, A), act("beacon", A, Y, 100)], {(0, 1, "victim")}),
    "a victim scans": ([break_in(X, A), forged(A, 1)], {(0, 1, "victim")}),
    "a sole exploit": ([act("web_attack", X, A), act("beacon", A, Y, 1)], {(0, 1, "victim")}),
    "a break-in among exploits": (
        [act("web_attack", Z, A), break_in(X, A), act("beacon", A, Y, 1)],
        {(1, 2, "victim")},
    ),
    "forgery bridges no pause": ([act("beacon", A, X), forged(A, 150), act("beacon", A, Y, 300)], {(0, 1, "actor")}),
}
APART = {
    "a long pause": [act("beacon", A, X), act("beacon", A, Y, 200)],
    "one victim": [break_in(X, A), break_in(Y, A, 1)],
    "several suspects": [act("web_attack", X, A), act("web_attack", Y, A), act("beacon", A, Z, 1)],
    "refused": [act("web_attack", X, A, evidence={"not_refused": 0}), act("beacon", A, Z, 1)],
    "guessing in vain": [act("password_guessing", X, A), act("beacon", A, Y, 1)],
    "the act came first": [act("beacon", A, Y), break_in(X, A, 1)],
    "only forgeable": [forged(A, 0), forged(A, 20)],
    "a reflection": [act("flood", A, B, forgeable=True, technique="T1498.002"), act("beacon", A, X)],
    "background": [act("web_attack", X, A, family="background"), act("beacon", A, Y, 1)],
    "context": [act("beacon", A, X, severity="low"), act("beacon", A, Y)],
    "two names at one address": [act("beacon", A, X, domains=("a.example",)), act("beacon", B, X, domains=("b.test",))],
    "a strange host's client": [act("anomaly", A, B, anchor=B), act("beacon", A, X, 1)],
    "two anomalies": [act("anomaly", A, B, evidence={"most_unusual": "logins"}), act("anomaly", B, X, 1)],
    "a hub by its deeds": [act("beacon", A, f"192.0.2.{number}") for number in range(13)],
}


@pytest.mark.parametrize("case", LINKED)
def test_what_is_linked(case):
    findings, expected = LINKED[case]
    assert links(findings) == expected


@pytest.mark.parametrize("case", APART)
def test_what_stays_apart(case):
    assert not links(APART[case])


def linked_in(findings, talks=(), hellos=()):
    """`talks` are sources, targets and ports, and `hellos` sources, targets and JA4s."""
    summaries = {}
    for reduction, rows, last, rest in (
        (ATTEMPTS, talks, "port", {"outcome": SERVED}),
        (HANDSHAKES, hellos, "ja4", {}),
    ):
        named = [{"port": 443, "source": one, "target": other, last: value} for one, other, value in rows]
        rows = [row | rest | {"window": START} for row in named]
        summaries[reduction] = pl.DataFrame(rows, reduction.of_nothing.schema)
    return {by for *_, by in links(marked(findings, Scene(PRIVATE, summaries)))}


def crowd(size):
    return [f"10.1.{number // 250}.{number % 250}" for number in range(size)]


def test_a_fingerprint_links_only_where_it_is_known_to_be_rare():
    beacons, own = [act("beacon", A, X), act("beacon", B, Y)], [(A, X, "odd"), (B, Y, "odd")]
    assert linked_in(beacons, hellos=[*own, *((host, Z, "browser") for host in crowd(40))]) == {"fingerprint"}
    assert not linked_in(beacons, hellos=[*own, *((host, Z, "odd") for host in crowd(40))])
    assert not linked_in(beacons, hellos=own)


@pytest.mark.parametrize(
    ("findings", "traffic"),
    [
        ([act("generated_domains", A, X, port=53)] * 2, {"talks": [(host, A, 53) for host in crowd(3)]}),
        ([act("beacon", A, X), act("beacon", A, Y)], {"talks": [(host, A, 3128) for host in crowd(3)]}),
        ([act("beacon", A, X), act("beacon", A, Y)], {"talks": [(A, host, 443) for host in crowd(1000)]}),
        ([act("beacon", A, X), act("beacon", A, Y)], {"hellos": [(A, Z, str(number)) for number in range(30)]}),
        ([act("beacon", A, X), act("beacon", B, X)], {"talks": [(host, X, 443) for host in crowd(3)]}),
    ],
    ids=["resolver", "proxy", "gateway by its servers", "gateway by its fingerprints", "popular server"],
)
def test_a_hub_links_nothing(findings, traffic):
    assert linked_in(findings) == {"actor"}
    assert not linked_in(findings, **traffic)


def test_any_order_of_changes_gives_what_one_pass_does():
    rng, hosts = random.Random(0), [*crowd(12), X, Y]
    ways = (break_in, lambda *ends: act("beacon", *ends), lambda *ends: act("web_attack", *ends))
    pool = [rng.choice(ways)(*rng.sample(hosts, 2), rng.randrange(900)) for _ in range(50)]
    pool = scan_of([*pool, *(forged(host, rng.randrange(900)) for host in hosts)])
    threads, standing, most = Threads(), {}, 0
    for _ in range(200):
        changed = {name: rng.choice([None, replace(rng.choice(pool), id=name)]) for name in rng.sample(crowd(60), 3)}
        threads.update(changed)
        (afresh := Threads()).update(standing := standing | changed)
        assert threads.campaigns() == afresh.campaigns()
        most = max(most, len(afresh.campaigns()))
    assert most > 3


def test_a_recurring_alert_has_one_link_for_each_thing_shared():
    first = incident_of("0", [found()])
    days = (START + timedelta(day) for day in range(500))
    again = [replace(first, id=f"{day:%F}", first_seen=day, last_seen=day) for day in days]
    (campaign,) = threaded(oddwire.Scan(tuple(again), NOTHING_READ)).campaigns
    assert [len(step.links) for step in campaign.steps] == [0, *[2] * 499]


def test_hostile_text_stays_text(capsys):
    told = {"domains": (HOSTILE,), "summary": HOSTILE}
    print_scan(scan := threaded(scan_of([act("beacon", A, X, **told), act("beacon", B, Y, **told)])))
    printed, page = capsys.readouterr().out, scan_report(scan).decode()
    for text in (printed, page):
        assert "after step 1: both call" in text
        assert not {"\x1b", "\u202e"} & {*text}
    assert "<script" not in page


def saved(path, *stories):
    path.write_bytes(capture_of(stories))
    return path


def test_a_capture_tells_one_story(tmp_path):
    scan = oddwire.scan(saved(tmp_path / "whole.pcap", intrusion.whole))
    (campaign,) = scan.campaigns
    assert campaign.summary.startswith("Port scan, then password guessing, then beacon: 3 incidents")
    places = sorted((json.loads(line)["campaign"] for line in oddwire.export(scan, "json").splitlines()), key=str)
    assert {place["id"] for place in places} == {campaign.steps[0].id}
    shared = {place["step"]: [(link["by"], link["shared"]) for link in place["links"]] for place in places}
    assert shared == {1: [], 2: [("actor", INTRUDER)], 3: [("victim", VICTIM)]}


def test_a_payload_links_across_scans_and_is_not_stored(tmp_path):
    for number, dropped in enumerate(("marzipan", "nougat", "marzipan"), 1):
        ends = f"192.0.2.{number}", f"10.0.0.{number}"
        story = lambda traffic: intrusion.exploit(traffic, 60 * number, *ends, dropped)  # noqa: B023, E731
        scan = oddwire.scan(saved(tmp_path / "part.pcap", story), site=tmp_path / "site", home_net="10.0.0.0/8")
    assert [[link.by for link in step.links] for step in scan.campaigns[0].steps] == [[], ["payload"]]
    assert not any(b"marzipan" in path.read_bytes() for path in (tmp_path / "site").rglob("*") if path.is_file())


def test_a_sensor_threads_its_news_and_verdicts_cut_the_thread(tmp_path):
    site = tmp_path / "site"
    early = saved(tmp_path / "early.pcap", lambda traffic: intrusion.scan(traffic, 0, INTRUDER, VICTIM))
    oddwire.scan(early, site=site)
    later = saved(
        tmp_path / "later.pcap",
        lambda traffic: intrusion.guess(traffic, 90_000, INTRUDER, VICTIM),
        lambda traffic: intrusion.beacon(traffic, 91_000, VICTIM, CONTROLLER),
    )
    news = {update.incident.kind: update.incident for update in oddwire.watch(later, site=site, once=True)}
    assert (news["beacon"].campaign.step, news["beacon"].campaign.step_count) == (3, 3)

    def kinds():
        return [[step.kind for step in campaign.steps] for campaign in oddwire.overview(site).campaigns]

    oddwire.label(site, news["password_guessing"].id, "benign")
    assert kinds() == []
    oddwire.unlabel(site, news["password_guessing"].id)
    oddwire.allow(site, news["beacon"].id, reason="ours")
    assert kinds() == [["port_scan", "password_guessing"]]
