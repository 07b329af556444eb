"""What a site adds to a scan."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from oddwire.incidents.allowing import allowed_apart
from oddwire.readers.inputs import PathLike
from oddwire.records.incidents import Scan
from oddwire.site.folder import Site
from oddwire.site.store import Store


class SiteScan:
    def __init__(self, folder: PathLike) -> None:
        self._site, self._folder = Site(folder, create=True), Path(folder)
        with self._site.reading():  # a damaged site should fail before the input is read
            self.settings = self._site.settings()

    def paths(self, names: Iterable[str]) -> list[Path]:
        """A relative path in the settings starts at the site."""
        return [self._folder / Path(name).expanduser() for name in names]

    def keep(self, scan: Scan) -> Scan:
        with self._site.writing() as database:
            Store(database).add(scan)
        shown, allowed = allowed_apart(scan, self.settings.allow)
        return replace(scan, incidents=shown, allowed=allowed)
