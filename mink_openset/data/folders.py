"""Which of a folder's files are its scans, for every command that is given one."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from mink_openset import io
from mink_openset.progress import note_once

EVERYTHING = "**/*"
PROSE = re.compile(r"(?i)(read.?me|licen[cs]e|copying)\.txt")
# Scanners' and CAD programs' own formats, which a user may expect to be read.
UNREAD = ".ptx .fls .zfs .rcs .zlas .step .stp .iges .igs .sldprt .fbx .dae .3ds .3mf".split()  # noqa: SIM905


def scans_in(folder: Path, suffixes: Collection[str] = io.FORMATS) -> list[Path]:
    """All its files of those kinds, but for a README, the poses and times beside KITTI's sweeps,
    a glTF's buffers, and the copies that a run or `discover` left in a subfolder."""

    @cache
    def is_ours(below: Path) -> bool:
        if below == folder:
            return False
        example = below.name == "example" and (below.parent / "config.yaml").exists()
        discovered = (below / "objects.csv").exists() and (below / "names.txt").exists()
        return example or discovered or is_ours(below.parent)

    def is_companion(file: Path) -> bool:
        beside_sweeps = file.suffix == ".txt" and (file.parent / "velodyne").is_dir()
        buffer = file.suffix.lower() == ".bin" and file.parent in with_gltf
        return beside_sweeps or buffer or bool(PROSE.fullmatch(file.name))

    found = io.find_scans(folder, EVERYTHING, {*suffixes, *UNREAD, ".gltf"})
    with_gltf = {file.parent for file in found if file.suffix.lower() == ".gltf"}
    found = [file for file in found if not (is_companion(file) or is_ours(file.parent))]
    scans = [file for file in found if file.suffix.lower() in suffixes]
    exported = {scan.with_suffix("") for scan in scans}
    if unread := [file for file in found if file.with_suffix("") not in exported]:
        note_once(f"left out {some(unread)}: not a format that can be read; export as PLY")
    return scans


def some(files: list[Path]) -> str:
    return f"{files[0]}" + f" and {len(files) - 1:,} more" * (len(files) > 1)
