"""Decides which changes are worth telling. The store has every one; people want few."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from oddwire.records.incidents import WINDOW, Incident
from oddwire.records.sensor import News, Update
from oddwire.records.tables import EPOCH
from oddwire.site.drafts import Revision


@dataclass(frozen=True)
class Bulletin:
    untold: Mapping[str, Incident] = field(default_factory=dict)
    """Those that have merely grown since they were last told."""

    def after(self, revisions: Iterable[Revision], tell_all: bool) -> tuple["Bulletin", list[Update]]:
        """It changes nothing, since the news may yet fail to be stored."""
        untold, updates = dict(self.untold), []
        for before, after in revisions:
            if before and after and _gist(before) == _gist(after):
                untold |= {after.id: after} if _figures(before) != _figures(after) else {}
            elif incident := after or before:
                untold.pop(incident.id, None)
                updates.append(
                    Update(News.UPDATED if before and after else News.NEW if after else News.WITHDRAWN, incident)
                )
        if tell_all:
            return Bulletin(), [*updates, *(Update(News.UPDATED, incident) for incident in untold.values())]
        return Bulletin(untold), updates


def _gist(incident: Incident) -> tuple[object, ...]:
    """Growth is news when it reaches another power of ten, or another hour."""
    kinds = {finding.kind for finding in incident.findings}
    return (
        incident.severity,
        incident.kind,
        kinds,
        len(str(incident.flow_count)),
        (incident.last_seen - EPOCH) // WINDOW,
    )


def _figures(incident: Incident) -> tuple[object, ...]:
    return incident.summary, incident.flow_count, incident.first_seen, incident.last_seen
