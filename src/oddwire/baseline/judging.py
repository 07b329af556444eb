"""Weighs a scan's findings against the baseline and the verdicts, and adds the anomalies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from oddwire.baseline import anomalies
from oddwire.baseline.baseline import Baseline
from oddwire.baseline.courses import COURSES, without_courses
from oddwire.baseline.courses.course import Course
from oddwire.baseline.likeness import Precedents, is_routine, score_of
from oddwire.baseline.observing import UNIT, Observations, acting_hours, conversations, observe
from oddwire.detectors.contract import Scene
from oddwire.records.incidents import Finding
from oddwire.records.policy import Policy
from oddwire.records.severity import Severity

NEAR, LOOSEST_NEAR = 2, 0.05  # anomalies within so many times the budget are context, and worth a verdict
FAINTEST = 0.25  # a rise of a tenth; less is no alert under any budget
NEAR_WITHOUT_SUPPORT = 5  # as a score, where the ranks say too little

P_VALUE, RATE, SCORE = pl.col("p_value"), pl.col("rate"), pl.col("score")
IS_STRANGE = (SCORE >= FAINTEST) & (
    pl.when("supported")
    .then(pl.max_horizontal(RATE, (NEAR * RATE).clip(upper_bound=LOOSEST_NEAR)) >= P_VALUE)
    .otherwise(pl.col("outranks_all") & (SCORE >= NEAR_WITHOUT_SUPPORT))
)


class Judge:
    def __init__(self, baseline: Baseline, policy: Policy) -> None:
        self._baseline, self._policy = baseline, policy
        self.calibration = baseline.calibration(policy)
        self.learnt_days = baseline.reference["window"].dt.date().n_unique()
        self.hours = baseline.reference.clear()
        """Those of the last scene, judged."""

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterator[Finding]:
        findings = without_courses(findings)
        talk = conversations(scene, findings, self._baseline.hosts["host"].to_list())
        new = self._look_at(observe(scene, talk, daily=False))
        weighed = self._weighed(findings)
        yield from weighed
        precedents = Precedents(self._policy.verdicts)
        named = acting_hours([one for one in weighed if one.severity.is_alert and not precedents.say_benign(one)])
        strange = self.hours.filter(IS_STRANGE).join(named, on=UNIT, how="anti")
        yield from anomalies.explain(strange, talk, new, self.hours)
        for name in self._policy.courses:
            yield from self._follow(COURSES[name], talk, named)

    def suspects(self, seen: Observations, talk: pl.DataFrame, left_out: Sequence[Finding]) -> Iterator[Finding]:
        """Explain the learnt hours that would have alerted and have no verdict. They are context, not alerts."""
        new, precedents = self._look_at(seen), Precedents(self._policy.verdicts)
        strange = self.hours.filter(IS_STRANGE, (P_VALUE <= RATE) | pl.col("outlying"))
        strange = strange.join(acting_hours(left_out), on=UNIT, how="anti")
        for finding in anomalies.explain(strange, talk, new, self.hours):
            if not precedents.verdict_on(finding):
                yield replace(finding, severity=Severity.LOW)

    def group_sizes(self) -> dict[str, int]:
        return dict(self._baseline.hosts["group"].value_counts().sort("group").rows())

    def would_find(self, attack: Finding) -> bool:
        """Say whether the like of a confirmed anomaly would show. Other findings follow their verdict in any case."""
        return not anomalies.is_own(attack) or len(self._judged(anomalies.hour_behind(attack)).filter(IS_STRANGE)) > 0

    def _follow(self, course: Course, talk: pl.DataFrame, named: pl.DataFrame) -> Iterator[Finding]:
        hours = self.hours.select(*UNIT, "group", *course.measures)
        hours = self.calibration.judge(course.scored(hours, self._baseline.reference, self._policy.timezone))
        supported = pl.col("supported")
        strange = hours.filter(pl.when(supported).then(IS_STRANGE).otherwise(course.is_far))
        strange = strange.with_columns(alerts=~supported | (P_VALUE <= RATE), p_value=pl.when(supported).then(P_VALUE))
        return course.explain(strange.join(named, on=UNIT, how="anti"), hours, talk)

    def _look_at(self, seen: Observations) -> pl.DataFrame:
        """Judge the `hours`, and return the new habits."""
        new = self._baseline.new_habits(seen)
        self.hours = self._judged(self._baseline.featured(seen, new, self._policy))
        return new

    def _judged(self, hours: pl.DataFrame) -> pl.DataFrame:
        scores = self._baseline.scorer(self._policy).score(hours)
        return self.calibration.judge(hours.with_columns(**{name: part.T for name, part in scores._asdict().items()}))

    def _weighed(self, findings: Sequence[Finding]) -> list[Finding]:
        groups = dict(pl.concat([self._baseline.hosts, self.hours.select("host", "group").unique()]).rows())
        rows = [
            (
                groups.get(one.source) or groups.get(one.target) or groups.get(one.anchor),
                score_of(one, self._baseline.usual),
            )
            for one in findings
        ]
        judged = self.calibration.judge(pl.DataFrame(rows, {"group": pl.String, "score": pl.Float32}, orient="row"))
        return [*map(self._weigh, findings, judged.iter_rows(named=True))]

    def _weigh(self, finding: Finding, judged: dict[str, Any]) -> Finding:
        if finding.severity.is_alert and is_routine(finding, self._baseline.recurring):
            cure = "allow it" if finding.unmistakable else "label one benign and the rest follow"
            recurs = f"its like was left out of many learnt days; if it is routine, {cure}"
            finding = replace(finding, usual="; ".join(filter(None, (finding.usual, recurs))))
        if finding.p_value is not None or finding.kind == "anomaly" or not judged["supported"]:
            return finding
        finding = replace(finding, p_value=judged["p_value"], extrapolated=judged["extrapolated"])
        if finding.unmistakable:
            return finding
        if is_routine(finding, self._baseline.usual):
            return replace(finding, severity=Severity.INFO, usual="the like of it happens on many days")
        if judged["score"] and judged["p_value"] <= judged["rate"]:
            return finding if finding.severity.is_alert else replace(finding, severity=Severity.MEDIUM)
        return replace(finding, severity=Severity.LOW) if finding.severity.is_alert else finding
