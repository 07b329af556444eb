"""Which findings are alike, and what the site's verdicts and its routine say of a new one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from oddwire.records.incidents import Finding
from oddwire.records.policy import Verdict
from oddwire.records.severity import Severity

# What is harmless to call from one host is harmless from another. Not so for what may come to a host.
OUTBOUND_KINDS = ("beacon", "remote_control", "exfiltration", "dns_tunnel")
LEAD = "most_unusual"  # in an anomaly's evidence
STILL_ALIKE = 2  # times the strength that is known to be harmless
DAYS_OF_A_ROUTINE = 3
# On the anomaly scorer's scale. What would alert with no baseline outranks any anomaly.
ALERT_SCORE, NEAR_MISS_SCORE = 1000, 5


def likenesses(finding: Finding) -> list[str]:
    """Findings are alike if they share one of these."""
    if finding.kind == "anomaly":
        return [f"anomaly {finding.evidence.get(LEAD)} {finding.anchor}"]
    place = finding.domains[0] if len(finding.domains) == 1 else finding.target
    sources = [finding.source, *(["any"] if place and finding.kind in OUTBOUND_KINDS else [])]
    return [f"{finding.kind} {source} {place} {finding.port}" for source in sources]


def _suspicions(finding: Finding) -> list[str]:
    """An attack casts a wider shadow: whatever else its source does, and whoever does the same to its target."""
    shadows = [f"from {finding.source}"] if finding.source and finding.kind != "anomaly" else []
    if finding.target and finding.kind == "anomaly":
        shadows.append(f"anomaly {finding.evidence.get(LEAD)} to {finding.target} {finding.port}")
    return [*likenesses(finding), *shadows]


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
        self._suspect = {shadow for finding in self.attacks for shadow in _suspicions(finding)}
        self._harmless = routines(self.benign, 1)
        self._cleared = defaultdict(list)
        for finding in self.benign:
            self._cleared[finding.kind, finding.anchor].append(finding)

    def say_attack(self, finding: Finding) -> bool:
        return not self._suspect.isdisjoint(_suspicions(finding)) and not self._was_cleared(finding)

    def say_benign(self, finding: Finding) -> bool:
        """What is unmistakable follows no other incident's verdict."""
        follows = not finding.unmistakable and is_routine(finding, self._harmless) and not self.say_attack(finding)
        return follows or self._was_cleared(finding)

    def _was_cleared(self, finding: Finding) -> bool:
        return any(
            cleared.first_seen <= finding.first_seen
            and finding.last_seen <= cleared.last_seen
            and finding.flow_count <= cleared.flow_count
            and finding.severity.rank <= max(cleared.severity.rank, Severity.MEDIUM.rank)
            for cleared in self._cleared.get((finding.kind, finding.anchor), ())
        )
