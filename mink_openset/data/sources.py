"""The layouts that labelled scenes come in. A new one is a class and a line in `SOURCES`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.data.rooms import generate_room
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

    @abstractmethod
    def find(self, entry: str) -> list[str]:
        """The scenes that one entry of a split stands for; at least one."""

    @abstractmethod
    def read(self, name: str) -> Iterator[PointCloud]:
        """A scene, in parts, with its codes in `label_field`."""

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

    def _match(self, pattern: str) -> list[str]:
        """Windows' backslashes are slashes, and the extension matches in any letter case."""
        stem, suffix = re.split(r"(?<=\.)(?=\w+$)|$", pattern.replace("\\", "/"), maxsplit=1)
        suffix = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)
        return [str(path) for path in io.find_scans(self.root, stem + suffix)]


class Files(Source):
    """Scans that hold their labels in a field. A split lists globs, each maybe with a side of a
    line, such as `a.laz where x < 1200`."""

    SIDE = re.compile(r"(?si)(.*?)( where ([xy]) (<|>=) (-?\d+\.?\d*))?")

    def find(self, entry: str) -> list[str]:
        pattern, side, *_ = self._parse(entry)
        if found := self._match(pattern):
            return [name + side for name in found]
        raise InputError(f"{self.root}: no scan matches '{entry}'; check --data and data.splits")

    def read(self, name: str) -> Iterator[PointCloud]:
        path, side, axis, sign, line = self._parse(name)
        for cloud in io.chunks(Path(path)):
            if side:
                below = cloud.axes()["xy".index(axis.lower())] < float(line)
                cloud = cloud.take(np.flatnonzero(below == (sign == "<")))
            yield cloud

    def _parse(self, entry: str) -> tuple[str, ...]:
        match = self.SIDE.fullmatch(entry)
        assert match
        return match.groups("")


class SemanticKitti(Source):
    """`sequences/NN/velodyne/*.bin` beside `labels/*.label`. A split lists sequences, or globs."""

    def find(self, entry: str) -> list[str]:
        # YAML reads an unquoted 04 as the number 4.
        pattern = entry if "/" in entry else f"sequences/{entry.zfill(2)}/velodyne/*.bin"
        if found := self._match(pattern):
            return found
        raise InputError(
            f"{self.root}: no scan matches {pattern}; "
            "pass the folder that holds sequences/ with --data, or change data.splits"
        )

    def place(self, name: str) -> str:
        return Path(name).parents[1].name

    @staticmethod
    def labels_of(scan: Path) -> Path:
        return scan.parent.parent / "labels" / f"{scan.stem}.label"

    def read(self, name: str) -> Iterator[PointCloud]:
        scan = Path(name)
        cloud, path = io.read(scan), self.labels_of(scan)
        if not path.is_file():
            raise InputError(f"{path}: no such file; unpack the labels beside the scans")
        if (size := path.stat().st_size) != 4 * len(cloud):
            raise InputError(
                f"{path}: has {size / 4:,.10g} labels for the {len(cloud):,} points of "
                f"{scan.name}; one of the two is truncated or misplaced, so copy both again"
            )
        codes = np.fromfile(path, "<u4") & 0xFFFF  # The high bits hold the instance.
        yield cloud.with_fields({self.label_field: codes})


class Rooms(Source):
    """Generated rooms. A split lists their numbers, singly or as ranges such as `0-39`."""

    def find(self, entry: str) -> list[str]:
        first, _, last = entry.partition("-")
        last = last or first
        if not (first.isdecimal() and last.isdecimal() and 0 <= int(last) - int(first) < 10**6):
            raise InputError(f"data.splits: '{entry}' names no rooms; write a range such as 0-39")
        return [f"room_{number}" for number in range(int(first), int(last) + 1)]

    def read(self, name: str) -> Iterator[PointCloud]:
        yield generate_room(int(name.removeprefix("room_")))


def with_labels(scan: Path, label_field: str) -> Iterator[PointCloud]:
    """Any scan's parts, with the labels that SemanticKITTI would keep beside it."""
    if scan.suffix == ".bin" and SemanticKitti.labels_of(scan.absolute()).is_file():
        return SemanticKitti(None, label_field).read(str(scan.absolute()))
    return io.chunks(scan)


SOURCES: dict[str, type[Source]] = {"files": Files, "semantickitti": SemanticKitti, "rooms": Rooms}
