"""Which findings are alike, and what the site's verdicts and its routine say of a new one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from itertools import chain

import polars as pl

from oddwire.records.cards import Sketch, extent_fields
from oddwire.records.incidents import ACTIVITY_KEYS, Finding
from oddwire.records.policy import Verdict
from oddwire.records.severity import Severity

# A place that one host may call is harmless to call from another. Not so for uploads, nor for what comes to a host.
OUTBOUND_KINDS = ("beacon", "dns_tunnel")
LEAD = "most_unusual"  # in an anomaly's evidence
STILL_ALIKE = 2  # times the strength that is known to be harmless
DAYS_OF_A_ROUTINE = 3
SUSPECT_FOR = timedelta(days=7)  # hosts get cleaned, and addresses change hands
# The evidence that says what happened, and how much of it, where a finding's extent and strength do not.
TRAITS = ("new", "unusual", "got_in", "classes", "requests", "signatures", "indicators")
AMOUNTS = ("bytes_sent", "alarms")
# On the anomaly scorer's scale. What would alert with no baseline outranks any anomaly.
ALERT_SCORE, NEAR_MISS_SCORE = 1000, 5


def likenesses(finding: Finding) -> list[str]:
    """Findings are alike if they share one of these."""
    place = finding.domains[0] if len(finding.domains) == 1 else finding.target
    if finding.kind == "anomaly":
        return [f"anomaly {finding.evidence.get(LEAD)} {finding.anchor} {place} {finding.port}"]
    sources = [finding.source, *(["any"] if place and finding.kind in OUTBOUND_KINDS else [])]
    return [f"{finding.kind} {source} {place} {finding.port}" for source in sources]


def sketch_of(finding: Finding) -> Sketch:
    """Sites keep sketches in their index. A change to what they hold needs a database step that empties it."""
    return Sketch(
        **extent_fields(finding),
        kind=finding.kind,
        severity=finding.severity,
        summary=finding.summary,
        strength=finding.strength,
        unmistakable=bool(finding.unmistakable),
        p_value=finding.p_value,
        precedent=finding.precedent,
        lead=finding.evidence.get(LEAD),
        likenesses=tuple(likenesses(finding)),
        shadows=tuple(_shadows(finding)),
        sizes=tuple(size or 0 for size in _sizes(finding)),
        traits=tuple(_traits(finding)),
    )


def routines(findings: Iterable[Finding], fewest_days: int = DAYS_OF_A_ROUTINE) -> dict[str, float]:
    """Give the highest strength of each likeness that showed on so many days."""
    strengths: defaultdict[str, float] = defaultdict(float)
    days: defaultdict[str, set[date]] = defaultdict(set)
    for finding in findings:
        for likeness in likenesses(finding):
            strengths[likeness] = max(strengths[likeness], finding.strength)
            days[likeness] |= set(finding.activity["window"].dt.date().unique())
    return {likeness: strength for likeness, strength in strengths.items() if len(days[likeness]) >= fewest_days}


def is_routine(finding: Finding, usual: Mapping[str, float]) -> bool:
    return any(finding.strength <= STILL_ALIKE * usual.get(likeness, -1) for likeness in likenesses(finding))


def score_of(finding: Finding, usual: Mapping[str, float]) -> float:
    if is_routine(finding, usual):
        return 0
    if finding.severity.is_alert:
        return ALERT_SCORE * max(finding.strength, 1)
    return NEAR_MISS_SCORE * finding.strength if finding.strength < 1 else 0  # other context is never an alert


class Precedents:
    """What the verdicts that stand say of a finding."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self.attacks, self.benign = (
            [finding for verdict in verdicts if verdict.attack == attack for finding in verdict.findings]
            for attack in (True, False)
        )
        self._cases: defaultdict[str, list[tuple[Verdict, Sketch, pl.DataFrame]]] = defaultdict(list)
        for verdict in reversed(verdicts):
            for finding in verdict.findings:
                known = sketch_of(finding)
                for key in (*known.likenesses, *(known.shadows if verdict.attack else ())):
                    self._cases[key].append((verdict, known, finding.activity))

    def verdict_on(self, finding: Finding) -> Verdict | None:
        return self.verdict_for(sketch_of(finding), lambda: finding.activity) if self._cases else None

    def verdict_for(self, finding: Sketch, activity: Callable[[], pl.DataFrame]) -> Verdict | None:
        """Its own comes first, then an attack's like, then a benign one's, and last an attack's shadow."""
        alike = (case for key in finding.likenesses for case in self._cases.get(key, ()))
        near = (case for key in finding.shadows for case in self._cases.get(key, ()))
        cases = [case for case in alike if case[0].attack or _is_no_worse(finding, case[1])]
        verdicts = chain(
            (verdict for verdict, known, rows in cases if _is_during(finding, known) and _is_part(activity(), rows)),
            (verdict for verdict, *_ in cases if verdict.attack),
            (verdict for verdict, *_ in cases if not finding.unmistakable),
            (verdict for verdict, known, _ in near if _gap(finding, known) <= SUSPECT_FOR),
        )
        return next(verdicts, None)

    def say_benign(self, finding: Finding) -> bool:
        return (verdict := self.verdict_on(finding)) is not None and not verdict.attack


def _shadows(finding: Finding) -> list[str]:
    """An attack casts suspicion on whatever else its source does, and on whoever does the same to its target."""
    if finding.kind == "peer_warning":  # or one true warning would turn a liar's others into alerts
        return []
    if finding.kind != "anomaly":
        return [f"from {finding.source}"] if finding.source and not finding.forgeable else []
    ends = [f"on {finding.anchor}", *([f"to {finding.target} {finding.port}"] if finding.target else [])]
    return [f"{finding.evidence.get(LEAD)} {end}" for end in ends]


def _gap(one: Sketch, other: Sketch) -> timedelta:
    return max(one.first_seen - other.last_seen, other.first_seen - one.last_seen)


def _is_during(finding: Sketch, known: Sketch) -> bool:
    return known.first_seen <= finding.first_seen <= finding.last_seen <= known.last_seen


def _is_part(activity: pl.DataFrame, known: pl.DataFrame) -> bool:
    return activity.join(known, on=ACTIVITY_KEYS, how="anti", nulls_equal=True).is_empty()


def _is_no_worse(finding: Sketch, known: Sketch) -> bool:
    return (
        finding.severity.rank <= max(known.severity.rank, Severity.MEDIUM.rank)
        and all(new <= STILL_ALIKE * old for new, old in zip(finding.sizes, known.sizes, strict=True))
        and set(finding.traits).issubset(known.traits)
    )


def _sizes(finding: Finding) -> list[float]:
    evidence = finding.evidence
    targets = len(finding.domains) or finding.target_count  # a name moves between addresses
    lead = evidence.get("observed", {}).get(evidence.get(LEAD), 0)
    return [finding.strength, finding.source_count, targets, lead, *(evidence.get(name, 0) for name in AMOUNTS)]


def _traits(finding: Finding) -> set[str]:
    """A rule's hit is known by its id, and an indicator's by its entry."""
    lists = [items for name in TRAITS if isinstance(items := finding.evidence.get(name), list | tuple | dict)]
    listed = (item for items in lists for item in items)
    return {str(item.get("signature_id") or item["indicator"] if isinstance(item, dict) else item) for item in listed}
