import time

import pytest

from oddwire.notices import routes
from oddwire.notices.courier import Courier
from oddwire.notices.outbox import Notices
from oddwire.records.sensor import News, Update
from oddwire.site.folder import Site
from oddwire.site.store import Store


class Post:
    """A site, and what a sensor does to it."""

    def __init__(self, folder):
        self.site = Site(folder, create=True)

    def configure(self, settings):
        self.site.settings_file.write_text(settings)
        with self.courier():
            pass

    def courier(self):
        return Courier(self.site, self.site.settings())

    def tell(self, *incidents, news=News.NEW):
        with self.site.writing() as database:
            Store(database).add(incidents)
            Notices(database).add([Update(news, incident) for incident in incidents])

    def deliver(self, until=lambda _: True):
        with self.courier() as courier:
            self.wait(lambda: until(courier))
        return courier

    @staticmethod
    def wait(condition):
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.01)
        pytest.fail("it never happened")


@pytest.fixture
def post(tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(routes, "LOOK_EVERY", 0.02)
    return Post(tmp_path / "site")
