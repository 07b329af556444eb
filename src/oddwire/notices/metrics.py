"""Serves a sensor's health to Prometheus."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import start_http_server

from oddwire.errors import OddwireError
from oddwire.notices.signals import without_sigpipe
from oddwire.outputs.prometheus import registry
from oddwire.records.checkup import checkup
from oddwire.records.listening import host_and_port
from oddwire.records.sensor import Health


@contextmanager
def serving_metrics(address: str | int, health: Callable[[], Health | None]) -> Iterator[int]:
    """Listen at `[HOST:]PORT`, and give the port. Each request calls `health`, from a thread of its own."""
    try:
        host, port = host_and_port(address)
        with without_sigpipe():
            server, _ = start_http_server(port, host, registry(lambda: checkup(health())))
    except ValueError:
        raise OddwireError(f"{address} is no place for metrics; write one like 9464 or 192.0.2.1:9464") from None
    except OSError as error:
        raise OddwireError(f"cannot serve metrics at {address}: {error.strerror}") from None
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()
