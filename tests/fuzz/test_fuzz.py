"""A few cases of each target, so that the fuzzer keeps working. docs/development.md says how to run it for long."""

import pytest
from fuzz import captures
from fuzz.running import TARGETS, run_case

CASES = {"captures": 1, "exports": 4, "logs": 8, "rules": 8, "stored": 12}


@pytest.mark.parametrize("target", TARGETS)
def test_each_case_gives_a_result_or_a_refusal(tmp_path_factory, monkeypatch, target):
    monkeypatch.setattr(captures, "EXCHANGES", 200)
    records = [run_case(target, number, tmp_path_factory.mktemp(target)) for number in range(31, 31 + CASES[target])]
    assert any(records)
