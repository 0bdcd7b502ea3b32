"""NumPy arrays: structured ones with named fields, or plain ones with a row per point."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, PointCloud

# Other widths have rival conventions, so their further columns are kept but given no meaning.
COLUMNS = {4: (*XYZ, "intensity"), 6: (*XYZ, *RGB)}


def read(path: Path) -> PointCloud:
    # Mapping the file checks its size against its header, and never unpickles.
    array = np.array(np.lib.format.open_memmap(path, mode="r"))
    if array.dtype.names and array.ndim == 1:
        return PointCloud({name: array[name] for name in array.dtype.names}, str(path))
    if array.ndim != 2 or not 3 <= array.shape[1] <= 256:
        raise InputError(f"{path}: its shape is {array.shape}; save one row per point, x y z first")
    width = array.shape[1]
    names = COLUMNS.get(width, (*XYZ, *(f"column_{i}" for i in range(3, width))))
    return PointCloud(dict(zip(names, array.T, strict=True)), str(path))


def write(cloud: PointCloud, stream: BinaryIO) -> None:
    records = cloud.records()
    if records.dtype.hasobject:
        raise InputError(f"{cloud.source}: .npy cannot hold its list fields; write .ply")
    np.save(stream, records, allow_pickle=False)
