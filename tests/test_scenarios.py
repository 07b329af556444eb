"""Whole real situations, with default settings."""

import csv

import oddwire


def holds(row, alerts):
    def is_the_attack(alert):
        ends = all(row[end] in ("", getattr(alert, end)) for end in ("source", "target"))
        return ends and any(finding.kind in row["kinds"].split(",") for finding in alert.findings)

    return len(alerts) <= int(row["most_alerts"]) and (not row["kinds"] or any(map(is_the_attack, alerts)))


def test_every_scenario_holds(data, recwarn):
    with (data / "scenarios" / "scenarios.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    alerts = {name: oddwire.scan(data / "scenarios" / name).alerts for name in {row["scenario"] for row in rows}}
    assert [row["scenario"] for row in rows if not holds(row, alerts[row["scenario"]])] == []
