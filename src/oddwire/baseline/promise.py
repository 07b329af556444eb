"""Sets the alerts that were raised beside those that the budget allows."""

from collections.abc import Container, Iterable

from oddwire.baseline.calibration import Calibration
from oddwire.conformal.budgets import likely_counts
from oddwire.records.cards import Card, Sketch
from oddwire.records.incidents import Finding, Incident
from oddwire.records.learning import Promise


def promise(
    calibration: Calibration, days: float, incidents: Iterable[Incident | Card], confirmed: Container[str] = ()
) -> Promise:
    alerts = [incident for incident in incidents if incident.severity.is_alert]
    apart = sum(incident.id in confirmed or any(map(_stands_apart, incident.findings)) for incident in alerts)
    allowed = sum(threshold.ranks_allowed for threshold in calibration.thresholds)
    finest = calibration.finest_budgets()
    return Promise(
        false_alarms_per_day=calibration.budget,
        support={name: threshold.support for threshold in calibration.thresholds for name in threshold.groups},
        learnt_days=calibration.days,
        finest_resolved=finest[0],
        finest_extrapolated=finest[1],
        scanned_days=days,
        alerts=len(alerts) - apart,
        apart=apart,
        likely_alerts=likely_counts(allowed, calibration.days, days) if allowed else (0, 0),
    )


def _stands_apart(finding: Finding | Sketch) -> bool:
    return finding.severity.is_alert and (finding.unmistakable or finding.p_value is None)
