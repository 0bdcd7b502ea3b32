"""ScanNet v2 (Dai et al., CVPR 2017). Its codes are NYU40's."""

import csv
import re
from pathlib import Path, PurePosixPath
from typing import ClassVar
from zipfile import ZipFile

import numpy as np

from mink_openset import io
from mink_openset.data.public import arrays
from mink_openset.data.public.benchmark import Benchmark, Labels, Scan, listed, read_json
from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, PointCloud
from mink_openset.progress import say

MESH, TABLE, LIST = "_vh_clean_2.ply", "scannetv2-labels.combined.tsv", "scannetv2_{}.txt"
# The endings of the files that label a mesh, each kind best first. `_vh_clean.` is a finer mesh's.
LABELS = ("_vh_clean_2.labels.ply",)
SEGMENTS = ("_vh_clean_2.0.010000.segs.json", "_vh_clean_2.segs.json", ".segs.json")
OBJECTS = (".aggregation.json", "_vh_clean_2.aggregation.json", "_vh_clean.aggregation.json")
LAST_CODE = 40


class ScanNet(Benchmark):
    """`scans/sceneXXXX_YY/` and `scans_test/`; or Pointcept's `train/`, `val/` and `test/`."""

    name, hidden, copied = "scannet", ("test",), True
    parts: ClassVar = {"train": 1201, "val": 312, "test": 100}
    tops = ("scans", "scans_test", *parts)

    def scans(self, root: Path) -> list[Scan]:
        found = [
            _scan(folder, part, files)
            for part in self.parts
            for folder in listed(root, f"{part}/scene*/")
            if (files := arrays.files_in(root, folder))
        ]
        parts, table = self._lists(root), _near(root, TABLE)
        for mesh in listed(root, f"scans*/scene*/scene*{MESH}"):
            stem, folder = mesh.removesuffix(MESH), PurePosixPath(mesh).parent
            files = [mesh]
            for endings in LABELS, SEGMENTS, OBJECTS:
                files += [stem + end for end in endings if (root / (stem + end)).is_file()][:1]
            unlisted = "test" if folder.parts[0] == "scans_test" else "unlisted"
            found.append(_scan(str(folder), parts.get(folder.name, unlisted), files + table))
        if unlisted_scans := sum(scan.part == "unlisted" for scan in found):
            say(
                f"note: {unlisted_scans} scenes are in no split; put {LIST.format('train')} and "
                f"{LIST.format('val')} in {root}, and run this again"
            )
        return found

    def _lists(self, root: Path) -> dict[str, str]:
        """The part of each scene that the user's lists name."""
        parts: dict[str, str] = {}
        for part in self.parts:
            for name in _near(root, LIST.format(part)):
                text = (root / name).read_text("utf-8", "replace").lower().replace("\0", "")
                for scene in re.findall(r"scene\d+_\d+", text):
                    if parts.setdefault(scene, part) != part:
                        raise InputError(
                            f"{root / name}: {scene} is also listed for {parts[scene]}"
                        )
        return parts

    def read(self, root: Path, scan: Scan) -> PointCloud:
        first, *others = paths = [root / name for name in scan.files]
        if first.suffix == ".npy":
            return self._from_positions(arrays.read(paths))
        mesh = io.read(first)
        fields = {name: mesh.require(name, "download it again", name) for name in XYZ + RGB}
        labels, segments, objects, table = (
            next((path for path in others if path.name.endswith(ending)), None)
            for ending in (LABELS, SEGMENTS, OBJECTS, TABLE)
        )
        if segments and objects:
            fields["instance"], names = _objects(segments, objects, len(mesh))
            if not labels:
                fields["label"] = _codes(names, objects, table)[fields["instance"]]
        if labels:
            codes = io.read(labels).require("labels", "download it again", "label")
            _check_length(labels, codes, len(mesh))
            # Three scenes have a few ids that NYU40 lacks, and the benchmark ignores them.
            fields["label"] = np.where(codes > LAST_CODE, 0, codes).astype(np.uint8)
        return PointCloud(fields, str(first))

    def _from_positions(self, cloud: PointCloud) -> PointCloud:
        if "position" not in cloud.fields:
            return cloud
        fields, codes = dict(cloud.fields), [codes[0] for codes in self.classes.values()]
        positions = fields.pop("position")
        if positions.min(initial=0) < -1 or positions.max(initial=0) >= 20:
            raise InputError(f"{cloud.source}: its segment20.npy is not from -1 to 19")
        labels = np.array([*codes[:20], 0], np.uint8)[positions]
        return PointCloud(fields | {"label": labels}, cloud.source)

    def submit(self, archive: ZipFile, labels: Labels, pretrained: bool) -> None:
        for scan, codes in labels:
            archive.writestr(f"{scan.name}.txt", "".join(f"{code}\n" for code in codes.tolist()))


def _scan(folder: str, part: str, files: list[str]) -> Scan:
    name = PurePosixPath(folder).name
    return Scan(name, part, name.partition("_")[0], files)


def _near(root: Path, name: str) -> list[str]:
    """A file that comes apart from the scans: in their folder, a little below, or just above."""
    return [path for depth in ("", "*/", "*/*/", "../") for path in listed(root, depth + name)][:1]


def _check_length(path: Path, values: np.ndarray, vertices: int) -> None:
    if len(values) != vertices:
        raise InputError(
            f"{path}: has {len(values):,} values for {vertices:,} vertices; download both again"
        )


def _objects(segments: Path, objects: Path, vertices: int) -> tuple[np.ndarray, dict[int, str]]:
    """Each vertex's object or -1, and each object's name."""
    of_vertex = read_json(segments, lambda found: np.array(found["segIndices"], np.int64))
    _check_length(segments, of_vertex, vertices)
    groups = read_json(
        objects,
        lambda found: [
            (group.get("objectId", number), group["label"], group["segments"])
            for number, group in enumerate(found["segGroups"])
        ],
    )
    owners = {segment: number for number, _, own in groups for segment in own}
    distinct, rows = np.unique(of_vertex, return_inverse=True)
    instances = np.array([owners.get(segment, -1) for segment in distinct.tolist()], np.int16)
    return instances[rows], {number: name for number, name, _ in groups}


def _codes(names: dict[int, str], objects: Path, table: Path | None) -> np.ndarray:
    """Of each object by its number, and last that of no object."""
    if table is None:
        raise InputError(f"{objects}: its names need {TABLE}; put that beside scans/")
    rows = csv.DictReader(table.read_text("utf-8-sig", "replace").splitlines(), delimiter="\t")
    try:
        known = {row["raw_category"]: int(row["nyu40id"] or 0) for row in rows}
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{table}: line {rows.line_num} has no raw_category and nyu40id; download it again"
        ) from error
    codes = np.zeros(max(names, default=0) + 2, np.uint8)
    for number, name in names.items():
        if name not in known:
            raise InputError(f"{objects}: '{name}' is not in {table}; download both again")
        codes[number] = known[name]
    return codes
