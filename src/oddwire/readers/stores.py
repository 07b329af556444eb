"""Files in an object store, or wherever else fsspec reaches. Only an address that the user wrote leads here."""

import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from oddwire.errors import OddwireError, printable

ADDRESS = re.compile(r"(\w+::)*[A-Za-z][A-Za-z0-9+]+://")
# A password may hold slashes, as Amazon's keys do, and on the web a token may stand for the user.
SECRET = re.compile(r"://[^/]*:(?!\d+/).*@|(?i:https?)://[^/]*@|\?")
CHAIN = re.compile(r"::.*://")
TIME_KEYS = ("LastModified", "last_modified", "mtime")  # as S3, Azure and the others call it


def is_address(path: object) -> bool:
    return isinstance(path, str) and bool(ADDRESS.match(path))


def objects_at(address: str) -> list[tuple[str, os.stat_result, bool]]:
    """Give each file's address, its status and whether it lies in a folder, in the order of a local search."""
    if SECRET.search(address):  # reports and sites keep the inputs' names
        raise OddwireError("an input's address must hold no password or query; put credentials in the environment")
    if CHAIN.search(address):
        raise OddwireError("an input's address must name one store, not a chain of them")
    with _reached(address) as (store, path):
        if (details := store.info(path))["type"] != "directory":
            return [(address, _status(details), False)]
        files = store.find(path, detail=True)
    top = path.rstrip("/") + "/"
    # A key that ends in a slash only marks a folder.
    names = sorted((name for name in files if not name.endswith("/")), key=_folders_then_name)
    return [(f"{address.rstrip('/')}/{name.removeprefix(top)}", _status(files[name]), True) for name in names]


def size_at(address: str) -> int | None:
    with _reached(address) as (store, path):
        size: int | None = store.size(path)
    return size


def open_object(address: str, block_size: int) -> Any:
    with _reached(address) as (store, path):
        return store.open(path, "rb", block_size=block_size)


@contextmanager
def _reached(address: str) -> Iterator[tuple[Any, str]]:
    import fsspec

    try:
        # fsspec would take what follows :: for another store, even in a name such as fe80::1.pcap.
        store, _ = fsspec.url_to_fs(re.sub(r"(://[^/]*/.*?)::.*", r"\1", address), use_listings_cache=False)
        yield store, store._strip_protocol(address)
    except ImportError as error:
        advice = "pip install 'oddwire[s3]'" if address.startswith("s3") else error
        raise OddwireError(f"{address} needs a driver: {advice}") from None
    except Exception as error:  # noqa: BLE001  each driver has errors of its own
        cause = "No such file or folder" if isinstance(error, FileNotFoundError) else printable(str(error))
        raise OddwireError(f"{address} cannot be read: {cause}") from None


def _folders_then_name(path: str) -> tuple[list[str], str]:
    *folders, name = path.split("/")
    return folders, name


def _status(details: Mapping[str, Any]) -> os.stat_result:
    """A file of unknown size is read once, like a pipe."""
    if "ino" in details:  # a file of this machine, which no output may replace
        return Path(details["name"]).stat()
    changed = next((details[key] for key in TIME_KEYS if isinstance(details.get(key), datetime | float)), time.time())
    seconds, size = int(changed.timestamp() if isinstance(changed, datetime) else changed), details["size"]
    return os.stat_result((stat.S_IFIFO if size is None else stat.S_IFREG, 0, 0, 1, 0, 0, size or 0, 0, seconds, 0))
