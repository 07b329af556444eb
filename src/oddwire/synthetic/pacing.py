"""When a story's steps happen."""

from itertools import accumulate

from oddwire.synthetic.traffic import Traffic


def paced(traffic: Traffic, start: float, count: int, gap: float, jitter: float = 0.0) -> list[float]:
    """Give so many times, with each gap varied by up to the share `jitter`."""
    gaps = (gap * traffic.random.uniform(1 - jitter, 1 + jitter) for _ in range(count - 1))
    return list(accumulate(gaps, initial=start))
