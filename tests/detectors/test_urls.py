"""Web attacks, and data smuggled in query strings."""

import pytest

import oddwire
from oddwire.synthetic.stories import urls
from oddwire.synthetic.stories.urls import get


def test_each_attack_is_one_alert_and_the_bots_are_context(traffic, scan):
    for story in (*urls.ATTACKS, *urls.LOOK_ALIKES):
        story(traffic)
    assert {(incident.kind, incident.source, incident.severity.is_alert) for incident in scan()} == {
        ("web_attack", urls.INJECTOR, True),
        ("web_attack", urls.GUESSER, True),
        ("exfiltration", urls.SMUGGLER, True),
        ("web_attack", None, False),
    }


def test_an_attack_in_a_password_is_found_in_a_log_and_not_shown(save):
    line = '203.0.113.9 - - [05/Jan/2026:09:00:00 +0000] "GET /in?password=hunter2%27+OR+1=1-- HTTP/1.1" 200 5\n'
    (alert,) = oddwire.scan(save(line)).alerts
    assert alert.findings[0].evidence["requests"] == {"SQL injection": 1}
    assert "hunter2" not in repr(alert)


@pytest.mark.parametrize(
    "uri", ["/updates/{}.dat", "/search?q=%3Cscript%3E&t={}", "/event?data=eyJ" + "aB3" * 99 + "{}"]
)
def test_numbered_requests_to_an_outside_site_are_no_attack(traffic, scan, uri):
    for turn, time in enumerate(urls.paced(traffic, 0, 150, 2, jitter=0.9)):
        get(traffic, time, urls.READER, uri.format(turn), 404, site=("far.example", "198.51.100.3"))
    assert not {"web_attack", "exfiltration"} & {incident.kind for incident in scan()}


def test_a_public_sites_log_is_one_low_incident(data):
    with pytest.warns(oddwire.OddwireWarning, match="malformed"):
        (incident,) = oddwire.scan(data / "formats/logs/web/apache-combined-10k.log")
    assert (incident.kind, incident.severity.is_alert) == ("web_attack", False)


@pytest.mark.parametrize(("value", "kinds"), [("1' OR '1'='1", ["web_attack"]), ("o'brien or smith", [])])
def test_curl_and_a_real_server(recorded, value, kinds):
    capture = recorded(
        f"""
        python3 -m http.server -b 127.0.0.1 8000 2>/dev/null &
        curl -sG --noproxy '*' --retry 5 --retry-connrefused --data-urlencode "id={value}" 127.0.0.1:8000 >/dev/null
        """,
        needs=["curl"],
    )
    assert [alert.kind for alert in oddwire.scan(capture).alerts] == kinds


@pytest.mark.parametrize(("count", "kinds"), [(2, []), (3, ["web_attack"])])
def test_a_few_attacks_on_an_outside_site(traffic, scan, count, kinds):
    for turn, value in enumerate(["/..%5cconf", "1+OR+1=1", "c:/inetpub/a"][:count]):
        get(traffic, turn, urls.READER, f"/?id={value}", site=("far.example", "198.51.100.3"))
    assert [alert.kind for alert in scan().alerts] == kinds


def test_a_reverse_proxy_is_not_blamed(traffic, scan):
    get(traffic, 0, urls.INJECTOR, "/?id=1+OR+1=1")
    get(traffic, 0.01, urls.SHOP, "/?id=1+OR+1=1", site=("shop.example", "10.8.24.81"))
    assert [alert.source for alert in scan().alerts] == [urls.INJECTOR]
