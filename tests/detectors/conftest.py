import pytest

import oddwire
from oddwire.synthetic.traffic import Traffic


@pytest.fixture
def traffic():
    return Traffic(seed=3)


@pytest.fixture
def scan(traffic, save):
    return lambda **options: oddwire.scan(save(traffic.pcap()), **options)
