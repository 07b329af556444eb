"""Each test runs `sensing.py` in a network namespace that has only its loopback."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from oddwire import OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.live.interface import Interface


@pytest.mark.parametrize("tool", ["tcpdump", "dumpcap"])
def test_a_real_tool_captures_explains_its_failures_and_ends_with_us(recorded, tmp_path, tool):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / tool).symlink_to(shutil.which(tool) or tool)
    recorded(f"PATH={tmp_path}/bin {sys.executable} {Path(__file__).with_name('sensing.py')} > seen", [tool])
    seen = json.loads((tmp_path / "seen").read_text())
    assert seen["refused"] == [[81, "REJ", False]]
    assert seen["finished"] == [[81, "REJ", True]]
    assert seen["dropped"] > 0
    assert f"{tool} cannot capture on nowhere0: " in seen["bad interface"]
    assert "with the filter 'port (': " in seen["bad filter"]
    assert "syntax error" in seen["bad filter"]
    assert seen["outlived us"] is False


def test_no_tool(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(OddwireError, match="needs tcpdump or dumpcap"):
        Interface("lo", None, Reading())


def test_no_permission(monkeypatch, save):
    tool = save('#!/bin/sh\necho "tcpdump: lo: You don\'t have permission to capture" >&2; exit 1', "bin/tcpdump")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent))
    with pytest.raises(OddwireError, match=r"tcpdump may not capture on lo.*setcap"):
        next(Interface("lo", None, Reading()).deliveries({}, None))
