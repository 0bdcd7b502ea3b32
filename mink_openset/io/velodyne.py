"""Raw float32 sweeps: KITTI's `.bin`, and nuScenes' `.pcd.bin` with a fifth column."""

from pathlib import Path

import numpy as np

from mink_openset.io.cloud import XYZ, PointCloud


def read(path: Path) -> PointCloud:
    names = [*XYZ, "intensity", *(["ring"] if path.name.lower().endswith(".pcd.bin") else [])]
    size, record = path.stat().st_size, 4 * len(names)
    if size % record:
        raise ValueError(f"{size:,} bytes is no whole number of {record}-byte points")
    columns = np.fromfile(path, "<f4").reshape(-1, len(names)).T
    return PointCloud(dict(zip(names, columns, strict=True)), str(path))
