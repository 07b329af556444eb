from datetime import date

import pytest
from findings import found

from oddwire import OddwireError
from oddwire.incidents.allowing import allowed_apart, are_allowed
from oddwire.incidents.grouping import group
from oddwire.incidents.scopes import scopes_of
from oddwire.records.allowances import Allowance

BEACON = found(targets=["192.0.2.1", "192.0.2.2"], domains=("Api.Example.org",))


@pytest.mark.parametrize(
    ("scopes", "hidden"),
    [
        ([{"host": "10.0.0.5"}], True),
        ([{"network": "192.0.2.0/24", "kind": "beacon", "port": 443}], True),
        ([{"target": "192.0.2.1"}], False),
        ([{"target": "192.0.2.1"}, {"target": "192.0.2.2"}], True),
        ([{"target": "10.0.0.5"}], False),
        ([{"host": "10.0.0.5", "port": 80}], False),
        ([{"host": "10.0.0.5", "kind": "flood"}], False),
        ([{"domain": "example.org"}], True),
        ([{"domain": "ample.org"}], False),
        ([{"host": "10.0.0.5", "expires": date(2026, 1, 31)}], False),
    ],
)
def test_all_of_a_findings_traffic_must_be_in_scope(scopes, hidden):
    assert are_allowed([BEACON], [Allowance(**scope, reason="ours") for scope in scopes]) == [hidden]


def test_an_incident_keeps_its_id_and_its_other_findings():
    (incident,) = group([found("port_scan"), found("signature")])
    (rest,), hidden = allowed_apart([incident], [Allowance(kind="port_scan", host="10.0.0.5", reason="ours")])
    assert (rest.id, rest.kind, hidden) == (incident.id, "signature", ())


@pytest.mark.parametrize(
    "scope", [{}, {"kind": "beacon"}, {"port": 443}, {"network": "0.0.0.0/0"}, {"domain": "com"}, {"host": ""}]
)
def test_a_wide_scope_is_refused(scope):
    with pytest.raises(OddwireError):
        Allowance(**scope, reason="ours")


def hits(*sids, unlisted=0):
    rules = [{"signature_id": sid} for sid in sids]
    return found("signature", evidence={"rules": len(sids) + unlisted, "signatures": rules})


@pytest.mark.parametrize(
    ("allowed", "other"),
    [
        (hits(1, 2), hits(2, 3)),
        (hits(1, 2), hits(1, 2, unlisted=1)),
        (found("indicator", domains=("a.example", "b.example")), found("indicator", domains=("c.example",))),
        (found("dns_tunnel", domains=("=<b>.example",)), found("dns_tunnel", source="10.0.0.6")),
    ],
)
def test_an_incidents_own_scope_hides_it_and_no_other_rule_or_name(allowed, other):
    entries = [Allowance(**scope, reason="ours") for scope in scopes_of(group([allowed])[0], {})]
    assert are_allowed([allowed, other], entries) == [True, False]
