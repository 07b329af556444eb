import json

import oddwire

RULES = """
alert http any any -> $HOME_NET any (http.uri; content:"/etc/passwd"; http.user_agent; content:"curl"; sid:1;)
alert dns $HOME_NET any -> any any (dns.query; dotprefix; content:".bad.example"; endswith; sid:2;)
alert tls $HOME_NET any -> any 443 (flow:established,to_server; tls.sni; content:"c2."; startswith; sid:3;)
alert ip 192.0.2.9 any -> $HOME_NET any (sid:4;)
alert http any any -> any any (http.uri; content:"/etc"; http.cookie; content:!"x"; sid:5;)
alert tcp any any -> any any (content:"passwd"; sid:6;)
alert http any any -> any any (http.uri; content:"/etc"; flowbits:isnotset,seen; sid:7;)
"""


def zeek(port, proto="tcp", **fields):
    ends = {"id.orig_h": "10.0.0.1", "id.orig_p": 40000, "id.resp_h": "192.0.2.9", "id.resp_p": port}
    return json.dumps({"ts": 1.7e9, "uid": f"C{port}", **ends, "proto": proto, **fields}) + "\n"


def sids(scan):
    findings = [finding for incident in scan for finding in incident.findings if finding.kind == "signature"]
    return {rule["signature_id"] for finding in findings for rule in finding.evidence["signatures"]}


def test_rules_apply_to_the_fields_that_logs_have(save):
    logs = [
        save(zeek(53, "udp", trans_id=1, query="www.bad.example", qtype_name="A"), "dns.log"),
        save(
            zeek(443, server_name="c2.example", version="TLSv13", cipher="-", resumed=False, established=True),
            "ssl.log",
        ),
        save(zeek(443, conn_state="SF", orig_pkts=5, resp_pkts=5), "conn.log"),
    ]
    scan = oddwire.scan(logs, rules=save(RULES, "rules"))
    assert sids(scan) == {2, 3, 4}
    assert "what 4 of 7 rules would match in the logs, which lack their fields" in scan.inspection.blind_spots


def test_a_web_servers_log(save):
    log = save('192.0.2.7 - - [01/May/2024:10:00:00 +0000] "GET /a/../%65tc/passwd HTTP/1.1" 200 5 "-" "curl/8"\n')
    scan = oddwire.scan(log, rules=save(RULES, "rules"), indicators=save("192.0.2.0/24", "list"))
    assert sids(scan) == {1}
    assert {"signature", "indicator"} <= {finding.kind for alert in scan.alerts for finding in alert.findings}
