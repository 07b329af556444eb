import json
from datetime import UTC, datetime

import pytest
from logfiles import first_lines, read

STAMP = "[10/Feb/2024:16:42:07 -0500]"
TIME = datetime(2024, 2, 10, 21, 42, 7, tzinfo=UTC)
REQUEST = f'{STAMP} "GET /a?b=1 HTTP/1.1" 200 12'
NGINX = {"time_local": STAMP[1:-1], "remote_addr": "192.0.2.1", "status": "200", "body_bytes_sent": 12}


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        (f"192.0.2.1 - - {REQUEST}", (None, None, None)),
        (f'192.0.2.1 - jo [smith] {REQUEST} "-" "a \\"b\\"" "-" 0.004', (None, None, 'a "b"')),
        (f'192.0.2.1, 10.0.0.1 - - {REQUEST} "" "\\x22"\r', (None, None, '"')),
        (f'a.example:8443 192.0.2.1 - - {REQUEST} "-" "curl"', ("a.example", 8443, "curl")),
        (json.dumps(NGINX | {"request": "GET /a?b=1 HTTP/1.1", "http_user_agent": ""}), (None, None, None)),
        (json.dumps(NGINX | {"method": "GET", "uri": "/a", "args": "b=1", "host": "h"}), ("h", None, None)),
        (
            "1707601327.000   5 192.0.2.1 TCP_MISS/200 12 GET http://jo:pw@h:81/a?b=1 jo HIER_NONE/- text/html",
            ("h", 81, None),
        ),
    ],
)
def test_spellings_of_one_request(save, line, rest):
    columns = ("time", "src_ip", "method", "uri", "status", "response_bytes", "host", "dst_port", "user_agent")
    assert read(save(line), "http", *columns)[0] == [(TIME, "192.0.2.1", "GET", "/a?b=1", 200, 12, *rest)]


def test_odd_requests_are_kept_and_bad_lines_counted(save):
    requests = ["\\x16\\x03\\x01", "-", "GET /a b'-- HTTP/1.0", "GET /?token=abc", "PASS hunter2"]
    lines = [f'client.example - - {STAMP} "{request}" 400 -' for request in requests]
    lines[0] = lines[0].replace("client.example", "192.0.2.0/24")
    lines += ["junk", f'192.0.2.1 - - {REQUEST} "-" "Mozi']
    rows, account = read(save("\n".join(lines)), "http", "src_ip", "response_bytes", "uri")
    assert rows == [(None, 0, uri) for uri in ("\\x16\\x03\\x01", None, "/a b'--", "/?token=***", "***")]
    assert first_lines(account) == {"malformed_line": 6, "cut_off_last_line": 7}


def test_squid_names_the_server_only_when_it_went_direct(save):
    line = "1707601327.000 5 192.0.2.1 TCP_TUNNEL/000 12 CONNECT a.example:443 - {}/198.51.100.1 -\n"
    path = save(line.format("HIER_DIRECT") + line.format("FIRSTUP_PARENT"))
    rows, _ = read(path, "http", "host", "dst_port", "status", "dst_ip")
    assert rows == [("a.example", 443, None, "198.51.100.1"), ("a.example", 443, None, None)]


def test_a_client_with_a_port_or_with_no_address(save):
    path = save("".join(f"{client} - - {REQUEST}\n" for client in ("192.0.2.1:5555", "[::1]:5555", "::1", "-")))
    assert read(path, "http", "src_ip", "src_port")[0] == [
        ("192.0.2.1", 5555),
        ("::1", 5555),
        ("::1", None),
        (None, None),
    ]
