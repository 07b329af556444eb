"""Incidents as CSV, one to a row."""

import io
from collections.abc import Sequence

import polars as pl

from oddwire.outputs.tables import write_csv
from oddwire.records.incidents import Incident
from oddwire.records.tables import TIME

OF_INCIDENT = pl.Schema(
    {
        **dict.fromkeys(("id", "kind", "severity", "source", "target"), pl.String()),
        **dict.fromkeys(("port", "proto", "source_count", "target_count", "flow_count"), pl.Int64()),
        **dict.fromkeys(("first_seen", "last_seen"), TIME),
        "p_value": pl.Float64(),
        **dict.fromkeys(("technique", "summary"), pl.String()),
    }
)
OF_FIRST_FINDING = ("usual", "could_be")


def render(incidents: Sequence[Incident]) -> str:
    rows = pl.DataFrame(
        {name: [getattr(incident, name) for incident in incidents] for name in OF_INCIDENT}, OF_INCIDENT
    )
    for name in OF_FIRST_FINDING:
        rows = rows.hstack(
            [pl.Series(name, [getattr(incident.findings[0], name) for incident in incidents], pl.String)]
        )
    write_csv([rows], rows.schema, file := io.BytesIO())
    return file.getvalue().decode()
