"""A site is a folder that its owner alone can read."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from oddwire.errors import OddwireError
from oddwire.site.database import transaction
from oddwire.site.settings import TEMPLATE, Settings, read_settings

SETTINGS, DATABASE = "settings.toml", "site.db"
STORE = re.compile(r"\w{2,}:/")  # what a path keeps of s3://


class Site:
    def __init__(self, folder: str | os.PathLike[str], *, create: bool = False) -> None:
        self.folder = Path(folder)
        self.settings_file, self._database = self.folder / SETTINGS, self.folder / DATABASE
        if (store := STORE.match(self.folder.as_posix())) and not Path(store[0]).exists():
            raise OddwireError(f"a site is a folder of this machine, and cannot lie at an address such as {store[0]}/")
        if not (create or self.settings_file.exists() or self._database.exists()):
            raise OddwireError(f"{folder} is not a site; scan --site makes one")
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            _create(self.settings_file, TEMPLATE)
            _create(self._database, "")
        except OSError as error:
            raise OddwireError(f"cannot keep a site in {folder}: {error.strerror}") from None

    def settings(self) -> Settings:
        return read_settings(self.settings_file)

    def reading(self) -> AbstractContextManager[Connection]:
        return transaction(self._database, writes=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """Also the lock under which the settings are changed."""
        return transaction(self._database, writes=True)

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """For what runs long. SQLite's log files then stay, so that the site can be read even on a full disk."""
        with self.reading() as database:
            database.execute("PRAGMA user_version").fetchall()
            database.commit()
            yield


def _create(path: Path, text: str) -> None:
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
        except OSError:  # the disk is full, and an empty file would stay empty
            path.unlink()
            raise
