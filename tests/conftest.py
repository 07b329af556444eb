import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real samples, which belong to their makers and are kept outside the project."""
    folder = Path(os.environ.get("ODDWIRE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real samples; set ODDWIRE_DATA to their folder")
    return folder


@pytest.fixture
def save(tmp_path):
    """Write bytes or text to a scratch file, and return its path."""

    def write(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a process of its own."""

    def run(*arguments, stdin=b"", **options):
        command = [sys.executable, "-m", "oddwire", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, timeout=300, **options)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        return result

    return run


@pytest.fixture(scope="module")
def browser():
    """Playwright holds its thread's event loop, so it is not kept for other modules' tests."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Serve a site's console and open it in the browser, as a `browsing.Visit` that ends with the test."""
    from browsing import visiting

    with ExitStack() as visits:
        yield lambda site, **options: visits.enter_context(visiting(browser, site, **options))


RECORDING = """
ip link set lo up mtu 1500 gso_max_size 1500
timeout 60 tcpdump -i lo -U --immediate-mode -s 4096 -B 65536 -Z root -w recorded.pcap 2>tcpdump.log & capture=$!
for _ in $(seq 200); do grep -q listening tcpdump.log && break; sleep 0.05; done
timeout 50 bash -ec "$0"
sleep 0.2; kill $capture; wait
"""


@pytest.fixture
def recorded(tmp_path):
    """Run a shell script in `tmp_path`, in a network namespace that has only its loopback, and return the capture."""

    def record(script, needs=()):
        if missing := [tool for tool in ("tcpdump", "ip", "unshare", *needs) if not shutil.which(tool)]:
            pytest.skip(f"{missing[0]} is not installed")
        # With process ids of its own, whatever the script leaves running ends with it.
        private = ["unshare", "--net", "--pid", "--fork", "--kill-child"]
        if subprocess.run([*private, "true"], capture_output=True).returncode:
            pytest.skip("no right to make a network namespace")
        subprocess.run([*private, "bash", "-ec", RECORDING, script], cwd=tmp_path, timeout=90, check=True)
        return tmp_path / "recorded.pcap"

    return record
