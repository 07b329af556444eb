from pathlib import Path

import polars as pl
from publicsuffixlist import PSLFILE, PublicSuffixList

from oddwire.records.domains import has_public_suffix, registered_domains


def test_every_rule_agrees_with_the_library():
    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line and not line.startswith("//")]
    names = [f"{prefix}{rule.encode('idna').decode()}" for rule in rules for prefix in ("", "a.", "c.b.a.")]
    reference = PublicSuffixList()
    assert registered_domains(pl.Series(names)).to_list() == [reference.privatesuffix(name) or name for name in names]


def test_odd_names():
    names = {"WWW.Example.co.uk.": "example.co.uk", "wpad": "wpad", "192.0.2.1": "192.0.2.1", "": "", None: None}
    assert registered_domains(pl.Series([*names])).to_list() == [*names.values()]
    assert registered_domains(pl.Series([], dtype=pl.String)).is_empty()


def test_private_endings():
    names = pl.DataFrame({"name": ["a.co.za", "a.xn--p1ai", "a.lan", "wpad"]})
    assert names.select(has_public_suffix(pl.col("name"))).to_series().to_list() == [True, True, False, False]
