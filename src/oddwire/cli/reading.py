"""The options that every command which reads traffic shares."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from oddwire.errors import OddwireError
from oddwire.records.settings import FlowSettings

FLOWS, LOGS = "Captures", "Logs"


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


def reads_traffic(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which it receives as `**options`."""
    shared = inspect.signature(_read_options).parameters
    *own, _ = inspect.signature(command).parameters.values()

    @wraps(command)
    def with_options(**values: Any) -> None:
        options = _read_options(**{name: values.pop(name) for name in shared})
        command(**values, **options)

    with_options.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | _read_options.__annotations__
    return with_options
