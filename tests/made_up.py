"""Scans that are put together by hand, for the tests of outputs."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from oddwire import Scan, Severity
from oddwire.detectors.episodes import finding
from oddwire.incidents.grouping import incident_of
from oddwire.records.inspection import Inspection
from oddwire.records.tables import EPOCH

NOW = EPOCH + timedelta(days=20_000)
HOSTILE = (
    "=cmd|' /C calc'!A0 </title></style></svg><script>document.title='run'</script>\"><img src=x onerror=alert(1)>"
    "'] OR [x:y = '\n}\nflush ruleset\r\x1b[2J\x00\u202e $\\frac{$ {{ 7 * 7 }} 漢"
)


def seen(kind, source, target, port=443, severity=Severity.HIGH, **explanation):
    row = {"source": source, "target": target, "proto": 6, "port": port, "window": NOW, "flows": 3}
    rows = pl.DataFrame([{**row, "first_seen": NOW, "last_seen": NOW + timedelta(seconds=5)}])
    plain = {"summary": "It happened.", "could_be": "nothing", "evidence": {}, "family": kind, "anchor": source}
    return finding(rows.cast({"target": pl.String}), kind=kind, severity=severity, **plain | explanation)


def hostile(kind="dns_tunnel", **explanation):
    texts = dict.fromkeys(("summary", "could_be", "usual"), HOSTILE)
    evidence = {HOSTILE: [HOSTILE, {HOSTILE: HOSTILE}]}
    domains = (HOSTILE, "tunnel.example")
    return seen(kind, "10.0.0.5", "10.0.0.53", 53, **texts, evidence=evidence, domains=domains, **explanation)


def scan_of(*findings, **inspection):
    read = Inspection(records=9, bytes=None, used=9, skipped={}, flows=9, first_seen=NOW, last_seen=NOW)
    read = replace(read, home_networks=("10.0.0.0/8",), tables={"flows": 9}, **inspection)
    return Scan(tuple(incident_of(f"{number:012x}", [one]) for number, one in enumerate(findings)), read)
