"""Reading and writing scans. A new format is a module here and a line in the tables."""

from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import BinaryIO

from mink_openset.errors import InputError
from mink_openset.files import replacing
from mink_openset.io import npy, ply, velodyne
from mink_openset.io.cloud import PointCloud

Writer = Callable[[PointCloud, BinaryIO], None]

READERS: dict[str, Callable[[Path], PointCloud]] = {
    ".bin": velodyne.read,
    ".npy": npy.read,
    ".ply": ply.read,
}
WRITERS: dict[str, Writer] = {".npy": npy.write, ".ply": ply.write}


def find_scans(folder: Path, pattern: str) -> list[Path]:
    # Unlike Path.glob, this follows links, skips hidden files and takes absolute patterns.
    paths = (folder / name for name in glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in paths if path.suffix.lower() in READERS and path.is_file())


def read(path: Path) -> PointCloud:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: not a format that can be read; use {', '.join(READERS)}")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty; copy or export the scan again")
    try:
        return reader(path)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: may not be read; check its permissions") from error
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        raise InputError(
            f"{path}: truncated, or not a {path.suffix} scan ({error}); copy or export it again"
        ) from error


def output_name(scan: Path) -> Path:
    """The name of a scan in a format that holds all its fields, and more."""
    return scan if scan.suffix.lower() in WRITERS else scan.with_suffix(".ply")


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise InputError(
            f"{path}: not a format that holds added fields; use {' or '.join(WRITERS)}"
        )
    return WRITERS[path.suffix.lower()]


def write(cloud: PointCloud, path: Path) -> None:
    writer = writer_for(path)
    with replacing(path) as stream:
        writer(cloud, stream)
