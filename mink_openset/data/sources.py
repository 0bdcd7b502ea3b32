"""The layouts that labelled scenes come in. A new one is a class and a line in `SOURCES`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import translate
from functools import partial
from pathlib import Path

import numpy as np

from mink_openset import io
from mink_openset.data.objects import COLLECTIONS
from mink_openset.data.public import BENCHMARKS
from mink_openset.data.public.benchmark import Benchmark, Scan
from mink_openset.data.public.index import INDEX, JOURNAL, Checked, Index
from mink_openset.data.public.semantickitti import read_sweep
from mink_openset.data.rooms import generate_room
from mink_openset.data.source import Source, numbered
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud
from mink_openset.progress import note_once


class Files(Source):
    """Scans that hold their labels in a field. A split lists globs, each maybe with a side of a
    line, such as `a.laz where x < 1200`."""

    SIDE = re.compile(r"(?si)(.*?)( where ([xy]) (<|>=) (-?\d+\.?\d*))?")

    def find(self, entry: str) -> list[str]:
        pattern, side, *_ = self._parse(entry)
        return [f"{path}{side}" for path in self.matching(pattern)]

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


class Public(Source):
    """A public benchmark: prepared, or else where it lies. A split lists parts, places or globs."""

    def __init__(self, benchmark: Benchmark, root: Path | None, label_field: str) -> None:
        super().__init__(root, label_field)
        self.benchmark, folder = benchmark, self.root
        if (folder / JOURNAL).exists():
            raise InputError(f"{folder}: is not yet prepared; run the same `preprocess` again")
        scans: Sequence[Scan]
        if (folder / INDEX).is_file():
            index = Index.read(folder, benchmark.name)
            self._root, scans = index.source or folder, index.scans
            if not self._root.is_dir():
                raise InputError(
                    f"{folder}: lists scans in {self._root}, which is gone; "
                    "run `preprocess` on the download where it is now"
                )
            if index.damaged:
                note_once(f"{folder}: lacks damaged scenes, such as {index.damaged[0]}")
        else:
            self._root, scans = benchmark.survey(folder)
        self.scans = {scan.name: scan for scan in scans}

    def scenes(self, entries: Iterable[str]) -> list[str]:
        """Official parts may be missing from a download, so long as some scene is there."""
        typed = list(map(self.benchmark.part_named, entries))
        there = {scan.part for scan in self.scans.values()}
        absent = [part for part in typed if part in self.benchmark.parts.keys() - there]
        names = super().scenes([entry for entry in typed if entry not in absent] or typed)
        if absent:
            note_once(f"{self.root} lacks {', '.join(absent)}; going on without")
        labelled = [name for name in names if not self._lacks_labels(self.scans[name])] or names
        if bare := len(names) - len(labelled):
            note_once(f"{self.root} lacks the labels of {bare:,} scans; going on without them")
        return labelled

    def _lacks_labels(self, scan: Scan) -> bool:
        return isinstance(scan, Checked) and not (scan.counts or scan.part in self.benchmark.hidden)

    def find(self, entry: str) -> list[str]:
        match = re.compile(translate(entry.replace("\\", "/").rstrip("/")), re.IGNORECASE).match
        scans = self.scans.values()
        if found := [s.name for s in scans if match(s.part) or match(s.place) or match(s.name)]:
            return found
        parts = ", ".join(sorted({scan.part for scan in scans})) or "no scan"
        raise InputError(
            f"{self.root}: no scan matches '{entry}'; it has {parts}; check --data and data.splits"
        )

    def read(self, name: str) -> Iterator[PointCloud]:
        scan = self.scans[name]
        cloud = self.benchmark.read(self.root, scan)
        if "label" not in cloud.fields:
            hidden = scan.part in self.benchmark.hidden
            way_out = "only the server has them, so write a `submission`" * hidden
            raise InputError(
                f"{self.root / scan.files[0]}: has no labels; "
                f"{way_out or 'unpack them beside the scans, and prepare it again'}"
            )
        yield cloud.with_fields({self.label_field: cloud.fields["label"]})

    def counts(self, name: str) -> dict[int, int] | None:
        scan = self.scans[name]
        return scan.counts or None if isinstance(scan, Checked) else None

    def place(self, name: str) -> str:
        return self.scans[name].place

    def title(self, name: str) -> str:
        return name


class Rooms(Source):
    def find(self, entry: str) -> list[str]:
        return [f"room_{number}" for number in numbered(entry, "rooms")]

    def read(self, name: str) -> Iterator[PointCloud]:
        yield generate_room(int(name.removeprefix("room_")))


def with_labels(scan: Path, label_field: str) -> Iterator[PointCloud]:
    """Any scan's parts, with the labels that SemanticKITTI would keep beside it."""
    if scan.suffix != ".bin":
        return io.chunks(scan)
    cloud = read_sweep(scan)
    labels = cloud.fields.get("label")
    return iter([cloud if labels is None else cloud.with_fields({label_field: labels})])


SOURCES: dict[str, Callable[[Path | None, str], Source]] = {
    "files": Files,
    "rooms": Rooms,
    **{name: partial(Public, benchmark) for name, benchmark in BENCHMARKS.items()},
    **COLLECTIONS,
}
