"""An analyst's verdicts on a site's incidents."""

import getpass
from collections.abc import Iterable

from oddwire.baseline.following import as_shown
from oddwire.baseline.proposing import Proposal, proposed
from oddwire.conformal.choosing import require_count
from oddwire.errors import OddwireError
from oddwire.incidents.grouping import urgency
from oddwire.readers.inputs import PathLike
from oddwire.records.cards import Card
from oddwire.records.policy import Verdict
from oddwire.site.folder import Site
from oddwire.site.knowledge import Knowledge, consulting
from oddwire.site.queue import Queue
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

__all__ = ["label", "proposals", "unlabel", "verdicts"]

IS_ATTACK = {"benign": False, "normal": False, "attack": True, "malicious": True}


def proposals(site: PathLike, count: int = 10) -> tuple[Proposal, ...]:
    """Return the incidents that are most worth a verdict, each with the reason."""
    require_count(count)
    with consulting(Site(site)) as knowledge:
        policy, store = knowledge.policy(), Store(knowledge.database)
        (queue := Queue()).refresh(knowledge.database, policy.allow, policy.verdicts)
        chosen = worth_a_verdict(knowledge, queue.shown.values(), count)
        shown, _ = as_shown([store.find(card.id) for card, _ in chosen], policy.allow, policy.verdicts)
    in_full = {incident.id: incident for incident in shown}
    return tuple(Proposal(in_full[card.id], reason) for card, reason in chosen)


def worth_a_verdict(knowledge: Knowledge, shown: Iterable[Card], count: int) -> list[tuple[Card, str]]:
    rate = judge.calibration.thresholds[-1].rate if (judge := knowledge.judge()) else None
    return proposed(sorted(shown, key=urgency), knowledge.policy(), rate, count)


def label(site: PathLike, incident: str, verdict: str, *, who: str | None = None) -> Verdict:
    """Record that an incident is "benign" or an "attack". From then on, its like follows."""
    if (attack := IS_ATTACK.get(verdict.strip().lower())) is None:
        raise OddwireError(f"a verdict is benign or attack, not {verdict!r}")
    with (opened := Site(site)).writing() as database:
        knowledge = Knowledge(database, opened.settings())
        with knowledge.guarded():
            knowledge.verdicts.add(Store(database).find(incident), attack, who or _user())
        return knowledge.verdicts.standing()[-1]


def unlabel(site: PathLike, incident: str) -> Verdict:
    """Undo an incident's latest verdict, and return it. An earlier one then stands again."""
    with Site(site).writing() as database:
        return Verdicts(database).undo(Store(database).find(incident))


def verdicts(site: PathLike) -> tuple[Verdict, ...]:
    """Return those that stand, the oldest first."""
    with Site(site).reading() as database:
        return Verdicts(database).standing()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise OddwireError("cannot tell who you are; say so with --who") from None
