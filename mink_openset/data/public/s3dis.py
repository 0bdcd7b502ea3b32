"""S3DIS (Armeni et al., CVPR 2016), version 1.2, aligned or not."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import ClassVar

import numpy as np

from mink_openset.data.public import arrays
from mink_openset.data.public.annotations import read_annotations
from mink_openset.data.public.benchmark import Benchmark, Scan, listed
from mink_openset.errors import InputError, suggest
from mink_openset.io.cloud import RGB, XYZ, PointCloud
from mink_openset.progress import say

OBJECTS = "[Aa]nnotations/*.[tT][xX][tT]"
COMPLETE = 0.9  # of the room's own file


def _bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


class S3dis(Benchmark):
    """`Area_N/room/Annotations/class_i.txt`, a file for each object."""

    name, tops, copied = "s3dis", ("Area_[0-9]", "area_[0-9]"), True
    parts: ClassVar = {f"Area_{i}": rooms for i, rooms in enumerate((44, 40, 23, 49, 68, 48), 1)}

    def scans(self, root: Path) -> list[Scan]:
        found = []
        for room in listed(root, "[Aa]rea_[0-9]/*/"):
            objects = [f"{room}/{name}" for name in listed(root / room, OBJECTS)]
            if files := objects or arrays.files_in(root, room):
                found.append(Scan(room, self.part_named(PurePosixPath(room).parts[0]), room, files))
            else:
                say(f"note: {root / room} has no Annotations/*.txt, and is left out")
        return found

    def read(self, root: Path, scan: Scan) -> PointCloud:
        paths = [root / name for name in scan.files]
        if paths[0].suffix == ".npy":
            return arrays.read(paths)
        labels = np.array([self._label(path) for path in paths], np.uint8)
        whole = (root / scan.name / path for path in listed(root / scan.name, "*.txt"))
        if _bytes(paths) < COMPLETE * _bytes(whole):
            say(f"note: {root / scan.name} has far more points than its objects; is one missing?")
        xyz, color, sizes = read_annotations(paths)
        fields = dict(zip(XYZ + RGB, [*xyz.T, *color.T], strict=True))
        objects = np.arange(len(paths), dtype=np.int16)
        fields |= {"label": labels.repeat(sizes), "instance": objects.repeat(sizes)}
        return PointCloud(fields, str(root / scan.name))

    def _label(self, path: Path) -> int:
        kind = path.stem.partition("_")[0].lower()
        if codes := self.classes.get("clutter" if kind == "stairs" else kind):
            return codes[0]
        raise InputError(f"{path}: S3DIS has no class '{kind}'; {suggest(kind, self.classes)}")
