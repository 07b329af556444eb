"""Real Nmap against a real kernel."""

import pytest

import oddwire

NMAP = "ip address add fd00::2/64 dev lo nodad; nmap -n -Pn --max-retries 0 --min-rate 2000 --max-rtt-timeout 200ms"


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        *((f"-s{probe} -F 127.0.0.2", "port_scan") for probe in "STNFXAMUYZO"),
        ("-sS -f --top-ports 25 127.0.0.2", "port_scan"),
        ("-sS -g 53 --data-length 30 -F 127.0.0.2", "port_scan"),
        ("-6 -sT -F fd00::2", "port_scan"),
        ("-sS -p 445 --randomize-hosts 127.0.1.0/26", "host_sweep"),
    ],
)
def test_each_kind_of_scan_is_one_alert(recorded, arguments, kind):
    capture = recorded(f"{NMAP} {arguments}", needs=["nmap"])
    assert [alert.kind for alert in oddwire.scan(capture).alerts] == [kind]
