"""Infers the home networks: the private ranges, and the public addresses that the traffic centres on."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import polars as pl

from oddwire.records.networks import (
    NO_SINGLE_HOST,
    NUMBER,
    PRIVATE,
    Network,
    Networks,
    as_network,
    as_numbers,
    number_range,
)
from oddwire.records.tables import own_strings

SAMPLE_SIZE = 4096
FEWEST_PAIRS = 3  # between two hosts, neither is the centre
SMALLEST_SHARE = 0.25
NEARLY_AS_MANY = 0.9
MANY_HOSTS = 16
# A host, a /24 or a /16 in IPv4, and a /64 or a /48 in IPv6.
IPV4_HOST_BITS, IPV6_HOST_BITS = (0, 8, 16), (64, 80)
IPV4 = Networks.parse(["0.0.0.0/0"])

ENDS = (pl.col("src_ip"), pl.col("dst_ip"))


class Candidate(NamedTuple):
    network: Network
    pairs: int
    hosts: int


class PairSample:
    """The host pairs with the smallest hashes: a fair sample, whatever the order of the flows."""

    def __init__(self) -> None:
        self.sample = pl.DataFrame(schema={"src_ip": pl.String, "dst_ip": pl.String, "hash": pl.UInt64})
        self._inferred: tuple[Networks, Networks] | None = None

    def add(self, rows: pl.DataFrame) -> bool:
        """Say whether the sample changed."""
        pairs = rows.select(*ENDS, hash=ENDS[0].hash() ^ ENDS[1].hash(1)).drop_nulls()
        if len(self.sample) == SAMPLE_SIZE:
            pairs = pairs.filter(pl.col("hash") < self.sample["hash"].max())
        if changed := len(pairs := pairs.filter(~pl.col("hash").is_in(self.sample["hash"].implode()))) > 0:
            self.sample = own_strings(pl.concat([self.sample, pairs]).unique().bottom_k(SAMPLE_SIZE, by="hash"))
            self._inferred = None
        return changed

    def infer(self) -> tuple[Networks, Networks]:
        """Return the home networks, and those of them that the traffic shows."""
        self._inferred = self._inferred or _inferred(self.sample)
        return self._inferred


def _inferred(sample: pl.DataFrame) -> tuple[Networks, Networks]:
    pairs = pl.DataFrame([as_numbers(sample[end]) for end in ("src_ip", "dst_ip")])
    numbers = pl.concat(pairs.iter_columns()).unique().sort().to_list()
    private = [net for net in PRIVATE.members if _has_any(net, numbers)]
    public = pairs.filter(~_touches(PRIVATE), ~_touches(NO_SINGLE_HOST))
    public = public.select(src_ip=pl.min_horizontal(ENDS), dst_ip=pl.max_horizontal(ENDS)).unique()
    is_ipv4 = IPV4.contain(ENDS[0])
    centres = [*_centres(public.filter(is_ipv4), IPV4_HOST_BITS), *_centres(public.filter(~is_ipv4), IPV6_HOST_BITS)]
    return Networks((*PRIVATE.members, *centres)), Networks((*private, *centres))


def _has_any(network: Network, ordered: list[int]) -> bool:
    first, last = number_range(network)
    return bisect_left(ordered, first) < bisect_right(ordered, last)


def _touches(networks: Networks) -> pl.Expr:
    return pl.any_horizontal(networks.contain(end) for end in ENDS)


def _centres(pairs: pl.DataFrame, sizes: tuple[int, ...]) -> list[Network]:
    """Take the narrowest network that has an end of the most pairs, then look again among the other pairs."""
    centres, fewest = [], max(FEWEST_PAIRS, SMALLEST_SHARE * len(pairs))
    while len(pairs) >= fewest:
        candidates = [_busiest(pairs, host_bits) for host_bits in sizes]
        most = max(candidate.pairs for candidate in candidates)
        if most < fewest:
            break
        narrowest, *wider = (candidate for candidate in candidates if candidate.pairs >= NEARLY_AS_MANY * most)
        # If one host's peers all lie in another network, it is the visitor there.
        visited = (net for net in wider if net.hosts >= MANY_HOSTS and not net.network.overlaps(narrowest.network))
        centres.append(next(visited, narrowest).network)
        pairs = pairs.filter(~_touches(Networks((centres[-1],))))
    return centres


def _busiest(pairs: pl.DataFrame, host_bits: int) -> Candidate:
    ends = (
        pairs.with_row_index().unpivot(index="index").group_by(prefix=pl.col("value") // pl.lit(2**host_bits, NUMBER))
    )
    counts = ends.agg(pairs=pl.n_unique("index"), hosts=pl.n_unique("value"))
    prefix, *sizes = counts.top_k(1, by=["pairs", "hosts", "prefix"]).row(0)
    return Candidate(as_network(prefix << host_bits, host_bits), *sizes)
