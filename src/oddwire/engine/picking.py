"""Picks an incident's traffic out of the inputs: the rows that its activity covers, then those flows' frames."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from oddwire.incidents.spans import KEYS, Spans, comparable, spans_of
from oddwire.readers.captures import CAPTURE
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Incident
from oddwire.records.tables import own_strings

if TYPE_CHECKING:
    from oddwire.readers.frames import Frames


def incident_rows(incident: Incident, reader: Reader, columns: Sequence[str] = ("*",)) -> dict[str, pl.DataFrame]:
    """Give the rows of each table that has some."""
    spans, found = spans_of(incident), defaultdict(list)
    for batch in reader.batches():
        for name, table in batch.items():
            if name in reader.tables and len(rows := table.select(columns).filter(spans.overlap(comparable(table)))):
                found[name].append(own_strings(rows))
    return {name: pl.concat(parts) for name, parts in found.items()}


def incident_frames(incident: Incident, reader: Reader) -> "Frames | None":
    """`reader` reads the flows of captures, and nothing else."""
    from oddwire.readers.frames import pick_frames

    if not (tables := incident_rows(incident, reader, (*KEYS, "start", "end"))):
        return None
    # An ICMP flow has the types of its question and answer as ports, so its keys too are swapped in a reply.
    spans = Spans(comparable(tables.pop("flows")))
    return pick_frames(reader.inputs_in(CAPTURE), lambda packets: spans.overlap(comparable(packets)))
