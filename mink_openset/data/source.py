"""Where labelled scenes come from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.data.folders import EVERYTHING, scans_in
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud, plain_name
from mink_openset.progress import say


class Source(ABC):
    def __init__(self, root: Path | None, label_field: str) -> None:
        self._root, self.label_field, self._warned = root, label_field, False

    @property
    def root(self) -> Path:
        if self._root is None:
            raise InputError("data.root: the data set's folder is not set; pass --data DIR")
        if not self._root.is_dir():
            raise InputError(f"{self._root}: no such folder; pass the data set's with --data")
        return self._root

    def scenes(self, entries: Iterable[str]) -> list[str]:
        """Those of a split, each once."""
        return list(dict.fromkeys(scene for entry in entries for scene in self.find(entry)))

    @abstractmethod
    def find(self, entry: str) -> list[str]:
        """The scenes that one entry of a split stands for; at least one."""

    @abstractmethod
    def read(self, name: str) -> Iterator[PointCloud]:
        """A scene, in parts, with its codes in `label_field`."""

    def matching(self, pattern: str, suffixes: Collection[str] = io.FORMATS) -> list[Path]:
        if found := (
            scans_in(self.root, suffixes)
            if pattern == EVERYTHING
            else io.find_scans(self.root, any_extension_case(pattern), suffixes)
        ):
            return found
        raise InputError(f"{self.root}: no scan matches '{pattern}'; check --data and data.splits")

    def counts(self, name: str) -> dict[int, int] | None:
        """A scene's points of each code, if those are known without reading it."""
        return None

    def place(self, name: str) -> str:
        """Scenes of one place have one name for it."""
        return self.title(name)

    def title(self, name: str) -> str:
        """A scene's name, without the data folder's path or a coordinate."""
        path = Path(name.partition(" where ")[0])
        inside = self._root and path.is_relative_to(self._root)
        return path.relative_to(self.root).as_posix() if inside else path.name

    def codes(self, cloud: PointCloud) -> np.ndarray:
        field = self.label_field
        if cloud.classified and plain_name(field) == "classification" and not self._warned:
            self._warned = True  # Someone may have corrected it since, so it is not refused.
            say(f"note: {cloud.source}: its classes are a prediction's, written by --classify")
        return cloud.require(f"field '{field}'", "set label_field in the card", field)


def any_extension_case(pattern: str) -> str:
    """A glob in which Windows' backslashes are slashes, and the extension has any letter case."""
    stem, suffix = re.split(r"(?<=\.)(?=\w+$)|$", pattern.replace("\\", "/"), maxsplit=1)
    return stem + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)


def numbered(entry: str, things: str) -> range:
    """Generated things are listed by their numbers, singly or as ranges such as `0-39`."""
    first, _, last = entry.partition("-")
    last = last or first
    if not (first.isdecimal() and last.isdecimal() and 0 <= int(last) - int(first) < 10**6):
        raise InputError(f"data.splits: '{entry}' names no {things}; write a range such as 0-39")
    return range(int(first), int(last) + 1)
