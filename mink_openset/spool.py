"""Values set aside in a temporary file, so that memory does not grow with a scan."""

import pickle
import weakref
from collections.abc import Callable
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any, TypeVar

from mink_openset.files import writing

T = TypeVar("T")

IN_MEMORY = 64 << 20  # bytes


class Spool:
    """The file has no name, so nothing else can write to it, and it goes when the process does.

    `shared` is an object that the values refer to, and that is not to be copied with each.
    """

    def __init__(self, shared: object = None) -> None:
        self._file, self._shared = SpooledTemporaryFile(IN_MEMORY), shared  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, value: T) -> Callable[[], T]:
        """Returns the function that gives a copy back."""
        start, shared = self._file.seek(0, 2), self._shared

        class Packer(pickle.Pickler):
            def persistent_id(self, part: Any) -> bool | None:
                return (part is shared and part is not None) or None

        with writing(Path(gettempdir()), "set TMPDIR to a folder with room"):
            Packer(self._file, protocol=5).dump(value)
            self._file.flush()
        return lambda: self._get(start)

    def _get(self, start: int) -> Any:
        shared = self._shared

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, _: Any) -> object:
                return shared

        self._file.seek(start)
        return Unpacker(self._file).load()
