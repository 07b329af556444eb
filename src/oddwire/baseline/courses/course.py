"""What the detectors of a host's course share: which days vouch, how hours are scored, and the finding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddwire.baseline import anomalies
from oddwire.baseline.courses.tracks import Departure, Track, runs
from oddwire.baseline.observing import UNIT, conversations, observe
from oddwire.baseline.summaries import CONVERSATIONS
from oddwire.detectors.contract import Detector, Scene
from oddwire.detectors.episodes import each_episode, finding
from oddwire.records.incidents import WINDOW, Finding, Picture
from oddwire.records.severity import Severity
from oddwire.records.wording import kind_in_words

FEWEST_DAYS, MOST_DAYS = 4, 28  # other days on which the host was active
MOST_PEER_HOURS = 6_000

DAY, SCORE, HOUR = pl.col("window").dt.date(), pl.col("score"), pl.col("window")


@dataclass(frozen=True)
class Course:
    kind: str
    measures: tuple[str, ...]
    departure: Callable[[Track, Track, Track], Departure]
    """Takes a host's track, its past, and a sample of all hosts' past. No day vouches for itself."""
    scale: float
    """Turns a distance into a score like the anomaly scorer's."""
    far: float
    """The distance that alerts where no budget decides."""
    tell: Callable[[dict[str, Any], pl.DataFrame], tuple[str, str, Picture]]
    """Gives the summary, what is usual and the picture, from the strangest hour and all the host's hours."""
    could_be: str

    @property
    def detector(self) -> Detector:
        """With no baseline, the input's own days vouch for each other."""
        return Detector(f"{kind_in_words(self.kind)}s", (CONVERSATIONS,), self._find, days_needed=FEWEST_DAYS)

    def scored(self, hours: pl.DataFrame, past: pl.DataFrame, timezone: str) -> pl.DataFrame:
        """Give the hours of hosts with enough of a past a `Departure` and a `score`, which is 0 unless it grew."""
        past = past.select(*UNIT, *self.measures).filter(DAY.rank("dense", descending=True).over("host") <= MOST_DAYS)
        hours, past = hours.sort(UNIT), past.sort(UNIT)
        seen, known = (Track.of(rows, self.measures, timezone) for rows in (hours, past))
        pasts = {known.hosts[rows.start]: known.at(rows) for rows in runs(known.hosts)}
        everyone = known.thinned(MOST_PEER_HOURS)
        found, days = np.zeros((len(Departure._fields), len(hours))), np.zeros(len(hours), int)
        for rows in runs(seen.hosts):
            track = seen.at(rows)
            if (own := pasts.get(track.hosts[0])) and len(vouching := np.unique(own.days)) >= FEWEST_DAYS:
                found[:, rows] = self.departure(track, own, everyone)
                days[rows] = len(vouching) - np.isin(track.days, vouching)
        hours = hours.with_columns(days=days, **dict(zip(Departure._fields, found, strict=True)))
        distance = pl.col("distance")
        goes_on = (HOUR.diff() == WINDOW) & (distance.diff() <= 0) & (pl.col("host") == pl.col("host").shift())
        score = pl.when(goes_on).then(0).otherwise(self.scale * distance).cast(pl.Float32)
        return hours.with_columns(score=score).filter(pl.col("days") >= FEWEST_DAYS)

    @property
    def is_far(self) -> pl.Expr:
        return self.scale * self.far <= SCORE

    def explain(self, strange: pl.DataFrame, hours: pl.DataFrame, talk: pl.DataFrame) -> Iterator[Finding]:
        """`strange` are those of the scored `hours` to report, with their `p_value` and whether each `alerts`."""
        if strange.is_empty():
            return
        timelines, talks = (
            rows.join(strange, on="host", how="semi").partition_by("host", as_dict=True) for rows in (hours, talk)
        )
        strange = strange.with_columns(since=HOUR - pl.duration(hours=pl.col("earlier").cast(pl.Int64)))
        for episode in sorted(each_episode(strange, "host"), key=lambda rows: -rows.select(SCORE.max()).item()):
            peak = episode.row(episode["score"].arg_max(), named=True)
            host, lead = peak["host"], self.measures[int(peak["lead"])]
            first, last = episode.select(pl.min("since"), HOUR.max()).row(0)
            summary, usual, picture = self.tell(peak | {"lead": lead}, timelines[host,])
            yield finding(
                anomalies.behind(lead, talks[host,].filter(HOUR.is_between(first, last)), []),
                kind=self.kind,
                severity=Severity.MEDIUM if peak["alerts"] else Severity.LOW,
                family=anomalies.FAMILY,  # so that a host's strange hours make one incident, whoever finds them
                anchor=host,
                summary=summary,
                usual=usual,
                could_be=self.could_be,
                strength=peak["distance"] / self.far,
                p_value=peak["p_value"],
                extrapolated=peak["extrapolated"],
                evidence={
                    "hour": peak["window"],
                    "distance": round(peak["distance"], 2),
                    "days_compared": peak["days"],
                    "unusual": sorted({self.measures[int(number)] for number in episode["lead"]}),
                },
                picture=picture,
            )

    def _find(self, scene: Scene) -> Iterator[Finding]:
        if scene[CONVERSATIONS].select(DAY.n_unique()).item() > FEWEST_DAYS:
            hours = observe(scene, talk := conversations(scene, ()), daily=False).hours
            hours = self.scored(hours, hours, "UTC")
            strange = hours.filter(self.is_far).with_columns(alerts=True, p_value=None, extrapolated=False)
            yield from self.explain(strange, hours, talk)
