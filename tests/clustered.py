"""A real Dask scheduler and its workers, each a process of its own, on loopback only."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import distributed

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def cluster_of(count):
    """Give its `address`, a `client`, the `scheduler`'s process, and those of the `workers` by their names."""
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", f"--scheduler-file={folder}/address"]
            process = subprocess.Popen([*command, *LOOPBACK, *options], cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(stack.enter_context(process).kill)
            return process

        scheduler, options = start("scheduler", "--port=0"), ["--no-nanny", "--nthreads=1", "--local-directory=."]
        names = [f"worker-{number}" for number in range(count)]
        workers = {name: start("worker", f"--name={name}", *options) for name in names}
        client = stack.enter_context(distributed.Client(scheduler_file=f"{folder}/address", set_as_default=False))
        client.wait_for_workers(count, timeout=120)
        yield SimpleNamespace(address=client.scheduler.address, client=client, scheduler=scheduler, workers=workers)
