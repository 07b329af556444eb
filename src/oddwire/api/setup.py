"""What the commands that look for incidents are told, by their options or else by a site's settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oddwire.api.reading import ReadOptions, home_of
from oddwire.detectors import peer_warnings
from oddwire.detectors.contract import Detector, reductions_of
from oddwire.detectors.decoys import decoy
from oddwire.engine.choosing import chosen
from oddwire.readers.contract import Matcher
from oddwire.readers.inputs import Paths
from oddwire.records.decoys import Decoys
from oddwire.records.networks import Networks

if TYPE_CHECKING:
    from oddwire.site.folder import Site


@dataclass(frozen=True)
class Setup:
    home_net: str | Iterable[str]
    rules: Paths = ()
    indicators: Paths = ()
    rule_variables: Mapping[str, str] = field(default_factory=dict)
    options: ReadOptions = field(default_factory=ReadOptions)
    detect: str | Iterable[str] = ()
    decoys: Decoys = field(default_factory=Decoys)
    grapevine: peer_warnings.Grapevine | None = None

    def at(self, site: "Site") -> "Setup":
        """A relative path in the settings starts at the site."""
        from oddwire.site.peers import Grapevine

        settings = site.settings()
        rules, indicators = (
            [site.folder / Path(name).expanduser() for name in names] for names in (settings.rules, settings.indicators)
        )
        return Setup(
            self.home_net or settings.home_networks,
            self.rules or rules,
            self.indicators or indicators,
            {**settings.rule_variables, **self.rule_variables},
            {"timezone": settings.timezone, **self.options},
            self.detect or settings.detect,
            settings.decoys,
            Grapevine(site, settings.peers) if settings.peers else None,
        )

    @cached_property
    def home(self) -> Networks | None:
        return home_of(self.home_net)

    @property
    def names(self) -> Iterable[str]:
        """Of the opt-in detectors."""
        return [self.detect] if isinstance(self.detect, str) else self.detect

    @cached_property
    def detectors(self) -> tuple[Detector, ...]:
        warnings = [peer_warnings.detector_for(self.grapevine)] if self.grapevine else []
        return *chosen(self.names), decoy.detector_for(self.decoys), *warnings

    @property
    def tables(self) -> set[str]:
        return {reduction.table for reduction in reductions_of(self.detectors)}

    def matcher(self) -> Matcher | None:
        if not (self.rules or self.indicators):
            return None
        from oddwire.matching.matcher import RuleMatcher

        return RuleMatcher(self.rules, self.indicators, self.rule_variables, self.home)
