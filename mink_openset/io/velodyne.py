"""Raw float32 sweeps: KITTI's `.bin`, and nuScenes' `.pcd.bin` with a fifth column."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mink_openset.io.cloud import XYZ, PointCloud
from mink_openset.io.records import slices


def read(path: Path, size: int) -> Iterator[PointCloud]:
    names = [*XYZ, "intensity", *(["ring"] if path.name.lower().endswith(".pcd.bin") else [])]
    length, record = path.stat().st_size, 4 * len(names)
    if length % record:
        raise ValueError(f"{length:,} bytes is no whole number of {record}-byte points")
    table = np.memmap(path, "<f4", "r").reshape(-1, len(names))
    # The format has no header, so only the values can show that the bytes are something else.
    start = np.abs(table[:1000, :3])
    absurd = np.isfinite(start) & ((start > 1e9) | ((start > 0) & (start < 1e-25)))
    if absurd.mean() > 0.1 or (
        length > 100 and table[:1000].tobytes().replace(b"\0", b"\xff").isascii()
    ):
        raise ValueError("its values are no float32 coordinates")
    return slices(dict(zip(names, table.T, strict=True)), size, path)
