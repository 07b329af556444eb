"""The commands that read traffic. An input is a file, a folder or "-" for standard input, plain or compressed."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO, TypedDict, Unpack

import polars as pl

from oddwire.api.arguments import as_typed, names_of
from oddwire.api.reporting import check_report, is_foreign, write_report
from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import reductions_of
from oddwire.engine import runs
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.outputs.files import whole_file
from oddwire.outputs.tables import write_csv, writer_for
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import Matcher, Progress, Reading
from oddwire.readers.inputs import Input, PathLike, Paths, find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.settings import FlowSettings, LogSettings
from oddwire.records.tables import TABLES
from oddwire.records.wording import counted, listed

if TYPE_CHECKING:
    from oddwire.models.model import Model

__all__ = ["demo", "flows", "inspect", "payloads", "scan", "write_flows"]

EXPORTED_TABLES = [name for name in TABLES if name != "payloads"]
EVICTIONS = {
    "flows": "the flow table was full, so {:,} flows were evicted before their end; --max-flows makes it larger",
    "attempts": "the summary of connection attempts was full, so {:,} of the least suspicious were evicted",
}


class ReadOptions(TypedDict, total=False):
    """How to read. `FlowSettings` and `LogSettings` explain each one."""

    max_flows: int
    tcp_timeout: float
    idle_timeout: float
    timezone: str
    year: int | None
    day_first: bool | None
    columns: dict[str, str]
    progress: Progress | None


def scan(
    paths: Paths,
    *,
    site: PathLike | None = None,
    home_net: str | Iterable[str] = (),
    rules: Paths = (),
    indicators: Paths = (),
    rule_variables: Mapping[str, str] | None = None,
    model: "Model | PathLike | None" = None,
    false_alarm_rate: float | None = None,
    report: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """Find the incidents.

    A `site` gives its settings and allow-list, and keeps the incidents.
    `home_net` replaces the home networks that would be inferred. A `model` trained on flows judges each flow too.
    `rules` are files or folders of Suricata rules, and `indicators` of addresses, networks, domains and JA4s.
    `report` is an HTML file to write.
    """
    names = names_of(paths)
    typed = as_typed(site=site, home_net=home_net, rules=rules, indicators=indicators, rule_var=rule_variables)
    typed += as_typed(model=model, false_alarm_rate=false_alarm_rate, **options)
    if report is not None:
        check_report(report, names)
    if site is not None:
        from oddwire.api.site_scan import SiteScan

        visit = SiteScan(site)
        home_net, options = home_net or visit.settings.home_networks, {"timezone": visit.settings.timezone, **options}
        rules, indicators = (
            rules or visit.paths(visit.settings.rules),
            indicators or visit.paths(visit.settings.indicators),
        )
        rule_variables = {**visit.settings.rule_variables, **(rule_variables or {})}
    home, stage, matcher = _home(home_net), None, None
    if rules or indicators:
        from oddwire.rules.matcher import RuleMatcher

        matcher = RuleMatcher(rules, indicators, rule_variables or {}, home)
    if model is not None:
        from oddwire.api.model_scan import ModelStage

        stage = ModelStage(model, false_alarm_rate)
    elif false_alarm_rate is not None:
        raise OddwireError("a false-alarm rate applies to a model; name one with --model")
    reader = reader_of(
        find_inputs(names), {reduction.table for reduction in reductions_of(DETECTORS)}, options, matcher=matcher
    )
    if stage:
        result = runs.analyse(reader, stage.batches(reader.batches()), [*DETECTORS, stage.detector], home)
    else:
        result = runs.analyse(reader, reader.batches(), DETECTORS, home)
    # A quiet link may well carry no IP, but a log or an export of no use is a mistake.
    if result.inspection.nothing_usable and CAPTURE.name not in result.inspection.files:
        raise OddwireError(_why_nothing(result.inspection))
    _warn(result.inspection)
    result = replace(result if site is None else visit.keep(result), inputs=names, options=typed)
    if report is not None:
        write_report(result, report)
    return result


def inspect(paths: Paths, *, home_net: str | Iterable[str] = (), **options: Unpack[ReadOptions]) -> Inspection:
    """Say what is in the input, what was skipped, and what cannot be seen from it."""
    reader = reader_of(find_inputs(paths), EXPORTED_TABLES, options)
    result = runs.analyse(reader, reader.batches(), (), _home(home_net))
    _warn(result.inspection)
    return result.inspection


def flows(
    paths: Paths,
    *,
    table: str = "flows",
    features: str | None = None,
    labels: bool = False,
    **options: Unpack[ReadOptions],
) -> pl.DataFrame:
    """Return the flows in the order that they were first seen, or another table in the order of time.

    `features="kdd"` gives KDD's columns for each flow. `labels` adds a column with the log's own verdicts.
    """
    reader = reader_of(find_inputs(paths), [_exported(table)], options, labels)
    batches, _ = _export(reader, table, features)
    rows = runs.whole_table(batches)
    _warn(reader.inspection())
    return rows


def payloads(paths: Paths, **options: Unpack[ReadOptions]) -> pl.DataFrame:
    """Return the first payload bytes of each direction of each flow. Join them to `flows` on `flow_id`."""
    reader = reader_of(find_inputs(paths), ["payloads"], options)
    rows = runs.whole_table(runs.table_batches(reader, "payloads"))
    _warn(reader.inspection())
    return rows


def write_flows(
    paths: Paths,
    output: PathLike | BinaryIO,
    *,
    table: str = "flows",
    features: str | None = None,
    labels: bool = False,
    **options: Unpack[ReadOptions],
) -> int:
    """Stream a table to a file, in the format that its extension names, and return the number of rows.

    An open binary stream gets CSV.
    """
    inputs = find_inputs(paths)
    reader = reader_of(inputs, [_exported(table)], options, labels)
    batches, schema = _export(reader, table, features)
    if isinstance(output, str | os.PathLike):
        with whole_file(Path(output), [source.status for source in inputs]) as file:
            writer_for(Path(output))(batches, schema, file)
    else:
        write_csv(batches, schema, output)
    _warn(read := reader.inspection())
    return read.tables.get(table, 0)


def demo(save: PathLike | None = None, *, report: PathLike | None = None) -> Scan:
    """Scan a made-up office's traffic, with attacks in it. `save` keeps the capture, and `report` a page."""
    from oddwire.synthetic.demo import demo_capture

    if report is not None and is_foreign(report):
        raise OddwireError(f"{report} is not a report of Oddwire's; choose another name")
    with TemporaryDirectory() as folder:
        path = Path(save or Path(folder, "demo.pcap"))
        with whole_file(path) as file:
            file.write(demo_capture())
        result = replace(scan(path), inputs=(str(save or path.name),))
    if report is not None:
        write_report(result, report)
    return result


