"""Hits agree with Suricata's."""

import re
import shutil
from pathlib import Path

import pytest
from ruled import every_keyword, hits, suricatas_hits

from oddwire.matching.keywords import KEYWORDS
from oddwire.synthetic.traffic import pcap

KEYWORD_RULES, EVERYDAY_RULES = (Path(__file__).with_name(f"{name}.rules") for name in ("keywords", "everyday"))
# Suricata tries a rule with a negated address on every packet, and an anchored one on both segment and stream.
COUNTED_OTHERWISE = (2, 42)

needs_suricata = pytest.mark.skipif(not shutil.which("suricata"), reason="needs Suricata")


def test_the_rules_use_every_keyword():
    assert set(KEYWORDS) - set(re.findall(r"[(;]\s*\\?\s*([\w.]+)", KEYWORD_RULES.read_text())) == set()


def test_each_rule_matches_or_stays_quiet_as_meant(save):
    sids = set(map(int, re.findall(r"sid:(\d+)", KEYWORD_RULES.read_text())))
    assert {key[0] for key in hits(save(every_keyword()), KEYWORD_RULES)} == {sid for sid in sids if sid < 9000}


@needs_suricata
def test_on_made_up_traffic(save, tmp_path):
    capture = save(every_keyword())
    ours, theirs = hits(capture, KEYWORD_RULES), suricatas_hits(capture, KEYWORD_RULES, tmp_path)
    print(f"{len(ours)} hits")
    assert ours.keys() == theirs.keys()
    assert {key[0] for key in ours if ours[key] != theirs[key]} <= set(COUNTED_OTHERWISE)


@needs_suricata
def test_on_real_traffic(data, tmp_path):
    """docs/rules.md explains the few differences."""
    capture = tmp_path / "all.pcap"
    samples = [path.read_bytes() for path in sorted((data / "traffic").glob("*.pcap"))]
    ethernet = [sample[24:] for sample in samples if (sample[:4], sample[20:24]) == (pcap([])[:4], pcap([])[20:])]
    capture.write_bytes(pcap([]) + b"".join(ethernet))
    ours, theirs = hits(capture, EVERYDAY_RULES).keys(), suricatas_hits(capture, EVERYDAY_RULES, tmp_path).keys()
    print(f"{len(ours & theirs)} hits in common, {len(ours - theirs)} only ours, {len(theirs - ours)} only Suricata's")
    assert len(ours & theirs) > 0.99 * len(ours | theirs) > 5000
