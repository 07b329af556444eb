"""One host's flood pushes no other host's attack out of any table."""

from dataclasses import replace
from datetime import timedelta
from itertools import product
from types import SimpleNamespace

import polars as pl
import polars.selectors as cs
import pytest
from readers.export_messages import BASIC, data_set, message, read, record, template

import oddwire
from oddwire.api import model_alarms
from oddwire.baseline import summaries
from oddwire.detectors import peer_warnings, spreading
from oddwire.detectors.contract import reductions_of
from oddwire.detectors.decoys import decoy
from oddwire.engine.choosing import OPT_IN, chosen
from oddwire.engine.fold import Fold
from oddwire.incidents.campaigns.marking import HANDSHAKES
from oddwire.readers.netflow import store
from oddwire.records.decoys import Decoys
from oddwire.records.protocols import ACK, SYN
from oddwire.records.tables import EPOCH, FLOW_REVISIONS, OWN_ALERTS, TABLES
from oddwire.synthetic import frames
from oddwire.synthetic.demo import ATTACKS
from oddwire.synthetic.traffic import Traffic

ATTACKER, FLOODER, FLOODED, CAP = "10.8.0.66", "10.8.0.99", "192.0.2.99", 2000
HOME = ["10.0.0.0/8", "fd00::/8"]
DETECTORS = [
    *chosen(OPT_IN),
    decoy.detector_for(Decoys(addresses=("10.8.0.250",), names=("vault.example",))),
    peer_warnings.detector_for(SimpleNamespace(hits=lambda batch: ())),
]
OF_MODELS = {**FLOW_REVISIONS, "alarm": bool, "novel": bool, "label": str, "p_normal": float, "sketch": int}
SCHEMAS = {**TABLES, "flows": FLOW_REVISIONS, "alerts": OWN_ALERTS}
# The two that are left out have no key for a source. They only tell which addresses were named or contacted.
REDUCTIONS = {
    reduction.name: reduction
    for reduction in (
        *reductions_of(DETECTORS),
        *summaries.REDUCTIONS,
        *(HANDSHAKES, model_alarms.ALARMS, spreading.DELIVERIES),
    )
    if reduction.name not in ("DNS answers", "contacted addresses")
}


def made_up(reduction, count, weight, source, target):
    """Rows of its summary, an hour apart. Those of a higher weight are later, and higher in every measure."""
    schema = reduction.summarise(pl.DataFrame(schema=SCHEMAS.get(reduction.table, OF_MODELS))).schema
    turn = pl.int_range(count)
    rows = schema.to_frame().clear(count)
    rows = rows.with_columns(
        cs.numeric().fill_null(weight),
        cs.boolean().fill_null(True),
        cs.string().fill_null("a"),
        cs.datetime().fill_null(EPOCH + timedelta(days=weight) + turn * timedelta(hours=1)),
    )
    hosts = {"source": source, "host": source, "target": target}
    many = pl.format("11.{}.{}.{}", pl.lit(weight), turn // 256, turn % 256)
    return rows.with_columns(**{name: pl.lit(one) if one else many for name, one in hosts.items() if name in schema})


# Forged probes and packets have tests of their own.
BY_TARGET = [name for name, reduction in REDUCTIONS.items() if "target" in {*reduction.keys} & {*reduction.hosts}]


@pytest.mark.parametrize(("name", "forged"), [*product(REDUCTIONS, [False]), *product(BY_TARGET, [True])])
def test_in_a_summary(name, forged):
    reduction = replace(REDUCTIONS[name], cap=CAP)
    attack = made_up(reduction, 30, 1, ATTACKER, None)
    flood = made_up(reduction, 3 * CAP, 9, *((None, FLOODED) if forged else (FLOODER, None)))
    fold = Fold(reduction)
    for part in (attack, *flood.iter_slices(CAP)):
        fold.add(part)
    assert len(fold.summary()) <= CAP < fold.evicted
    assert attack.join(fold.summary(), reduction.keys, how="anti", nulls_equal=True).is_empty()


def floods(turn):
    """A probe, a forged datagram, a connection and a first fragment."""
    yield frames.tcp(FLOODER, 1024 + turn, FLOODED, 81, SYN)
    yield frames.udp(f"11.0.{turn >> 8}.{turn & 255}", 999, FLOODED, 999)
    yield frames.tcp(FLOODER, 1024 + turn, FLOODED, 80, SYN)
    yield frames.tcp(FLOODED, 80, FLOODER, 1024 + turn, SYN | ACK, 0, 1)
    yield frames.ip(FLOODER, FLOODED, 17, bytes(16), identity=turn, fragment=0x2000)


@pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")
def test_in_the_flow_table(save):
    """Each packet of the attacks comes amid each kind of flood."""
    traffic = Traffic()
    for attack in ATTACKS:
        attack(traffic)
    alone = oddwire.scan(save(traffic.pcap()), home_net=HOME).alerts
    for turn, (time, _) in enumerate(sorted(traffic.records)):
        traffic.records += [(time, frames.framed(packet)) for packet in floods(turn)]
    flooded = oddwire.scan(save(traffic.pcap()), home_net=HOME, max_flows=256)
    assert flooded.inspection.evicted["flows"] > 10 * 256
    assert {(alert.id, alert.kind) for alert in flooded.alerts} >= {(alert.id, alert.kind) for alert in alone} != set()


@pytest.mark.parametrize(("domains", "templates"), [(200, 1), (1, 200), (20, 20)])
def test_in_the_templates(save, monkeypatch, domains, templates):
    monkeypatch.setattr(store, "MOST_EXPORTERS", 64)
    monkeypatch.setattr(store, "MOST_TEMPLATES", 64)
    traffic, sets = Traffic(), [template(BASIC, 256 + number) for number in range(templates)]
    flood = [(FLOODER, message(*sets, domain=domain)) for domain in range(domains)]
    honest = [("10.8.0.1", message(part)) for part in (template(BASIC), data_set(BASIC, record()))]
    for time, (exporter, datagram) in enumerate([honest[0], *flood, honest[1]]):
        traffic.send(time, frames.udp(exporter, 40000, "10.8.0.2", 2055, datagram))
    flows, account = read(save(traffic.pcap()))
    assert (flows["dst_port"].to_list(), [*account.evicted]) == ([80], ["templates"])