def _exported(table: str) -> str:
    if table not in EXPORTED_TABLES:
        raise OddwireError(f"there is no table {table!r}; choose from {', '.join(EXPORTED_TABLES)}")
    return table


def _export(reader: Reader, table: str, features: str | None) -> tuple[Iterator[pl.DataFrame], pl.Schema]:
    batches, schema = runs.table_batches(reader, table), reader.schema(table)
    if features is None:
        return batches, schema
    if features.lower() != "kdd" or table != "flows":
        raise OddwireError("the only set of features is kdd, and it is made from the table of flows")
    from oddwire.features.kdd import KDD_FLOWS, kdd_batches

    return kdd_batches(batches), pl.Schema({**KDD_FLOWS, **({"label": pl.String()} if "label" in schema else {})})


def _home(networks: str | Iterable[str]) -> Networks | None:
    home = Networks.parse([networks] if isinstance(networks, str) else networks)
    return home if home.members else None


def reader_of(
    inputs: list[Input],
    tables: Iterable[str],
    options: ReadOptions,
    labels: bool = False,
    matcher: Matcher | None = None,
    lines: bool = False,
) -> Reader:
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    flow, log = (
        kind(**{name: value for name, value in options.items() if name in kind.__dataclass_fields__})  # type: ignore[arg-type]
        for kind in (FlowSettings, LogSettings)
    )
    tables = {*tables, *(matcher.tables if matcher else ())}
    reading = Reading(flow, log, frozenset(tables), labels, matcher, lines, progress=options.get("progress"))  # type: ignore[arg-type]
    return Reader(inputs, reading)


def _why_nothing(read: Inspection) -> str:
    return f"no record can be used: {', '.join(f'{count:,} {reason}' for reason, count in read.skipped.items())}"


def _warn(read: Inspection) -> None:
    messages = [*read.warnings]
    for name, count in read.evicted.items():
        messages.append(EVICTIONS.get(name, f"a table was full, so {{:,}} {name} were evicted").format(count))
    for reason, where in read.first_skipped.items():
        messages.append(f"skipped {counted(read.skipped[reason], 'record')} ({reason}), the first at {where}")
    if skipped := [*read.skipped_files]:
        messages.append(f"skipped {counted(len(skipped), 'file')}: {listed(skipped, len(skipped))}")
    if read.nothing_usable:
        messages.append(_why_nothing(read))
    for message in messages:
        warnings.warn(message, OddwireWarning, stacklevel=3)
