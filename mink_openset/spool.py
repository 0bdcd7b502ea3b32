"""Values set aside, first in memory and then in a temporary file, so that memory stays bounded."""

import pickle
import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, TypeVar

from mink_openset.files import writing

T = TypeVar("T")


class Spool:
    """The file has no name, so nothing else can write to it, and it goes when the process does.

    `shared` is an object that the values refer to, and that is not to be copied with each.
    """

    def __init__(self, megabytes: int = 0, shared: object = None) -> None:
        self._room, self._shared, self._turn = megabytes * 10**6, shared, threading.Lock()

    def put(self, value: T) -> Callable[[], T]:
        """Returns the function that gives it back. Nobody may change it afterwards."""
        if self._room > 0:
            self._pack(value, scale := _Scale())
            self._room -= scale.bytes
            return lambda: value
        with self._turn, writing(Path(gettempdir()), "set TMPDIR to a folder with room"):
            start = self._file.seek(0, 2)
            self._pack(value, self._file)
            self._file.flush()
        return partial(self._unpack, start)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _pack(self, value: object, stream: Any) -> None:
        packer = _Packer(stream, protocol=5)
        packer.shared = self._shared
        packer.dump(value)

    def _unpack(self, start: int) -> Any:
        with self._turn:
            self._file.seek(start)
            unpacker = _Unpacker(self._file)
            unpacker.shared = self._shared
            return unpacker.load()


class _Scale:
    bytes = 0

    def write(self, data: Any) -> None:
        self.bytes += memoryview(data).nbytes


class _Packer(pickle.Pickler):
    shared: object

    def persistent_id(self, part: Any) -> bool | None:
        return (part is self.shared and part is not None) or None


class _Unpacker(pickle.Unpickler):
    shared: object

    def persistent_load(self, _: Any) -> object:
        return self.shared
