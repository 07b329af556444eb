"""Other sites that warn this one, and how much their word counts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from oddwire.errors import OddwireError
from oddwire.records.incidents import Finding
from oddwire.records.policy import Verdict

KIND = "peer_warning"
PUBLIC_KEY = re.compile(r"ed25519:[0-9a-f]{64}")
ENOUGH = 1.0  # for an alert
HEAVIEST = 0.75  # a liar can earn any record by copying true indicators, so none is enough alone
CRYING_WOLF = 0.2  # too little with any one other witness
LOCAL_EVIDENCE = 0.5  # with it, a peer needs a newcomer's weight
COST_OF_ERROR = 3  # agreements


@dataclass(frozen=True)
class Peer:
    name: str
    key: str
    issued: datetime | None
    """When it made the bundle that was last imported."""
    indicators: tuple[str, ...] = field(hash=False)
    """Those that have not expired."""
    agreed: int
    disagreed: int

    @property
    def weight(self) -> float:
        """Laplace's rule of succession, with errors counted more than once."""
        return min(HEAVIEST, (self.agreed + 1) / (self.agreed + COST_OF_ERROR * self.disagreed + 2))


def require_keys(peers: Mapping[str, str]) -> None:
    for name, key in peers.items():
        if not PUBLIC_KEY.fullmatch(key):
            raise OddwireError(f"the peer {name} needs its public key, as oddwire share key prints it")
    if len({*peers.values()}) < len(peers):
        raise OddwireError("two peers have the same key, so one site would count twice")


def is_borne_out(warning: Finding, findings: Iterable[Finding]) -> bool:
    """Whether an attack verdict on these findings is about it. One that merely lies beside a real attack is not."""
    is_alone = all(finding.kind == KIND for finding in findings)
    return is_alone or warning.severity.is_alert or warning.evidence["local_evidence"]


def judged_warnings(verdicts: Iterable[Verdict]) -> dict[tuple[str, str], bool]:
    """Say for each key and indicator whether the latest verdict bore it out."""
    judged: dict[tuple[str, str], bool] = {}
    for verdict in verdicts:
        for finding in (finding for finding in verdict.findings if finding.kind == KIND):
            if not verdict.attack or is_borne_out(finding, verdict.findings):
                judged |= dict.fromkeys(finding.evidence["listed"].items(), verdict.attack)
    return judged
