"""Finds the incidents in traffic."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Unpack

from oddwire.api.arguments import as_typed, names_of
from oddwire.api.reading import ReadOptions, analysed, reading_of
from oddwire.api.reporting import check_report, is_foreign, write_report
from oddwire.api.setup import Setup
from oddwire.errors import OddwireError
from oddwire.incidents.campaigns.threads import threaded
from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Scan

if TYPE_CHECKING:
    from oddwire.models.model import Model

__all__ = ["demo", "scan"]


def scan(
    paths: Paths,
    *,
    site: PathLike | None = None,
    false_alarms_per_day: float | None = None,
    home_net: str | Iterable[str] = (),
    detect: str | Iterable[str] = (),
    rules: Paths = (),
    indicators: Paths = (),
    rule_variables: Mapping[str, str] | None = None,
    model: "Model | PathLike | None" = None,
    false_alarm_rate: float | None = None,
    report: PathLike | None = None,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """Find the incidents.

    A `site` gives its settings, baseline, verdicts and allow-list, and keeps the incidents.
    `home_net` replaces the home networks that would be inferred. A `model` of flows or payloads judges each flow too.
    `rules` are files or folders of Suricata rules, and `indicators` of addresses, networks, domains and JA4s.
    `detect` names opt-in detectors to run as well. `report` is an HTML file to write.
    `scheduler` is the address of a Dask cluster, whose workers then do the reading.
    """
    names = names_of(paths)
    typed = as_typed(site=site, home_net=home_net, rules=rules, indicators=indicators, rule_var=rule_variables)
    typed += as_typed(detect=detect, model=model, false_alarm_rate=false_alarm_rate, **options)
    if report is not None:
        check_report(report, names)
    inputs, visit, stage = find_inputs(names), None, None
    setup = Setup(home_net, rules, indicators, rule_variables or {}, options, detect)
    if site is not None:
        from oddwire.api.site_scan import SiteScan

        setup = setup.at((visit := SiteScan(site, false_alarms_per_day, setup.names)).site)
    elif false_alarms_per_day is not None:
        raise OddwireError("a budget needs a baseline; make one with oddwire learn, and name its --site")
    matcher = setup.matcher()
    if model is not None:
        from oddwire.api.model_scan import stage_of

        stage = stage_of(model, false_alarm_rate)
    elif false_alarm_rate is not None:
        raise OddwireError("a false-alarm rate applies to a model; name one with --model")
    reader = Reader(
        inputs,
        reading_of(setup.tables, setup.options, matcher=matcher, payload_bytes=stage.payload_bytes if stage else 0),
    )
    detectors, feed = [*setup.detectors, *(stage.detectors if stage else ())], visit.feed if visit else None
    result = analysed(reader, detectors, setup.home, visit, stage=stage, keeper=feed, scheduler=scheduler)
    result = replace(visit.keep(result) if visit else threaded(result), inputs=names, options=typed)
    if report is not None:
        write_report(result, report)
    return result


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
