"""What a site adds to a scan: its settings, baseline and verdicts before, and its stores and allow-list after."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from oddwire.baseline.following import as_shown
from oddwire.baseline.observing import observed_days
from oddwire.baseline.promise import promise
from oddwire.baseline.summaries import REDUCTIONS
from oddwire.detectors.contract import Reduction, Scene
from oddwire.errors import OddwireError
from oddwire.readers.inputs import PathLike
from oddwire.records.incidents import Finding, Scan
from oddwire.records.policy import require_budget
from oddwire.site.campaigns import threaded_at
from oddwire.site.folder import Site
from oddwire.site.history.feeding import Feed
from oddwire.site.knowledge import Knowledge
from oddwire.site.store import Store


class SiteScan:
    def __init__(self, folder: PathLike, budget: float | None, detect: Iterable[str] = ()) -> None:
        if budget is not None:
            require_budget(budget)
        self.site = Site(folder, create=True)
        self.settings = self.site.settings()
        with self.site.writing() as database:
            knowledge = Knowledge(database, self.settings)
            self._verdicts, self._judge = knowledge.verdicts.standing(), knowledge.judge(budget, detect)
        if budget is not None and not self._judge:
            raise OddwireError(f"a budget needs a baseline; give {folder} one with oddwire learn")
        self.reductions: tuple[Reduction, ...] = REDUCTIONS if self._judge else ()
        self.learnt_days = self._judge.learnt_days if self._judge else None
        self.feed = Feed(self.site)

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterable[Finding]:
        return self._judge.review(findings, scene) if self._judge else findings

    def keep(self, scan: Scan) -> Scan:
        with self.site.writing() as database:
            Store(database).add_home_networks(scan.inspection.home_networks)
            Store(database).add(scan)
            changes = Knowledge(database, self.settings).count(self._judge.hours) if self._judge else ()
        self.feed.finish()
        shown, allowed = as_shown(scan, self.settings.allow, self._verdicts)
        kept = promise(self._judge.calibration, observed_days(self._judge.hours), shown) if self._judge else None
        scan = replace(scan, incidents=shown, allowed=allowed, promise=kept, changes=changes)
        with self.site.reading() as database:
            return threaded_at(database, scan, self.settings.allow, self._verdicts)
