"""Findings made to order."""

from datetime import UTC, datetime, timedelta

import polars as pl

from oddwire.detectors.episodes import finding
from oddwire.records.severity import Severity

START = datetime(2026, 1, 5, tzinfo=UTC)


def found(kind="beacon", source="10.0.0.5", targets=("192.0.2.1",), hours=(0,), port=443, severity="medium", **more):
    times = [START + timedelta(hours=hour) for hour in hours]
    rows = pl.DataFrame({"target": targets}).join(pl.DataFrame({"window": times}), how="cross")
    rows = rows.with_columns(
        source=pl.lit(source), proto=6, port=port, flows=10, first_seen="window", last_seen="window"
    )
    told = {"family": kind, "anchor": source, "summary": f"A {kind}.", "could_be": "nothing", "evidence": {}}
    return finding(rows, kind=kind, severity=Severity(severity), **told | more)
