"""The options that every command which reads traffic shares."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from oddwire.errors import OddwireError
from oddwire.records.settings import FlowSettings

FLOWS, LOGS = "Captures", "Logs"
HomeNet = Annotated[
    list[str] | None, typer.Option(metavar="CIDR", help="Your own networks, in place of those inferred. May repeat.")
]
Detect = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Also run this opt-in detector. May repeat.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Have a Dask cluster do the reading, as in tcp://HOST:8786.")
]


def _option(panel: str, metavar: str, help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text, rich_help_panel=panel)


def _read_options(
    max_flows: Annotated[int, _option(FLOWS, "N", "Flows open at once.")] = FlowSettings.max_flows,
    tcp_timeout: Annotated[
        float, _option(FLOWS, "SECONDS", "Silence that ends an open connection.")
    ] = FlowSettings.tcp_timeout,
    idle_timeout: Annotated[
        float, _option(FLOWS, "SECONDS", "Silence that ends a flow that has no connection.")
    ] = FlowSettings.idle_timeout,
    timezone: Annotated[str | None, _option(LOGS, "ZONE", "The zone of times that name none; else UTC.")] = None,
    year: Annotated[
        int | None,
        _option(LOGS, "YYYY", "The year of times that name none; else it follows the file's date.", "--year"),
    ] = None,
    day_first: Annotated[
        bool | None, _option(LOGS, "", "How to read a date such as 01/02/2024.", "--day-first/--month-first")
    ] = None,
    columns: Annotated[
        list[str] | None,
        _option(LOGS, "OURS=THEIRS", "Name a flow table's column, as in src_ip=Client. May repeat.", "--column"),
    ] = None,
) -> dict[str, Any]:
    pairs = [pair.partition("=") for pair in columns or ()]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise OddwireError("--column takes Oddwire's name and the file's, as in src_ip=Client")
    return {
        "max_flows": max_flows,
        "tcp_timeout": tcp_timeout,
        "idle_timeout": idle_timeout,
        **({} if timezone is None else {"timezone": timezone}),  # else a site's may apply
        "year": year,
        "day_first": day_first,
        "columns": {ours.strip(): theirs.strip() for ours, _, theirs in pairs},
    }


def _detection_options(
    false_alarms_per_day: Annotated[
        float | None, typer.Option(metavar="N", help="The budget for a site with a baseline; else its setting, or 1.")
    ] = None,
    home_net: HomeNet = None,
    detect: Detect = None,
    rules: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Suricata or Snort rules, or a folder of them. May repeat."),
    ] = None,
    indicators: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A list of addresses, networks, domains or JA4s. May repeat."),
    ] = None,
    rule_var: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a variable of the rules. May repeat.")
    ] = None,
) -> dict[str, Any]:
    return {
        "false_alarms_per_day": false_alarms_per_day,
        "home_net": home_net or (),
        "detect": detect or (),
        "rules": rules or (),
        "indicators": indicators or (),
        "rule_variables": {name: value for name, _, value in (text.partition("=") for text in rule_var or ())},
    }


def _scan_options(
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of a site, with its settings and its incidents.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also judge each flow with a model trained on flows.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The share of normal flows on which the model may alarm.")
    ] = None,
) -> dict[str, Any]:
    return {"site": site, "model": model, "false_alarm_rate": false_alarm_rate}


def _sharing(group: Callable[..., dict[str, Any]], command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a group of options, which it receives as `**options`."""
    shared = inspect.signature(group).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.kind is not one.VAR_KEYWORD]

    @wraps(command)
    def with_options(**values: Any) -> None:
        options = group(**{name: values.pop(name) for name in shared})
        command(**values, **options)

    with_options.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | group.__annotations__
    return with_options


reads_traffic = partial(_sharing, _read_options)
finds_incidents = partial(_sharing, _detection_options)
scans = partial(_sharing, _scan_options)
