"""Output files appear whole or not at all, and never take an input's place."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from oddwire.errors import OddwireError


@contextmanager
def whole_file(path: Path, inputs: Iterable[os.stat_result] = ()) -> Iterator[BinaryIO]:
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and any(os.path.samestat(target.stat(), status) for status in inputs):
            raise OddwireError(f"{path} is also an input; choose another name for the output")
        if target.exists() and not target.is_file():
            raise OddwireError(f"cannot write {path}: it is not a regular file")
        draft = target.with_name(f".oddwire-{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OddwireError(f"cannot write {path}: {error.strerror or error}") from None
