"""Recall and false alarms on labelled URLs and names: python benchmarks/names_and_urls.py DATA [PART...]"""

import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote_plus

import polars as pl

from oddwire.detectors.contract import Scene
from oddwire.detectors.names import dns_tunnel, generated_domains
from oddwire.records.domains import registered_domain
from oddwire.records.injections import injections
from oddwire.records.networks import PRIVATE
from oddwire.records.tables import DNS

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
HOSTS = 100
MADE_OF_WORDS = {"gozi", "matsnu", "nymaim", "suppobox"}


def print_flagged(title, rows):
    rows = rows.with_columns(flagged=pl.col("uri").is_in(injections(rows["uri"])["uri"].implode()))
    for group, flagged, total in rows.group_by("group").agg(pl.sum("flagged"), pl.len()).sort("group").iter_rows():
        print(f"{title}, {group}: {flagged:,} of {total:,} flagged ({flagged / total:.2%})")


def web(data):
    values = pl.read_csv(data / "web/httpparams_test.csv.gz")
    values = values.with_columns(uri=pl.Series([f"/page?value={quote_plus(text or '')}" for text in values["payload"]]))
    for group in ("label", "attack_type"):
        print_flagged(f"HttpParams by {group}", values.with_columns(group=group))
    requests = pl.read_csv(data / "web/csic2010_database.csv.gz", infer_schema=False).filter(Method="GET")
    uri = pl.col("URL").str.strip_suffix(" HTTP/1.1").str.replace("^http://[^/]*", "")
    print_flagged("CSIC 2010 GET", requests.select(uri=uri, group=pl.first()))


def share_reported(detector, hosts):
    """Each host makes its look-ups, given as a name and a response code, five seconds apart, in a scan of its own."""
    reduction, found = detector.needs[0], 0
    for look_ups in hosts:
        rows = pl.DataFrame(look_ups, schema=["query", "rcode"], orient="row").with_columns(
            time=pl.lit(START) + pl.int_range(pl.len()) * timedelta(seconds=5),
            **{name: pl.lit(value) for name, value in (("src_ip", "10.0.0.2"), ("dst_ip", "10.0.0.1"), ("qtype", "A"))},
        )
        summary = reduction.summarise(pl.concat([DNS.to_frame(), rows], how="diagonal_relaxed"))
        found += any(True for _ in detector.score(Scene(PRIVATE, {reduction: summary})))
    return f"{found / len(hosts):.1%}"


def hosts_that_ask(names, count, failing=1.0, besides=()):
    """Each also makes 100 look-ups of the names `besides`, of which 3% fail."""
    rng = random.Random(0)

    def answered(sample, share):
        return [(name, "NXDOMAIN" if rng.random() < share else "NOERROR") for name in sample]

    return [
        answered(rng.sample(names, count), failing) + answered(rng.sample(besides, min(100, len(besides))), 0.03)
        for _ in range(HOSTS)
    ]


def generated(data):
    path, detector = data / "domains/dga_25_families_sample.csv.gz", generated_domains.DETECTOR
    rows = pl.read_csv(path, has_header=False, new_columns=["class", "family", "name"])
    families = dict(rows.group_by("family").agg("name").sort("family").iter_rows())
    real = families.pop("alexa")
    for family, names in families.items():
        cases = {
            "20 look-ups": (20, 0.9, real),
            **({"120 look-ups": (120, 0.9, ())} if family in MADE_OF_WORDS else {}),
        }
        for title, case in cases.items():
            kind = "words" if family in MADE_OF_WORDS else "letters"
            print(f"{family} ({kind}), {title}:", share_reported(detector, hosts_that_ask(names, *case)), flush=True)
    print("real names, 500 look-ups, 3% failing:", share_reported(detector, hosts_that_ask(real, 500, 0.03)))
    print("real names, 20 look-ups, all failing:", share_reported(detector, hosts_that_ask(real, 20)))


def tunnels(data):
    """The tunnel's names share a domain and the plain ones do not, so both are put under the same new one."""
    for kind in ("iodine", "plain"):
        names = pl.read_csv(data / f"dns-tunnel/{kind}.names.csv.gz", encoding="utf8-lossy")
        name = pl.col("qname").str.strip_suffix(".")
        prefix = (
            name.str.strip_suffix(registered_domain(name)) if kind == "iodine" else name.str.extract(r"^[^.]*\.", 0)
        )
        names = names.select(prefix + "moved.example").to_series().drop_nulls().to_list()
        for count in (20, 500):
            print(f"{kind}, {count} look-ups:", share_reported(dns_tunnel.DETECTOR, hosts_that_ask(names, count)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (web, generated, tunnels)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1], "labelled"))
