"""Writing a file so that it is either whole or absent, and knowing its format."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mink_openset.errors import InputError

PARTIAL = ".*.partial"  # What a killed process leaves behind.


def check_version(path: Path, found: object, version: int) -> None:
    if str(found) != str(version):
        raise InputError(
            f"{path}: has format version {found}, and this release reads {version}; "
            "upgrade mink-openset"
        )


@contextmanager
def writing(path: Path, when_full: str = "make room") -> Iterator[None]:
    """Turns the system's refusal into one line."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        way_out = f"the disk is full, so {when_full}" if full else "choose another place"
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}); {way_out}"
        ) from error


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A stream that becomes `path` only once the block has ended well.

    A `durable` file is on the disk by then, so that it also outlives the machine's power.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as stream:
                yield stream
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()
