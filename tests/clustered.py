"""A real Dask scheduler and its worker processes, on loopback only."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import distributed

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def cluster_of(count, environment=None):
    """Give its `address`, a `client`, and `workers`, which are processes by their names."""
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        scheduler = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
        )
        address, workers = stack.enter_context(scheduler).scheduler_address, {}
        for name in (f"worker-{number}" for number in range(count)):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address, f"--name={name}", *LOOPBACK]
            command += ["--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
            process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
            workers[name] = stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(count, timeout=120)
        yield SimpleNamespace(address=address, client=client, workers=workers)
