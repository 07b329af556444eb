"""A fitted baseline, and what it makes of new hours."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from oddwire.baseline.calibration import Calibration
from oddwire.baseline.groups import grouped, roles
from oddwire.baseline.measures import VOLUMES
from oddwire.baseline.observing import HABIT, UNIT, Observations
from oddwire.baseline.scoring import Scorer, with_novelties
from oddwire.baseline.summaries import NAMINGS
from oddwire.records.policy import Policy


@dataclass(frozen=True)
class Baseline:
    reference: pl.DataFrame
    """The hours that the scorer is fitted on."""
    known: pl.DataFrame
    """Each host's habits."""
    hosts: pl.DataFrame
    """Each `host` and its `group`."""
    ranks: pl.DataFrame
    """The `group` and `score` of every hour with no attack, and whether a verdict `cleared` it. Sorted by score."""
    usual: Mapping[str, float]
    """The strength of the findings that are routine, by their likeness."""
    recurring: Mapping[str, float]
    """Likewise, of the alerts that would be routine if someone called them benign."""
    days: float

    def scorer(self, policy: Policy) -> Scorer:
        return Scorer(self.reference, self.days, policy)

    def calibration(self, policy: Policy) -> Calibration:
        return Calibration(self.ranks, self.days, policy.budget, policy.groups)

    def new_habits(self, seen: Observations) -> pl.DataFrame:
        """A habit is new only in the first hour that shows it."""
        # Had the learnt logs no names or fingerprints, all of them would be new.
        unseen = {*NAMINGS.values()} - {*self.known["kind"].unique()}
        new = seen.habits.filter(~pl.col("kind").is_in(unseen)).join(self.known, on=HABIT, how="anti")
        new = new.group_by(HABIT).agg(window=pl.min("first"))
        anywhere = self.known.select("kind", "value", known=True).join(new, on=["kind", "value"], how="semi").unique()
        new = new.join(anywhere, on=["kind", "value"], how="left")
        return new.select(*UNIT, "kind", "value", to_site=pl.col("known").is_null())

    def featured(self, seen: Observations, new: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """Give each hour its novelties and its group."""
        newcomers = grouped(roles(seen.hours.join(self.hosts, on="host", how="anti"), seen.habits), policy.groups)
        hours = seen.hours.join(pl.concat([self.hosts, newcomers]), on="host", maintain_order="left")
        if not any(self.reference[name].sum() for name in VOLUMES):  # the learnt logs counted no bytes
            hours = hours.with_columns(**dict.fromkeys(VOLUMES, 0.0))
        return with_novelties(hours, new)
