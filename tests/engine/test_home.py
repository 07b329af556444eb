import pytest
from wire import capture

import oddwire
from oddwire.synthetic import frames

PEERS = [f"{20 + number}.1.2.3" for number in range(12)]


@pytest.mark.parametrize(
    ("pairs", "home"),
    [
        ([("192.168.1.5", peer) for peer in PEERS], ("192.168.0.0/16",)),
        ([(peer, "198.51.100.4") for peer in PEERS], ("198.51.100.4/32",)),
        ([(f"198.51.100.{n}", peer) for n, peer in enumerate(PEERS)], ("198.51.100.0/24",)),
        ([(f"198.51.{n}.1", peer) for n, peer in enumerate(PEERS)], ("198.51.0.0/16",)),
        ([(f"2001:db8:0:7::{n + 1}", f"2a0{n}::1") for n in range(9)], ("2001:db8:0:7::/64",)),
        ([(f"10.0.0.{n}", "9.9.9.9") for n in range(9)], ("10.0.0.0/8",)),
        ([("203.0.113.9", f"198.51.100.{n}") for n in range(20)], ("198.51.100.0/24",)),
        ([("198.51.100.4", "203.0.113.1")], ()),
    ],
)
def test_inference(save, pairs, home):
    path = save(capture(*(frames.udp(src, 50000, dst, 9) for src, dst in pairs)))
    assert oddwire.inspect(path).home_networks == home


def test_override(save):
    path = save(capture(frames.udp("10.0.0.1", 50000, "9.9.9.9", 9)))
    assert oddwire.inspect(path, home_net=["9.9.9.1/24, fd00::/8"]).home_networks == ("9.9.9.0/24", "fd00::/8")
    with pytest.raises(oddwire.OddwireError, match="office"):
        oddwire.inspect(path, home_net="office")
