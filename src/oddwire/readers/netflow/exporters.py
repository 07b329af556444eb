"""What an exporter has said about itself: its templates, when it started, and how it samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from oddwire.readers.netflow.sequences import Sequence
from oddwire.readers.netflow.templates import Layout

Columns: TypeAlias = Mapping[str, NDArray[Any]]

MOST_SAMPLERS = 256
CLOCK_SLACK = 1500  # milliseconds; a NetFlow v9 header gives whole seconds
WHOLE_EXPORTER = ("exporter", 0)
OPTION_NAMES = frozenset(["boot", "sampling_interval", "sampler_interval", "packets_taken", "sample_size"])


def stated_rates(columns: Columns, count: int) -> NDArray[np.float64]:
    """One packet in how many was counted (RFC 5477), or 0 where the records do not say."""
    rates = np.zeros(count)
    for name in ("sampling_interval", "sampler_interval"):
        if name in columns:
            rates = np.where(columns[name] > 0, columns[name], rates)
    for part, rest, added in (("packets_taken", "packets_passed_over", 1), ("sample_size", "population", 0)):
        if part in columns and rest in columns:
            rates = np.where(columns[part] > 0, columns[rest] / np.maximum(columns[part], 1) + added, rates)
    return rates


@dataclass(eq=False)
class Facts:
    boot: int | None = None
    """Unix milliseconds."""
    rates: dict[tuple[str, int], float] = field(default_factory=dict)

    def rate(self, template_id: int, sampler: int | None) -> float:
        if sampler is not None and ("sampler", sampler) in self.rates:
            return self.rates["sampler", sampler]
        only_one = next(iter(self.rates.values())) if sampler is None and len(self.rates) == 1 else 1
        return self.rates.get(("template", template_id)) or self.rates.get(WHOLE_EXPORTER) or only_one


class Exporter:
    """A fact that is new also holds for records that wait to be decoded. One that changes holds from then on."""

    def __init__(self) -> None:
        self.facts = Facts()
        self.templates: tuple[dict[int, Layout], dict[int, Layout]] = ({}, {})  # of flows, and of options
        self.sequence = Sequence()
        self.correction = 0  # seconds to add to its times

    @property
    def template_count(self) -> int:
        return sum(map(len, self.templates))

    def layout(self, template_id: int) -> Layout | None:
        return self.templates[0].get(template_id) or self.templates[1].get(template_id)

    def inherit(self, facts: Facts) -> None:
        """Fill in what this session has not said from another's."""
        self.facts.boot = facts.boot if self.facts.boot is None else self.facts.boot
        self.facts.rates = self.facts.rates or dict(facts.rates)

    def booted(self, boot: int) -> None:
        """Ignore small differences, which would shuffle the two directions of a connection."""
        if self.facts.boot is None:
            self.facts.boot = boot
        elif abs(boot - self.facts.boot) > CLOCK_SLACK:
            self.facts = Facts(boot, dict(self.facts.rates))

    def samples(self, scope: tuple[str, int], rate: float) -> None:
        if self.facts.rates.get(scope, rate) != rate:
            self.facts = Facts(self.facts.boot, dict(self.facts.rates))
        if scope in self.facts.rates or len(self.facts.rates) < MOST_SAMPLERS:
            self.facts.rates[scope] = rate

    def learn(self, options: Columns, count: int) -> None:
        if "boot" in options and 0 < (boot := int(options["boot"][-1])) < 1 << 48:
            self.booted(boot)
        kind = next((name for name in ("sampler", "template") if name in options), None)
        for row, rate in enumerate(stated_rates(options, count).tolist()):
            if rate >= 1:
                self.samples((kind, int(options[kind][row])) if kind else WHOLE_EXPORTER, rate)
