"""Puts hosts in groups: those that the settings name, or else by their behaviour."""

from collections.abc import Mapping

import polars as pl

from oddwire.records.networks import Networks
from oddwire.records.policy import Group

SERVERS, WORKSTATIONS, DEVICES = "servers", "workstations", "devices"
PEERS_OF_BROWSING = 6  # outside addresses in a busy hour; an appliance has only its vendor
NETWORKS_OF_BROWSING = 20  # in all hours; a light user gets there too


def roles(hours: pl.DataFrame, habits: pl.DataFrame) -> pl.DataFrame:
    """Give each `host` its `role`, by what it does in most hours, so that one odd hour cannot change it."""
    serves = (pl.col("clients") > pl.col("outside_peers") / 2).mean() > 0.5
    reached = (
        habits.filter(pl.col("host").is_in(hours["host"].unique().implode()), kind="networks")
        .group_by("host")
        .agg(networks=pl.n_unique("value"))
    )
    roams = pl.col("networks").first() >= NETWORKS_OF_BROWSING
    browses = (pl.col("outside_peers").quantile(0.97) >= PEERS_OF_BROWSING) | roams
    role = pl.when(serves).then(pl.lit(SERVERS)).when(browses).then(pl.lit(WORKSTATIONS)).otherwise(pl.lit(DEVICES))
    return hours.join(reached, on="host", how="left").group_by("host").agg(role=role)


def grouped(hosts: pl.DataFrame, named: Mapping[str, Group]) -> pl.DataFrame:
    """Give each `host` the first named `group` that holds it, or else its `role`."""
    matches = (pl.when(Networks.parse(group.networks).hold("host")).then(pl.lit(name)) for name, group in named.items())
    return hosts.select("host", group=pl.coalesce(*matches, "role"))
