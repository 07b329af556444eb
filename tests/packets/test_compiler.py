import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oddwire
from oddwire.packets.compiler import kernel
from oddwire.packets.memory import be32, copy_bytes

# Compiles only the smallest kernel.
PROGRAM = """
import logging; logging.basicConfig(level="INFO")
from oddwire.packets.table import drain, new_table
from oddwire import FlowSettings
print(drain(new_table(FlowSettings(16), 2, 0, False)))
"""


def run(cache, **variables):
    environment = os.environ | {"ODDWIRE_CACHE_DIR": str(cache)} | variables
    result = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert result.stdout == "True\n", result.stderr
    return result.stderr


def test_the_cache_follows_every_kernel_source_and_mends_itself(tmp_path):
    package = Path(shutil.copytree(Path(oddwire.__file__).parent, tmp_path / "oddwire"))
    cache, copy = tmp_path / "cache", {"PYTHONPATH": str(tmp_path)}
    assert "Compiling" in run(cache, **copy)
    for index in cache.rglob("*.nbi"):
        index.write_bytes(b"damaged")
    assert "Compiling" in run(cache, **copy)
    assert run(cache, **copy) == ""
    with (package / "packets" / "payloads.py").open("a") as callee:
        callee.write("# changed\n")
    assert "Compiling" in run(cache, **copy)


def test_without_a_cache_it_still_runs(save):
    assert "ODDWIRE_CACHE_DIR" in run(save("a file where a folder should be"))


@pytest.mark.parametrize("at", [-1, 5, 8, 2**62])
def test_loads_and_copies_check_their_bounds(at):
    data = np.zeros(8, np.uint8)
    with pytest.raises(IndexError):
        _load(data, at)
    with pytest.raises(IndexError):
        _copy(data, at)


@kernel
def _load(data, at):
    return be32(data, at)


@kernel
def _copy(data, at):
    copy_bytes(data, at, data, 0, 4)
