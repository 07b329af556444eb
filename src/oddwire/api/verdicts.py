"""An analyst's verdicts on a site's incidents."""

import getpass

from oddwire.baseline.following import as_shown
from oddwire.baseline.proposing import Proposal, proposed
from oddwire.conformal.choosing import require_count
from oddwire.errors import OddwireError
from oddwire.readers.inputs import PathLike
from oddwire.records.policy import Verdict
from oddwire.site.folder import Site
from oddwire.site.knowledge import Knowledge
from oddwire.site.store import Store
from oddwire.site.verdicts import Verdicts

__all__ = ["label", "proposals", "unlabel", "verdicts"]

IS_ATTACK = {"benign": False, "normal": False, "attack": True, "malicious": True}


def proposals(site: PathLike, count: int = 10) -> tuple[Proposal, ...]:
    """Return the incidents that are most worth a verdict, each with the reason."""
    require_count(count)
    with (opened := Site(site)).writing() as database:
        knowledge = Knowledge(database, opened.settings())
        policy, judge, incidents = knowledge.policy(), knowledge.judge(), Store(database).incidents()
    rate = judge.calibration.thresholds[-1].rate if judge else None
    return proposed(as_shown(incidents, policy.allow, policy.verdicts)[0], policy, rate, count)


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
