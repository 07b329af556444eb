from findings import found

from oddwire.incidents.grouping import group
from oddwire.site.folder import Site
from oddwire.site.index import Index
from oddwire.site.store import Store


def test_ties_lead_along_a_chain_and_no_further(tmp_path):
    calls = [("10.0.0.1", "192.0.2.1"), ("10.0.0.2", "192.0.2.1"), ("10.0.0.2", "192.0.2.2"), ("10.0.0.3", "192.0.2.3")]
    incidents = [group([found(source=host, targets=[to], anchor=host + to)])[0] for host, to in calls]
    *chain, apart = (incident.id for incident in incidents)
    with Site(tmp_path, create=True).writing() as database:
        Store(database).add(incidents)
        assert Index(database).tied_to(chain[:1]) == {*chain}
        assert Index(database).tied_to([apart]) == {apart}
        assert Index(database).since(0, chain).keys() == {*chain}
