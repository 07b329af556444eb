"""Keeps each exporter's templates, within caps."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from oddwire.readers.netflow.exporters import Exporter, Facts
from oddwire.readers.netflow.messages import IPFIX, TEMPLATE_SETS
from oddwire.readers.netflow.templates import Field, Layout, layout_of

MOST_EXPORTERS = 16_384
MOST_TEMPLATES = 65_536


class Domain(NamedTuple):
    """Templates belong to a session. Data whose session never gives one may borrow it from another of the host's."""

    host: Hashable
    session: Hashable
    version: int
    number: int  # the source id, observation domain or engine


class Store:
    """When it is full, the exporter that has been silent longest is forgotten.

    A host that has half of it forgets its own, so that its flood costs no other host a template.
    """

    def __init__(self, evicted: Counter[str]) -> None:
        self._evicted = evicted
        self._exporters: OrderedDict[Domain, Exporter] = OrderedDict()
        self._lenders: OrderedDict[tuple[Domain, int], Domain] = OrderedDict()
        self._of_host: defaultdict[Hashable, OrderedDict[Domain, None]] = defaultdict(OrderedDict)
        self._templates_of: Counter[Hashable] = Counter()
        self._templates = 0

    def exporter(self, domain: Domain) -> Exporter:
        if exporter := self._exporters.get(domain):
            self._exporters.move_to_end(domain)
            self._of_host[domain.host].move_to_end(domain)
            return exporter
        exporter = self._exporters[domain] = Exporter()
        self._of_host[domain.host][domain] = None
        self._make_room(domain.host)
        return exporter

    def define(self, domain: Domain, template_id: int, layout: Layout | None) -> None:
        """With no layout, withdraw the template. The id of a template set withdraws all of its kind."""
        exporter = self.exporter(domain)
        self._count(domain.host, -exporter.template_count)
        for set_id, templates in zip(TEMPLATE_SETS[IPFIX], exporter.templates, strict=True):
            if template_id == set_id:
                templates.clear()
            templates.pop(template_id, None)
        if layout:
            exporter.templates[layout.is_options][template_id] = layout
            self._lenders[key := (domain._replace(session=None), template_id)] = domain
            self._lenders.move_to_end(key)
            if len(self._lenders) > MOST_TEMPLATES:
                self._lenders.popitem(last=False)
        self._count(domain.host, exporter.template_count)
        self._make_room(domain.host)

    def lender(self, domain: Domain, template_id: int) -> Exporter | None:
        """The host's session that last defined this template."""
        lender = self._lenders.get((domain._replace(session=None), template_id))
        return self._exporters.get(lender) if lender else None

    def saved(self) -> list[Any]:
        """As plain values. An exporter without templates says all in each message."""
        return [
            (
                domain,
                exporter.facts.boot,
                [*exporter.facts.rates.items()],
                [(number, one.fields, one.is_options) for kind in exporter.templates for number, one in kind.items()],
            )
            for domain, exporter in self._exporters.items()
            if exporter.template_count
        ]

    def restore(self, saved: list[Any]) -> None:
        for key, boot, rates, templates in saved:
            self.exporter(domain := Domain(*key)).facts = Facts(boot, {tuple(scope): rate for scope, rate in rates})
            for number, fields, is_options in templates:
                self.define(domain, number, layout_of(tuple(Field(*field) for field in fields), is_options))

    def _count(self, host: Hashable, templates: int) -> None:
        self._templates += templates
        self._templates_of[host] += templates

    def _make_room(self, host: Hashable) -> None:
        own = self._of_host[host]
        while 2 * len(own) > MOST_EXPORTERS or 2 * self._templates_of[host] > MOST_TEMPLATES:
            self._forget(next(iter(own)))
        while len(self._exporters) > MOST_EXPORTERS or self._templates > MOST_TEMPLATES:
            self._forget(next(iter(self._exporters)))

    def _forget(self, domain: Domain) -> None:
        templates = self._exporters.pop(domain).template_count
        self._count(domain.host, -templates)
        self._evicted["templates"] += templates
        del self._of_host[domain.host][domain]
        if not self._of_host[domain.host]:
            del self._of_host[domain.host], self._templates_of[domain.host]
