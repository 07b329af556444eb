"""The commands that read traffic. An input is a file, a folder or "-" for standard input, plain or compressed."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import Detector
from oddwire.engine import runs
from oddwire.errors import OddwireWarning
from oddwire.outputs.files import whole_file
from oddwire.outputs.tables import write_csv, writer_for
from oddwire.readers.captures import CaptureReader, Progress
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.records.incidents import Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.settings import FlowSettings
from oddwire.records.tables import FLOWS, PAYLOADS
from oddwire.records.wording import counted, listed

__all__ = ["demo", "flows", "inspect", "payloads", "scan", "write_flows"]

DEFAULTS = FlowSettings()
EVICTIONS = {
    "flows": "the flow table was full, so {:,} flows were evicted before their end; --max-flows makes it larger",
    "attempts": "the summary of connection attempts was full, so {:,} of the least suspicious were evicted",
    "findings": "{:,} of the weakest findings were left out",
}


def scan(
    paths: Paths,
    *,
    home_net: str | Iterable[str] = (),
    settings: FlowSettings = DEFAULTS,
    progress: Progress | None = None,
) -> Scan:
    """Find the incidents in captures. `home_net` replaces the home networks that would be inferred."""
    return _warned(_analyse(paths, DETECTORS, home_net, settings, progress))


def inspect(
    paths: Paths,
    *,
    home_net: str | Iterable[str] = (),
    settings: FlowSettings = DEFAULTS,
    progress: Progress | None = None,
) -> Inspection:
    """Say what is in the input, what was skipped, and what cannot be seen from it."""
    return _warned(_analyse(paths, (), home_net, settings, progress)).inspection


def flows(paths: Paths, *, settings: FlowSettings = DEFAULTS, progress: Progress | None = None) -> pl.DataFrame:
    """Return the flow table, in the order that the flows were first seen."""
    reader = CaptureReader(find_inputs(paths), settings, progress=progress)
    table = runs.whole_table(reader, "flows", FLOWS)
    _warn(reader.inspection())
    return table


def payloads(paths: Paths, *, settings: FlowSettings = DEFAULTS, progress: Progress | None = None) -> pl.DataFrame:
    """Return the first payload bytes of each direction of each flow. Join them to `flows` on `flow_id`."""
    reader = CaptureReader(find_inputs(paths), settings, payloads=True, progress=progress)
    table = runs.whole_table(reader, "payloads", PAYLOADS)
    _warn(reader.inspection())
    return table


def write_flows(
    paths: Paths, output: PathLike | BinaryIO, *, settings: FlowSettings = DEFAULTS, progress: Progress | None = None
) -> int:
    """Stream the flow table to a file, in the format that its extension names, and return the number of flows.

    An open binary stream gets CSV.
    """
    inputs = find_inputs(paths)
    reader = CaptureReader(inputs, settings, progress=progress)
    batches = runs.tables(reader, "flows", FLOWS)
    if isinstance(output, str | os.PathLike):
        with whole_file(Path(output), [source.status for source in inputs]) as file:
            writer_for(Path(output))(batches, FLOWS, file)
    else:
        write_csv(batches, FLOWS, output)
    _warn(read := reader.inspection())
    return read.flows


def demo(save: PathLike | None = None) -> Scan:
    """Scan a made-up office's traffic, with attacks in it. `save` keeps the capture."""
    from oddwire.synthetic.demo import demo_capture

    with TemporaryDirectory() as folder:
        path = Path(save or Path(folder, "demo.pcap"))
        with whole_file(path) as file:
            file.write(demo_capture())
        return scan(path)


def _analyse(
    paths: Paths,
    detectors: Sequence[Detector],
    home_net: str | Iterable[str],
    settings: FlowSettings,
    progress: Progress | None,
) -> Scan:
    home = Networks.parse([home_net] if isinstance(home_net, str) else home_net)
    reader = CaptureReader(find_inputs(paths), settings, progress=progress)
    return runs.analyse(reader, detectors, home if home.members else None)


def _warned(result: Scan) -> Scan:
    _warn(result.inspection, depth=4)
    return result


def _warn(read: Inspection, depth: int = 3) -> None:
    messages = [*read.warnings, *(EVICTIONS[name].format(count) for name, count in read.evicted.items())]
    if skipped := [*read.skipped_files]:
        messages.append(f"skipped {counted(len(skipped), 'file')} in no known format: {listed(skipped, len(skipped))}")
    if read.records and not read.used:
        messages.append(f"none of the {counted(read.records, 'frame')} could be used: {', '.join(read.skipped)}")
    for message in messages:
        warnings.warn(message, OddwireWarning, stacklevel=depth)
