"""What the benchmarks of quiet attacks share. Develop on seeds from 100 up: the figures use those from 0."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import polars as pl
from scratch import new_site, table

import oddwire
from oddwire.site.folder import Site
from oddwire.synthetic.network import Network

LEARNT_DAYS = 14


def benign(data: Path) -> dict[str, pl.DataFrame]:
    """The flows of each real scenario that holds no attack."""
    return {folder.name: oddwire.flows(folder) for folder in sorted((data / "scenarios").glob("benign-*"))}


def learnt_site(flows: Path, detect: Sequence[str] = (), seed: int = 0) -> Path:
    """At the default budget, with these opt-in detectors in its settings."""
    site = new_site(seed)
    with Site(site).settings_file.open("a") as settings:
        settings.write(f"\nhistory_days = 0\ndetect = {[*detect]}")
    oddwire.learn(flows, site=site)
    return site


def alerted(scan: oddwire.Scan, kinds: Collection[str] = ()) -> set[str]:
    """The addresses behind the alerts, or only behind findings of these kinds."""
    findings = (one for alert in scan.alerts for one in alert.findings if one.severity.is_alert)
    chosen = [one for one in findings if not kinds or one.kind in kinds]
    return {address for one in chosen for address in (one.anchor, *one.activity["source"])}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def budget(names: Sequence[str], seeds: range, hosts: int, days: int) -> None:
    """False alerts a day in the simulated office, through `learn` and `scan`, at a budget of one."""

    def rates(seed: int) -> list[str]:
        office = Network(hosts, seed)
        past, later = (
            table(office.flows(span)) for span in (range(LEARNT_DAYS), range(LEARNT_DAYS, LEARNT_DAYS + days))
        )
        sites = (learnt_site(past, detect, seed) for detect in ([], *([name] for name in names)))
        return [f"{len(oddwire.scan(later, site=site).alerts) / days:.2f}" for site in sites]

    print_table(["Seed", "Defaults", *(f"With `{name}`" for name in names)], ([seed, *rates(seed)] for seed in seeds))
