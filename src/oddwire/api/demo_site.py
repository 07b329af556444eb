"""A site with something to see: an office's learnt week, two days that stray from it, and the demo's attacks."""

from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from oddwire.api.learning import learn
from oddwire.api.scanning import scan
from oddwire.readers.inputs import PathLike
from oddwire.site.folder import Site
from oddwire.synthetic import changes, intrusion
from oddwire.synthetic.demo import demo_capture
from oddwire.synthetic.network import MONDAY, Network

HOSTS = 30
TODAY = 308  # the day of the demo's capture
HOME = ("10.0.0.0/8", "fd00::/8")


def fill_demo_site(site: PathLike) -> None:
    office = Network(HOSTS)
    with Site(site, create=True).writing() as database:  # the secret shapes the baseline, and so the alerts
        database.execute("UPDATE secret SET seed = zeroblob(16)")
    with TemporaryDirectory() as folder:
        capture, week, since = (Path(folder, name) for name in ("demo.pcap", "week.parquet", "since.parquet"))
        capture.write_bytes(demo_capture(intrusion.whole))
        office.flows(range(TODAY - 8, TODAY - 1)).write_parquet(week)
        pl.concat([office.flows([TODAY - 1, TODAY]), *_strays(office)], how="diagonal").with_columns(
            flow_id=pl.int_range(pl.len())
        ).write_parquet(since)
        scan(capture, site=site, home_net=HOME)
        learn(week, site=site, home_net=HOME)
        scan(since, site=site, home_net=HOME)


def _strays(office: Network) -> list[pl.DataFrame]:
    desks = office.workstations
    return [
        changes.upload(office.servers[0], _at(3), "203.0.113.80", 4e9),
        changes.logins(desks[0], _at(14), desks[1:10], 3389),
        changes.serving(desks[4], _at(11), desks[8:20], 4443),
    ]


def _at(hour: int) -> datetime:
    return MONDAY + timedelta(days=TODAY, hours=hour)
