"""Which of a folder's files are its scans, for every command that is given one."""

import re
from collections.abc import Container
from functools import cache
from pathlib import Path

from mink_openset import io

EVERYTHING = "**/*"
PROSE = re.compile(r"(?i)(read.?me|licen[cs]e|copying)\.txt")


def scans_in(folder: Path, suffixes: Container[str] = io.FORMATS) -> list[Path]:
    """All its files of those kinds, but for a README, the poses and times beside KITTI's sweeps,
    and the copies that a run or `discover` left in a subfolder."""

    @cache
    def is_ours(below: Path) -> bool:
        if below == folder:
            return False
        example = below.name == "example" and (below.parent / "config.yaml").exists()
        discovered = (below / "objects.csv").exists() and (below / "names.txt").exists()
        return example or discovered or is_ours(below.parent)

    def is_other_text(file: Path) -> bool:
        beside_sweeps = file.suffix == ".txt" and (file.parent / "velodyne").is_dir()
        return beside_sweeps or bool(PROSE.fullmatch(file.name))

    found = io.find_scans(folder, EVERYTHING, suffixes)
    return [file for file in found if not (is_other_text(file) or is_ours(file.parent))]
