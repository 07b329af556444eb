"""What the functions that read traffic share: their options, their reader and their warnings."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypedDict

from oddwire.detectors.contract import Detector
from oddwire.engine import runs
from oddwire.engine.analysis import Analysis, Reviewer
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import Matcher, Progress, Reading
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.settings import FlowSettings, LogSettings
from oddwire.records.wording import counted, listed

EVICTIONS = {
    "flows": "the flow table was full, so {:,} flows were evicted before their end; --max-flows makes it larger",
    "packet gaps": "too many flows were sending at once, so the gaps before {:,} packets were not noted",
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


def home_of(networks: str | Iterable[str]) -> Networks | None:
    home = Networks.parse([networks] if isinstance(networks, str) else networks)
    return home if home.members else None


def reading_of(
    tables: Iterable[str],
    options: ReadOptions,
    labels: bool = False,
    matcher: Matcher | None = None,
    lines: bool = False,
    payload_bytes: int = 0,
) -> Reading:
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    flow, log = (
        kind(**{name: value for name, value in options.items() if name in kind.__dataclass_fields__})  # type: ignore[arg-type]
        for kind in (FlowSettings, LogSettings)
    )
    tables = {*tables, *(matcher.tables if matcher else ())}
    if payload_bytes:
        flow, tables = replace(flow, payload_bytes=payload_bytes), {*tables, "payloads"}  # type: ignore[arg-type]
    return Reading(flow, log, frozenset(tables), labels, matcher, lines, progress=options.get("progress"))  # type: ignore[arg-type]


def _why_nothing(read: Inspection) -> str:
    return f"no record can be used: {', '.join(f'{count:,} {reason}' for reason, count in read.skipped.items())}"


def warn_of(read: Inspection) -> None:
    messages = [*read.warnings]
    for name, count in read.evicted.items():
        messages.append(EVICTIONS.get(name, f"the table of {name} was full, so {{:,}} rows were evicted").format(count))
    for reason, where in read.first_skipped.items():
        messages.append(f"skipped {counted(read.skipped[reason], 'record')} ({reason}), the first at {where}")
    if skipped := [*read.skipped_files]:
        messages.append(f"skipped {counted(len(skipped), 'file')}: {listed(skipped, len(skipped))}")
    if read.nothing_usable:
        messages.append(_why_nothing(read))
    for message in messages:
        warnings.warn(message, OddwireWarning, stacklevel=3)


def analysed(
    reader: Reader,
    detectors: Sequence[Detector],
    home: Networks | None,
    reviewer: Reviewer | None = None,
    *,
    stage: runs.Stage | None = None,
    keeper: runs.Keeper | None = None,
    scheduler: str | None = None,
) -> Scan:
    result = runs.analyse(reader, Analysis(detectors, home, reviewer), stage, keeper, scheduler)
    # A quiet link may well carry no IP, but a log or an export of no use is a mistake.
    if detectors and result.inspection.nothing_usable and CAPTURE.name not in result.inspection.files:
        raise OddwireError(_why_nothing(result.inspection))
    warn_of(result.inspection)
    return result
