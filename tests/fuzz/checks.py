"""What must hold of any traffic that is read at all."""

import oddwire
from oddwire.outputs.formats import MODULES


def read(random, path, scans=0.3, **options):
    """Inspect it, or else scan it and write out what was found. Return the count of records."""
    if random.random() < scans:
        account = (scan := oddwire.scan(path, **options)).inspection
        oddwire.export(scan, random.choice([*MODULES]))
    else:
        account = oddwire.inspect(path)
    assert account.records == account.used + sum(account.skipped.values())
    assert min([account.used, *account.skipped.values()]) >= 0
    return account.records


def some_outputs(random, folder):
    return random.choice(({}, {}, {"site": folder / "site"}, {"report": folder / "report.html"}))
