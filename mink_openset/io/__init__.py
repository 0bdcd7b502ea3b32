"""Reading and writing scans. A new format is a module here and a line in the table."""

import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from glob import glob
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from mink_openset.errors import InputError
from mink_openset.files import replacing
from mink_openset.io.cloud import PointCloud
from mink_openset.progress import say

CHUNK_POINTS = 500_000


class Format(NamedTuple):
    """Attributes:
    module: has `read(path, size)`, which yields one cloud or more of at most `size` points, and
        `write(clouds, stream, suffix)`. It is imported, with its library, on first use.
    start: how such a file begins.
    heir: if the format is only read, the one that its predictions go to.
    """

    module: str
    start: bytes = b""
    heir: str | None = None

    def load(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


FORMATS = {
    ".las": Format("las", b"LASF"),
    ".laz": Format("las", b"LASF"),
    ".ply": Format("ply", b"ply"),
    ".pcd": Format("pcd"),
    ".e57": Format("e57", b"ASTM-E57", heir=".ply"),
    ".csv": Format("text"),
    ".txt": Format("text"),
    ".xyz": Format("text"),
    ".pts": Format("text", heir=".txt"),
    ".bin": Format("velodyne", heir=".ply"),
    ".npy": Format("npy", b"\x93NUMPY"),
    ".npz": Format("npz", b"PK"),
}
MESHES = ".off", ".obj", ".stl", ".glb", ".gltf"
WRITTEN = [suffix for suffix, kind in FORMATS.items() if kind.heir is None]


def find_scans(folder: Path, pattern: str, suffixes: Container[str] = FORMATS) -> list[Path]:
    # Unlike Path.glob, this follows links, skips hidden files and takes absolute patterns.
    paths = (folder / name for name in glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in paths if path.suffix.lower() in suffixes and path.is_file())


def read(path: Path) -> PointCloud:
    (cloud,) = chunks(path, sys.maxsize)
    return cloud


def chunks(path: Path, size: int = CHUNK_POINTS) -> Iterator[PointCloud]:
    """The scan's points in order, a part at a time. All the parts have the same fields."""
    if not path.is_file():
        cause = (
            "is a folder; name a scan in it" if path.is_dir() else "no such file; check the path"
        )
        raise InputError(f"{path}: {cause}")
    if path.suffix.lower() in MESHES:
        raise InputError(f"{path}: is a mesh, which only a classifier reads; export it as points")
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: not a format that can be read; use {', '.join(FORMATS)}")
    with naming_the_fault(path, f"{path.suffix} scan"):
        _check_start(path, kind)
        yield from kind.load().read(path, size)


@contextmanager
def naming_the_fault(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: may not be read; check its permissions") from error
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{path}: truncated, or not a {what} ({cause}); copy or export it again"
        ) from error


def _check_start(path: Path, kind: Format) -> None:
    with path.open("rb") as stream:
        start = stream.read(8)
    if not start:
        raise InputError(f"{path}: the file is empty; copy or export the scan again")
    if kind.start and start.startswith(kind.start):
        return
    for suffix, other in FORMATS.items():
        if len(other.start) > 3 and start.startswith(other.start):  # A shorter one may be chance.
            raise InputError(f"{path}: is a {suffix} file, whatever its name says; rename it")
    if kind.start:
        raise ValueError("it does not begin as one does")


def output_name(scan: Path) -> Path:
    """The name of a scan in a format that holds all its fields, and more."""
    if scan.name.lower().endswith(".copc.laz"):  # COPC's index would no longer fit.
        return scan.with_name(scan.name[: -len(".copc.laz")] + scan.suffix)
    kind = FORMATS.get(scan.suffix.lower())
    return scan.with_suffix((kind.heir or scan.suffix) if kind else ".ply")


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: not a format that holds added fields; use {', '.join(WRITTEN)}")


def write(cloud: PointCloud, path: Path) -> None:
    write_chunks([cloud], path)


def write_chunks(clouds: Iterable[PointCloud], path: Path) -> None:
    check_writable(path)
    suffix, clouds = path.suffix.lower(), iter(clouds)
    first = next(clouds)
    with replacing(path) as stream:
        FORMATS[suffix].load().write(chain([first], clouds), stream, suffix)
    if first.crs and FORMATS[suffix].module not in ("las", "ply"):
        say(f"note: {path} cannot hold the CRS, {first.crs.name}; .laz and .ply can")
