import os
import subprocess
import sys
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
