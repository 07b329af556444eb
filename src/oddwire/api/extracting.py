"""Writes the traffic behind an incident."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import polars as pl

from oddwire.api.arguments import names_of
from oddwire.api.reading import ReadOptions, reading_of
from oddwire.api.scanning import scan
from oddwire.api.traffic import EXPORTED_TABLES
from oddwire.engine.picking import incident_frames, incident_rows
from oddwire.errors import OddwireError
from oddwire.outputs.files import check_output, whole_file
from oddwire.outputs.tables import WRITERS, writer_for
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import ORIGINAL
from oddwire.readers.inputs import Input, PathLike, Paths, find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Incident

CAPTURE_SUFFIXES = (".pcap", ".pcapng", ".cap")


class Extracted(NamedTuple):
    records: int
    unit: str
    """packet, line or row."""


def extract(incident: str | Incident, paths: Paths, output: PathLike, **options: Any) -> Extracted:
    """Write an incident's packets or log lines, or its rows if `output` has the extension of a table.

    An id, or enough of its start, is found with `options`, which are those of `scan`.
    """
    inputs, path = find_inputs(names := names_of(paths)), Path(output)
    if pipe := next((source for source in inputs if source.size is None), None):
        raise OddwireError(f"{pipe.name} can be read only once, and extract reads it again; save it as a file")
    named = [options.get(name) for name in ("rules", "indicators", "model")]
    others = [
        source for one in named if one and isinstance(one, str | os.PathLike | Sequence) for source in find_inputs(one)
    ]
    check_output(path, statuses := [source.status for source in (*inputs, *others)])
    if options.get("site") is not None:
        from oddwire.site.folder import Site

        options = {"timezone": Site(options["site"]).settings().timezone, **options}
    found = incident if isinstance(incident, Incident) else _find(incident, names, options)
    reading = cast(ReadOptions, {name: options[name] for name in options.keys() & ReadOptions.__optional_keys__})
    with whole_file(path, statuses, private=True) as file:
        return _write(found, inputs, reading, path, file)


def _find(prefix: str, paths: Paths, options: dict[str, Any]) -> Incident:
    if options.get("site") is not None:
        from oddwire.api.sites import history

        return history(options["site"], prefix or "?")[0]
    matches = [incident for incident in scan(paths, **options) if prefix and incident.id.startswith(prefix.lower())]
    if len(matches) > 1:
        raise OddwireError(f"{len(matches):,} incidents have an id that starts with {prefix}; give more of it")
    if not matches:
        raise OddwireError(f"no incident has the id {prefix}; give the inputs and options of the scan that found it")
    return matches[0]


def _write(incident: Incident, inputs: list[Input], options: ReadOptions, path: Path, file: BinaryIO) -> Extracted:
    as_table = path.suffix.lower() in WRITERS
    reader = Reader(inputs, reading_of(EXPORTED_TABLES, options, lines=not as_table))
    if not as_table and (captures := reader.inputs_in(CAPTURE)):
        from oddwire.outputs.captures import write_capture

        if frames := incident_frames(incident, Reader(captures, reading_of(["flows"], options))):
            write_capture(frames, file, pcapng=path.suffix.lower() == ".pcapng")
            return Extracted(len(frames.numbers), "packet")
    if not (tables := incident_rows(incident, reader)):
        raise OddwireError(f"the inputs hold none of the traffic of incident {incident.id}")
    if as_table:
        rows = _one_table({name: rows.select(reader.schema(name).names()) for name, rows in tables.items()})
        writer_for(path)([rows], rows.schema, file)
        return Extracted(len(rows), "row")
    if path.suffix.lower() in CAPTURE_SUFFIXES or any(rows[ORIGINAL[1]].has_nulls() for rows in tables.values()):
        raise OddwireError(f"these inputs give rows, not packets; end the output's name in {', '.join(WRITERS)}")
    return Extracted(_write_lines([*tables.values()], file), "line")


def _one_table(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    if len(tables) == 1:
        return next(iter(tables.values()))
    named = (rows.select(pl.lit(name).alias("table"), pl.all()) for name, rows in tables.items())
    return pl.concat(named, how="diagonal_relaxed")


def _write_lines(tables: Sequence[pl.DataFrame], file: BinaryIO) -> int:
    lines = pl.concat(rows.select(ORIGINAL) for rows in tables)
    blocks = lines.group_by(ORIGINAL[0], maintain_order=True).agg(pl.col(ORIGINAL[1]).str.join("\n"))
    file.writelines(f"{header}{block}\n".encode() for header, block in blocks.iter_rows())
    return len(lines)
