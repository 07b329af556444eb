"""Runs work on a Dask cluster. The scheduler handles only bytes, so it needs no Oddwire of its own."""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar

import zstandard

from oddwire.engine.spread.errand import portable
from oddwire.engine.spread.portions import Portion
from oddwire.errors import OddwireError, printable
from oddwire.notices.signals import without_sigpipe

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise OddwireError("--scheduler needs Dask: pip install 'oddwire[cluster]'") from None

Item = TypeVar("Item")

SAME_EVERYWHERE = ("oddwire", "polars")  # summaries hold Polars's hashes, which differ between its versions
CONNECT_SECONDS, IDLE_SECONDS, TURN = 10, 60, 1
TASKS_FOR_EACH = 3  # at once, so that results do not pile up on the workers
SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1GB"}  # a job may hold a model or rules

log = logging.getLogger("oddwire")


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._last_manned = client, address, time.monotonic()
        while not (workers := self._threads()):
            time.sleep(TURN)
        self.workers = workers

    def run(self, work: Callable[[Portion], Iterable[Item]], portions: Sequence[Portion]) -> Iterator[Item]:
        """A task's result counts only when it is whole, so one that dies with its worker is simply run again."""
        tasks = [pickle.dumps(portable(portion)) for portion in portions]
        # As a task and not scattered, so that it too outlives its worker.
        job = self._client.submit(bytes, blob := cloudpickle.dumps(work), pure=False)
        entry, running, received = _entry({name: version(name) for name in SAME_EVERYWHERE}), deque[Any](), 0
        for number, task in enumerate(tasks, 1):
            running.append(self._client.submit(entry, job, task, pure=False))
            while len(running) > (TASKS_FOR_EACH * self.workers if number < len(tasks) else 0):
                for parcel in self._result(running.popleft()):
                    received += len(parcel)
                    item = pickle.loads(zstandard.decompress(parcel))
                    if isinstance(item, Warning):
                        warnings.warn(item, stacklevel=2)
                    elif isinstance(item, OddwireError):
                        raise item
                    else:
                        yield item
        log.debug("%d tasks, %d bytes sent, %d bytes received", len(tasks), len(blob) + sum(map(len, tasks)), received)

    def _result(self, future: Any) -> list[bytes]:
        while True:
            with self._answering(), suppress(TimeoutError):
                if isinstance(result := future.result(TURN), str):
                    raise OddwireError(result)
                return [*result]
            self._threads()

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker:
            raise OddwireError(
                "one portion of the input ended each worker that took it; give them more memory"
            ) from None
        except (distributed.CancelledError, OSError):
            raise OddwireError(f"lost the scheduler at {self._address}") from None

    def _threads(self) -> int:
        """Dask would wait for ever for a worker, or for its scheduler to return."""
        with self._answering():
            threads = sum(self._client.nthreads().values())
        if threads:
            self._last_manned = time.monotonic()
        elif time.monotonic() - self._last_manned > IDLE_SECONDS:
            raise OddwireError(f"the scheduler at {self._address} has had no worker for {IDLE_SECONDS} seconds")
        return int(threads)


def _entry(versions: dict[str, str]) -> Callable[[bytes, bytes], list[bytes] | str]:
    """Nested, so that it travels as code, and can object on a worker with another Oddwire or none."""

    def oddwire(job: bytes, task: bytes) -> list[bytes] | str:
        for name, wanted in versions.items():
            try:
                found = f"{name} {version(name)}"
            except PackageNotFoundError:
                found = f"no {name}"
            if found != f"{name} {wanted}":
                return f"a worker has {found}, and this machine has {name} {wanted}; install the same on both"
        from oddwire.engine.spread.errand import errand

        return errand(job, task)

    return oddwire


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS))
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))  # else it prints tracebacks
        try:
            with without_sigpipe():
                client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise OddwireError(f"cannot reach a scheduler at {address}: {printable(str(error))}") from None
        yield Cluster(client, address)
