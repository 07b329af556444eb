from datetime import timedelta

import oddwire
from oddwire.synthetic import changes
from oddwire.synthetic.network import MONDAY


def test_a_benign_upload_covers_its_repeat_and_nothing_worse(office, table, site):
    host, *clients = office.workstations[:4]

    def scanned(day, size=4e6, place="99.0.0.1", serves=False):
        night = MONDAY + timedelta(days=day, hours=3)
        more = [changes.serving(host, night + timedelta(hours=1), clients, 4443)] * serves
        scan = oddwire.scan(table(changes.upload(host, night, place, size), *more), site=site)
        return next(one for one in scan if one.findings[0].anchor.split()[0] == host and one.first_seen.hour < 6)

    oddwire.label(site, (first := scanned(7)).id, "benign")
    assert (first.severity, (again := scanned(8)).severity, again.verdict.incident) == ("medium", "info", first.id)
    worse = [scanned(9, size=4e7), scanned(10, place="99.0.0.2"), scanned(11, serves=True)]
    assert [incident.severity.is_alert for incident in worse] == [True] * 3
