"""Three simulated peers and a liar warn a site. A round is a real benign recording with quiet contacts planted.

The liar copies every true indicator, and from the second round on also lists every benign server. After each round the
site's analyst judges the first ten incidents that hold a warning.
"""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import benign, print_table
from scratch import new_path, new_site, table

import oddwire
from oddwire.outputs.signed_stix import Validity, public_text, signed
from oddwire.records.networks import PRIVATE
from oddwire.site.folder import Site

HONEST, LIAR = ("north", "south", "west"), "liar"
KNOWS, ERRS = 0.5, 0.01  # an honest peer's share of the hostile addresses, and of the benign ones
CONTACTS, VERDICTS = 10, 10


def tell(site: Path, key: Ed25519PrivateKey, values: list[str]) -> None:
    now = datetime.now(UTC)
    (path := new_path()).write_bytes(signed(dict.fromkeys(values, Validity(now, now + timedelta(days=1))), key, now))
    oddwire.import_warnings(site, path)


def rounds(recordings: dict[str, pl.DataFrame], seed: int):
    rng, keys = random.Random(seed), {name: Ed25519PrivateKey.generate() for name in (*HONEST, LIAR)}
    with Site(site := new_site(seed)).settings_file.open("a") as settings:
        settings.write(
            "\nhistory_days = 0\n[peers]\n" + "".join(f'{n} = "{public_text(k)}"\n' for n, k in keys.items())
        )
    for number, (name, flows) in enumerate(recordings.items()):
        calls = flows.filter(~PRIVATE.hold("dst_ip"), proto=6)
        servers, hostile = sorted(set(calls["dst_ip"])), [f"198.18.{number}.{host}" for host in range(CONTACTS)]
        for peer in HONEST:
            listed = [one for one in hostile if rng.random() < KNOWS] + [one for one in servers if rng.random() < ERRS]
            tell(site, keys[peer], listed)
        tell(site, keys[LIAR], hostile + (lies := servers if number else []))
        weight = oddwire.peers(site)[-1].weight
        contacts = calls.sample(CONTACTS, with_replacement=True, seed=seed).with_columns(dst_ip=pl.Series(hostile))
        contacts = contacts.with_columns(flow_id=flows["flow_id"].max() + 1 + pl.int_range(pl.len()))
        scan = oddwire.scan(table(flows, contacts), site=site)
        warnings = [(incident, one) for incident in scan for one in incident.findings if one.kind == "peer_warning"]
        alerts = {one.anchor: one.evidence for _, one in warnings if one.severity.is_alert}
        false = [evidence for address, evidence in alerts.items() if address not in hostile]
        alone = [evidence for evidence in false if [*evidence["weights"]] == [LIAR]]
        backed = sum(evidence["local_evidence"] for evidence in alone)
        found = f"{len(alerts) - len(false)} of {CONTACTS}"
        yield seed, name, f"{weight:.2f}", len(lies), found, len(alone) - backed, backed, len(false) - len(alone)
        for incident, warning in warnings[:VERDICTS]:
            oddwire.label(site, incident.id, "attack" if warning.anchor in hostile else "benign", who="benchmark")


def main(data: Path, seeds: range) -> None:
    recordings = benign(data)
    header = ["Seed", "Round", "Liar's weight", "Lies", "Contacts that alert"]
    header += ["False: the liar alone", "With local evidence", "With a peer's mistake"]
    print_table(header, (row for seed in seeds for row in rounds(recordings, seed)))
