"""Plants a few probes in real benign traffic, one of which meets a decoy. No baseline is learnt."""

import random
from pathlib import Path

import polars as pl
from harness import alerted, benign, print_table
from scratch import new_site, table

import oddwire
from oddwire.site.folder import Site

DECOY, PROBES = "10.99.0.250", (1, 5, 15, 50)
SETTINGS = f'\nhistory_days = 0\n[decoys]\naddresses = ["{DECOY}"]\nports = [23, 1433, 2222, 3306, 5900]'


def probes(flows: pl.DataFrame, source: str, count: int, rng: random.Random) -> pl.DataFrame:
    """Unanswered, and spread over the whole recording."""
    first, last = flows["start"].min(), flows["start"].max()
    times = [first + rng.random() * (last - first) for _ in range(count)]
    targets = [DECOY, *(f"10.99.0.{host}" for host in rng.sample(range(1, 250), count - 1))]
    rows = pl.DataFrame({"start": times, "end": times, "dst_ip": targets})
    rows = rows.with_columns(src_ip=pl.lit(source), src_port=50000, dst_port=445, proto=6, state=pl.lit("S0"))
    rows = rows.with_columns(src_packets=1, dst_packets=0)
    return rows.cast({name: flows.schema[name] for name in rows.columns})


def main(data: Path, seeds: range) -> None:
    found, false_alerts, recordings = {(count, on): 0 for count in PROBES for on in (False, True)}, 0, benign(data)
    attackers = {f"10.98.{seed}.{count}": count for seed in seeds for count in PROBES}
    for name, flows in recordings.items():
        with Site(site := new_site()).settings_file.open("a") as settings:
            settings.write(SETTINGS)
        rng = random.Random(name)
        added = pl.concat(probes(flows, source, count, rng) for source, count in attackers.items())
        planted = table(flows, added.with_columns(flow_id=flows["flow_id"].max() + 1 + pl.int_range(pl.len())))
        with_decoys = oddwire.scan(planted, site=site)
        for on, scan in enumerate((oddwire.scan(planted), with_decoys)):
            for source in alerted(scan) & attackers.keys():
                found[attackers[source], bool(on)] += 1
        false_alerts += len(alerted(with_decoys, ["decoy"]) - attackers.keys())
    trials = len(recordings) * len(seeds)
    rows = ([count, *(f"{found[count, on]} of {trials}" for on in (False, True))] for count in PROBES)
    print_table(["Addresses probed", "Without decoys", "With"], rows)
    print(f"\nOther hosts that a decoy accused, in {sum(map(len, recordings.values())):,} real flows: {false_alerts}")
