"""How the package's Numba functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from mink_openset.progress import say

# Kernels take in code from these files, and Numba watches only a kernel's own.
_SHARED_CODE = sorted(Path(__file__).parent.glob("sparse/cpu/*.py"))
_OPTIONS = {"error_model": "numpy", "nogil": True}
_IMPLICIT = "comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"


@cache
def _announce(note: str) -> None:
    say(f"Compiling kernels for this CPU; {note}")


@cache
def _shared_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in _SHARED_CODE)).hexdigest()


class _Cache(FunctionCache):
    """Numba's, which is keyed by the CPU and moves to the user's folder if the package's is
    read-only. Two processes may give one file name to different code, so they take turns."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own would first load its whole compiler, which is half of a command's start-up.
        rtsys.initialize(context)
        with self._turn():
            found = self._load_overload(signature, context)
        if found is None:
            _announce("later runs will find them ready")
        return found

    def save_overload(self, *arguments: Any) -> None:
        with self._turn():
            super().save_overload(*arguments)

    def _turn(self) -> FileLock:
        return FileLock(Path(self.cache_path, "kernels.lock"), mode=0o666)

    def _index_key(self, *arguments: Any) -> tuple[Any, ...]:
        return *super()._index_key(*arguments), _shared_digest()


class _NoCache(NullCache):
    def load_overload(self, *arguments: Any) -> None:
        _announce("to keep them, set NUMBA_CACHE_DIR to a folder that you can write to")


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(function, **_OPTIONS, **options)
    dispatcher._cache = _NoCache()
    with suppress(RuntimeError):  # No folder can be written to.
        dispatcher._cache = _Cache(function)
    return dispatcher


def serial(function: Callable[..., Any]) -> Any:
    return _compile(function)


def parallel(function: Callable[..., Any]) -> Any:
    """Spreads the function's `prange` loops over the threads, and nothing else in it."""
    return _compile(function, parallel={"prange": True, **dict.fromkeys(_IMPLICIT, False)})


def inlined(function: Callable[..., Any]) -> Any:
    """For a function that only kernels call, and that allocates nothing. It is cached in them."""
    return numba.njit(function, **_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)
