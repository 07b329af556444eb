"""Cowrie's events, with the fields that its reference gives. Only a connection's names the honeypot."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
HONEYPOT, PASSWORD = "10.0.0.250", "Tr0ub4dor"


def session(source, second=0, commands=(), failures=1, port=2222):
    def login(outcome):
        message = f"login attempt [root/{PASSWORD}] {outcome}"
        return {"eventid": f"cowrie.login.{outcome}", "username": "root", "password": PASSWORD, "message": message}

    ends = {"src_port": 40000 + second, "dst_ip": HONEYPOT, "dst_port": port, "protocol": "ssh"}
    events = [
        {"eventid": "cowrie.session.connect", **ends},
        {"eventid": "cowrie.client.version", "version": "SSH-2.0-Go"},
        *[login("failed")] * failures,
        *[login("success")] * bool(commands),
        *({"eventid": "cowrie.command.input", "input": line, "message": f"CMD: {line}"} for line in commands),
        {"eventid": "cowrie.session.closed", "duration": "1.5"},
    ]
    shared = {"src_ip": source, "session": f"{source}-{second}", "sensor": "trap"}
    times = (START + timedelta(seconds=second + turn / 100) for turn in range(len(events)))
    return [
        shared | event | {"timestamp": f"{time:%Y-%m-%dT%H:%M:%S.%fZ}"}
        for event, time in zip(events, times, strict=True)
    ]


def log_of(*sessions):
    return "".join(json.dumps(event) + "\n" for events in sessions for event in events)
