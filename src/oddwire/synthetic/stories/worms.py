"""A worm, and a cluster whose members all call one another."""

from oddwire.synthetic.pacing import paced
from oddwire.synthetic.traffic import Traffic

ADDRESSES = [f"10.8.6.{number}" for number in range(1, 41)]
VICTIMS = ADDRESSES[4::5]
CLUSTER = [f"10.8.7.{number}" for number in range(10, 46, 3)]


def worm(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    """Each host finds two more that are open."""
    reached = {VICTIMS[0]: 6000.0}
    for number, host in enumerate(VICTIMS):
        targets = [*(address for address in ADDRESSES if address not in VICTIMS), *VICTIMS[2 * number + 1 :][:2]]
        traffic.random.shuffle(targets)
        times = paced(traffic, reached[host] + 5 * slower, len(targets), 0.5 * slower, jitter)
        for time, target in zip(times, targets, strict=True):
            if target in VICTIMS:
                reached[target] = time
                traffic.connect(time, host, target, 445, traffic.random.randbytes(3000))
            else:
                traffic.knock(time, host, target, 445, None)


def cluster_start(traffic: Traffic) -> None:
    for turn, host in enumerate(CLUSTER):
        for peer in CLUSTER[:turn] + CLUSTER[turn + 1 :]:
            traffic.connect(3000 + 10 * turn, host, peer, 7000)


ATTACKS = (worm,)
LOOK_ALIKES = (cluster_start,)
