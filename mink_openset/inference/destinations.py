"""Which scans a `predict` command covers, and where each prediction goes."""

from collections.abc import Collection, Sequence
from os.path import abspath, commonpath
from pathlib import Path

from mink_openset import io
from mink_openset.data.folders import scans_in
from mink_openset.errors import InputError
from mink_openset.inference.classification import is_table
from mink_openset.io import meshes

DEFAULT_FOLDER = Path("labelled")


def plan(inputs: Sequence[Path], out: Path | None) -> dict[Path, Path]:
    """The destination of each scan. A folder's tree is repeated under `out`."""
    out = out or DEFAULT_FOLDER
    names: dict[Path, Path] = {}
    for path in inputs:
        names |= _scans(path, out)
    # Such as two sequences' frames, which then keep their folders.
    if len(set(map(io.output_name, names.values()))) < len(names):
        whole = {scan: Path(abspath(scan)) for scan in names}  # noqa: PTH100 (links keep their names)
        top = commonpath([path.parent for path in whole.values()])
        names = {scan: path.relative_to(top) for scan, path in whole.items()}

    if not out.is_dir() and len(out.suffix) == len(".ply"):
        if len(names) > 1:
            raise InputError(f"{out}: one file cannot hold {len(names)} scans; give --out a folder")
        io.check_writable(out)
        destinations = dict.fromkeys(names, out)
    else:
        destinations = {scan: out / io.output_name(name) for scan, name in names.items()}

    sources = {scan.resolve() for scan in destinations}
    taken: dict[Path, Path] = {}
    for scan, path in destinations.items():
        if path.resolve() in sources:
            raise InputError(f"{path}: is an input, which is never overwritten; change --out")
        if taken.setdefault(path, scan) != scan:
            raise InputError(
                f"{path}: both {taken[path]} and {scan} would go there; give each its own --out"
            )
    return destinations


def objects_at(inputs: Sequence[Path]) -> list[Path]:
    """The clouds and meshes for a classifier, each once, and none of its own tables."""
    found = (file for path in inputs for file in _scans(path, DEFAULT_FOLDER, meshes.OBJECTS))
    return [file for file in dict.fromkeys(found) if file in inputs or not is_table(file)]


def _scans(path: Path, out: Path, suffixes: Collection[str] = io.FORMATS) -> dict[Path, Path]:
    """The scans at a path, each with its name relative to it."""
    if path.is_file():
        return {path: Path(path.name)}
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder; check the path")
    # Earlier predictions in a subfolder are not scans to label.
    nested = path.resolve() in out.resolve().parents
    found = {
        scan: scan.relative_to(path)
        for scan in scans_in(path, suffixes)
        if not (nested and scan.resolve().is_relative_to(out.resolve()))
    }
    if not found:
        raise InputError(f"{path}: holds no {', '.join(suffixes)} file; check the path")
    return found
