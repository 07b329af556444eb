"""What a site adds to a scan."""

from dataclasses import replace

from oddwire.incidents.allowing import allowed_apart
from oddwire.readers.inputs import PathLike
from oddwire.records.incidents import Scan
from oddwire.site.folder import Site
from oddwire.site.store import Store


class SiteScan:
    def __init__(self, folder: PathLike) -> None:
        self._site = Site(folder, create=True)
        with self._site.reading():  # a damaged site should fail before the input is read
            self.settings = self._site.settings()

    def keep(self, scan: Scan) -> Scan:
        with self._site.writing() as database:
            Store(database).add(scan)
        shown, allowed = allowed_apart(scan, self.settings.allow)
        return replace(scan, incidents=shown, allowed=allowed)
