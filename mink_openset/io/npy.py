"""NumPy arrays: structured ones with named fields, or plain ones with a row per point."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mink_openset.io.cloud import PointCloud
from mink_openset.io.records import cannot_hold, fields_of, gather, slices


def read(path: Path, size: int) -> Iterator[PointCloud]:
    # Mapping the file checks its size against its header, and never unpickles.
    return slices(fields_of(np.lib.format.open_memmap(path, mode="r"), path), size, path)


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    np.save(stream, gather(clouds, storable)[1], allow_pickle=False)


def storable(cloud: PointCloud) -> Mapping[str, np.ndarray]:
    for name, values in cloud.fields.items():
        if values.dtype.hasobject:
            raise cannot_hold(cloud, name, "NumPy, without pickling,")
    return cloud.fields
