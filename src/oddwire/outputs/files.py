"""Output files appear whole or not at all, and never take an input's place."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from oddwire.errors import OddwireError

OWNER_ONLY, ANYONE = 0o600, 0o666


def check_output(path: Path, inputs: Iterable[os.stat_result] = ()) -> Path:
    """Return the file that `path` leads to. Call it before long work too, to refuse at once."""
    target = Path(os.path.realpath(path))
    with _explained(path):
        target.parent.stat()
        if target.exists() and any(os.path.samestat(target.stat(), status) for status in inputs):
            raise OddwireError(f"{path} is also an input; choose another name for the output")
        if target.exists() and not target.is_file():
            raise OddwireError(f"cannot write {path}: it is not a regular file")
    return target


@contextmanager
def whole_file(path: Path, inputs: Iterable[os.stat_result] = (), *, private: bool = False) -> Iterator[BinaryIO]:
    """A `private` file is its owner's alone from the first byte, whatever it replaces."""
    target = check_output(path, inputs)
    draft = target.with_name(f".oddwire-{secrets.token_hex(6)}.part")
    with _explained(path):
        try:
            with open(draft, "xb", opener=partial(os.open, mode=OWNER_ONLY if private else ANYONE)) as file:
                if target.exists() and not private:
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OddwireError(f"cannot write {path}: {error.strerror or error}") from None
