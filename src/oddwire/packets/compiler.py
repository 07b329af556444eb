"""How kernels are compiled, and where the machine code is kept between runs."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching

from oddwire.packets.pipeline import Compiler, with_plain_types

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# Kernels allocate nothing, so Numba's reference counting (_nrt) would only slow each call.
_OPTIONS = {
    "boundscheck": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}
_HELPER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it. Python cannot call it."""
    return cast(Function, with_plain_types(numba.njit(function, forceinline=True, **_HELPER_OPTIONS)))


def routine(function: Function) -> Function:
    """Like `inline`, but compiled once however many places call it: for what is large and seldom run."""
    return cast(Function, with_plain_types(numba.njit(function, forceinline=False, **_HELPER_OPTIONS)))


def kernel(function: Function) -> Function:
    """Compile, on first use, a function that Python calls and that runs without the GIL."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


@cache
def cache_folder() -> Path:
    """Name the folder after all kernel sources: Numba would miss a change in a function's callee."""
    package = Path(__file__).parent
    constants = (package.with_name("records") / name for name in ("protocols.py", "states.py"))
    root = os.environ.get("ODDWIRE_CACHE_DIR") or platformdirs.user_cache_dir("oddwire")
    return Path(root, f"kernels-{_digest([*package.rglob('*.py'), *constants])}")


def _digest(sources: Iterable[Path]) -> str:
    digest = hashlib.sha256(f"{numba.__version__} {sys.implementation.cache_tag}".encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _digest_of_folder(folder: Path) -> str:
    return _digest(folder.glob("*.py"))


@cache
def _announce_compilation() -> None:
    log.info("Compiling the engine for this machine. It takes about half a minute, once.")


@cache
def _announce_no_cache(reason: str | None) -> None:
    log.warning(
        f"Cannot keep the compiled engine in {cache_folder().parent} ({reason}), so every run compiles it. "
        "Set ODDWIRE_CACHE_DIR to a folder that you can write to."
    )


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, source: str) -> None:
        self._folder = Path(source).parent

    @classmethod
    def from_function(cls, function: object, source: str) -> "_Locator":
        return cls(source)

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return cache_folder().name

    def get_disambiguator(self) -> str:
        """A kernel of another package also depends on the files beside it."""
        return _digest_of_folder(self._folder)


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        # The base class first imports all of Numba's compiler, which cached code does not need.
        with suppress(Exception):  # however a cache file is damaged, compiling again mends it
            if compiled := self._load_overload(signature, context):
                return compiled
        _announce_compilation()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        try:
            cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.flush()
            self._save_overload(signature, compiled)
        except OSError as error:
            _announce_no_cache(error.strerror)
