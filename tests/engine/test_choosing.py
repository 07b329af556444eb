"""The switch for opt-in detectors."""

import pytest

import oddwire
from oddwire.detectors import DETECTORS
from oddwire.engine.choosing import OPT_IN, chosen
from oddwire.site.folder import Site
from oddwire.synthetic.network import Network


def test_each_name_adds_one_detector_however_it_is_spelt():
    assert chosen([]) == DETECTORS
    for name in OPT_IN:
        assert len({*chosen([name, name.upper().replace("_", "-")])} - {*DETECTORS}) == 1


def test_an_unknown_name_is_refused_from_an_option_or_a_setting(tmp_path):
    Network(5).flows([0]).write_parquet(flows := tmp_path / "flows.parquet")
    with pytest.raises(oddwire.OddwireError, match="no opt-in detector is called 'luck'"):
        oddwire.scan(flows, detect="luck")
    (site := Site(tmp_path / "site", create=True)).settings_file.write_text('detect = ["luck"]')
    for command in (oddwire.scan, oddwire.learn, lambda *args, **options: next(oddwire.watch(*args, **options))):
        with pytest.raises(oddwire.OddwireError, match="'luck'"):
            command(flows, site=site.folder)
