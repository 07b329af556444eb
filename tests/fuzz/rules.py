"""Rules, lists of indicators, and the bundles that sites share."""

import base64
import json
from pathlib import Path

import ruled
import test_sharing as sharing
from fuzz import checks, mutating
from matching.test_indicators import SPELLINGS

import oddwire
from oddwire.matching.ruleset import read_rules
from oddwire.outputs.signed_stix import _signed_part
from oddwire.site.folder import Site

TEXT = "".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("matching/*.rules")))
RULES = [line for line in TEXT.splitlines() if line.endswith(")")]
RULES += ["ipvar HOME_NET [10.0.0.0/8,!10.9.0.0/16]", "portvar HTTP_PORTS [80,8000:8100,!$HTTP_PORTS]"]
OPTIONS = [option for rule in RULES for option in rule.partition("(")[2].split(";")[:-1]]
CAPTURE = ruled.every_keyword()


def _rules(random, count):
    def changed(rule):
        options = rule.split(";")
        for _ in range(random.choice((0, 0, 1, 3))):
            options.insert(random.randint(1, max(1, len(options) - 1)), random.choice(OPTIONS))
        at = random.randrange(len(options))
        options[at] = mutating.of_text(random, options[at], random.choice(RULES))
        return ";".join(options)

    return "\n".join(map(changed, random.sample(RULES, count)))


def parsed(random, folder):
    (folder / "rules").write_bytes(mutating.encoded(text := _rules(random, 20)))
    read_rules({"rules": text}, {}, None)
    return 20


def _scanned(random, folder, **options):
    (path := folder / "input").write_bytes(CAPTURE)
    checks.read(random, path, scans=1, **options)


def applied(random, folder):
    (path := folder / "rules").write_bytes(mutating.encoded(_rules(random, 150)))
    _scanned(random, folder, rules=path)
    return 150


def indicators(random, folder):
    (path := folder / "list").write_bytes(data := mutating.of_lines(random, "\n".join(SPELLINGS), most=2000))
    _scanned(random, folder, indicators=path)
    return len(data.splitlines())


def bundles(random, folder):
    """A peer signs what was changed, or only the signature's check would be tried."""
    Site(site := folder / "site", create=True).settings_file.write_text(sharing.SETTINGS)
    bundle = json.loads(sharing.bundle("north", ["203.0.113.9", "2001:db8::9", "bad.example"]))
    seal = bundle["objects"].pop()
    bundle["objects"] = [mutating.of_value(random, one) if random.random() < 0.4 else one for one in bundle["objects"]]
    seal["payload_bin"] = base64.b64encode(sharing.KEYS["north"].sign(_signed_part(bundle))).decode()
    bundle["objects"].append(seal)
    data = json.dumps(bundle).encode()
    (path := folder / "bundle").write_bytes(mutating.of_bytes(random, data) if random.random() < 0.1 else data)
    oddwire.import_warnings(site, path)
    oddwire.peers(site)
    return 1


CASES = {parsed: 40, applied: 2, indicators: 1, bundles: 10}
