"""nuScenes-lidarseg (Caesar et al., CVPR 2020; Fong et al., RA-L 2022)."""

import json
from pathlib import Path
from typing import Any, ClassVar
from zipfile import ZipFile

import numpy as np

from mink_openset import io
from mink_openset.data.public.benchmark import (
    Benchmark,
    Labels,
    Scan,
    listed,
    read_json,
    read_labels,
)
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

# The devkit's 150 validation scenes, as first and last numbers. The other 700 train.
VALIDATION = (
    *((3, 3), (12, 18), (35, 36), (38, 39), (92, 110), (221, 221), (268, 278), (329, 332)),
    *((344, 346), (519, 524), (552, 565), (625, 627), (629, 630), (632, 638), (770, 771)),
    *((775, 775), (777, 778), (780, 784), (794, 800), (802, 802), (904, 917), (919, 931)),
    *((962, 963), (966, 969), (971, 972), (1059, 1073)),
)
VAL = {f"scene-{number:04}" for first, last in VALIDATION for number in range(first, last + 1)}
CLASSES = 16


class NuScenes(Benchmark):
    """`samples/LIDAR_TOP/*.pcd.bin` and `lidarseg/`, which the tables in `v1.0-*/` join."""

    name, tops, hidden = "nuscenes", ("v1.0-*",), ("test",)
    parts: ClassVar = {"train": 28130, "val": 6019, "test": 6008}

    def scans(self, root: Path) -> list[Scan]:
        found, there = {}, {*listed(root, "samples/*/*.pcd.bin"), *listed(root, "lidarseg/*/*")}
        # Lidarseg unpacks a folder for every version, whether or not its metadata is there.
        if not (versions := listed(root, f"{self.tops[0]}/sample_data.json")):
            raise InputError(f"{root}: has no v1.0-*/sample_data.json; unpack the metadata there")
        for tables in ((root / name).parent for name in versions):
            sweeps = _table(tables / "sample_data.json", "token", "filename", "sample_token")
            samples = dict(_table(tables / "sample.json", "token", "scene_token"))
            names = dict(_table(tables / "scene.json", "token", "name"))
            labels = dict(_table(tables / "lidarseg.json", "sample_data_token", "filename"))
            for token, sweep, sample in (row for row in sweeps if row[1] in there):
                scene = names.get(samples.get(sample), "unlisted")
                part = "val" if scene in VAL else scene if scene == "unlisted" else "train"
                part = "test" if tables.name == "v1.0-test" else part
                files = [sweep, *there & {labels.get(token)}]
                found[token] = Scan(f"{scene}/{token}", part, scene, files)
        return sorted(found.values(), key=lambda scan: (scan.place, scan.files))

    def read(self, root: Path, scan: Scan) -> PointCloud:
        cloud = io.read(root / scan.files[0])
        if len(scan.files) == 1:
            return cloud
        return cloud.with_fields({"label": read_labels(root / scan.files[1], "u1", cloud)})

    def submit(self, archive: ZipFile, labels: Labels, pretrained: bool) -> None:
        """The server numbers the classes from 1."""
        numbers, parts = np.zeros(256, np.uint8), set()
        for number, codes in enumerate(list(self.classes.values())[:CLASSES], 1):
            numbers[codes] = number
        for scan, found in labels:
            name = f"lidarseg/{scan.part}/{Path(scan.name).name}_lidarseg.bin"
            archive.writestr(name, numbers[found].tobytes())
            parts.add(scan.part)
        used = {
            "camera": False,
            "lidar": True,
            "radar": False,
            "map": False,
            "external": pretrained,
        }
        meta = {"meta": {f"use_{name}": is_used for name, is_used in used.items()}}
        for part in parts:
            archive.writestr(f"{part}/submission.json", json.dumps(meta))


def _table(path: Path, *columns: str) -> list[Any]:
    """Those columns. The 2.6 million rows of other sensors and moments are dropped as they come."""

    def wanted(row: dict[str, Any]) -> tuple[Any, ...] | None:
        labelled = row.get("is_key_frame", True) and row.get("filename", ".bin").endswith(".bin")
        return tuple(map(row.get, columns)) if labelled else None

    if not path.is_file():
        return []
    return read_json(path, lambda rows: list(filter(None, rows)), object_hook=wanted)
