"""Points stay as the file's own records, so that the writer can hand them back bit for bit."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import laspy
import numpy as np

from mink_openset.io.cloud import NOTE, XYZ, Packed, PointCloud
from mink_openset.io.las.crs import crs_of

STEP = 1_000_000  # Points decoded at a time, so that a false count claims no memory.
EXACT = "exact_"  # An extra field with the values that a standard one could not hold.


@dataclass(frozen=True, eq=False)
class Records(Packed):
    header: laspy.LasHeader
    array: np.ndarray

    @cached_property
    def dimensions(self) -> dict[str, str]:
        """The name of each field in the records."""
        names = list(self.header.point_format.dimension_names)
        found = {name: name for name in (*XYZ, *names[3:])}
        for name in [*XYZ, *self.header.point_format.standard_dimension_names]:
            if EXACT + name in found:
                found[name] = found.pop(EXACT + name)
        return found

    def take(self, rows: np.ndarray | slice) -> "Records":
        return Records(self.header, self.array[rows])

    def __getitem__(self, name: str) -> np.ndarray:
        header = self.header
        points = laspy.ScaleAwarePointRecord(
            self.array, header.point_format, header.scales, header.offsets
        )
        return np.asarray(points[self.dimensions[name]])

    def __contains__(self, name: object) -> bool:
        return name in self.dimensions

    def __iter__(self) -> Iterator[str]:
        return iter(self.dimensions)

    def __len__(self) -> int:
        return len(self.dimensions)


def read(path: Path, size: int) -> Iterator[PointCloud]:
    _check_counts(path)
    with laspy.open(path) as file:
        header = file.header
        crs, left = crs_of(header), header.point_count
        notes = (v.record_data.decode("latin-1") for v in header.vlrs if v.user_id == NOTE)
        note = next(notes, None)
        if not header.are_points_compressed:
            end = header.start_of_first_evlr if header.number_of_evlrs else path.stat().st_size
            if header.offset_to_point_data + left * header.point_format.size > end:
                raise ValueError(f"its header promises {left:,} points")
        while True:
            count = min(size, left)
            steps = (min(STEP, count - start) for start in range(0, max(count, 1), STEP))
            parts = [file.read_points(step).array.view(np.uint8) for step in steps]
            array = parts[0] if len(parts) == 1 else np.concatenate(parts)
            records = Records(header, array.view(header.point_format.dtype()))
            yield PointCloud(records, str(path), records, crs, note=note)
            if not (left := left - count):
                return


def _check_counts(path: Path) -> None:
    """laspy and lazrs believe them: one would loop for hours, and the other abort the process."""
    length = path.stat().st_size
    with path.open("rb") as stream:
        header = stream.read(375)
        start, records, point_format = struct.unpack_from("<IIB", header, 96)
        place, extended = struct.unpack_from("<QI", header, 235) if header[25] >= 4 else (0, 0)
        if start > length or 54 * records > start:
            raise ValueError("its header does not fit it")
        for _ in range(extended):
            stream.seek(min(place + 20, length))
            place += 60 + int.from_bytes(stream.read(8), "little")
            if place > length:
                raise ValueError("its last records are missing")
        if point_format & 0x80 and start + 8 < length:  # LAZ begins with its chunk table's place.
            stream.seek(start)
            if (table := struct.unpack("<q", stream.read(8))[0]) > start:
                stream.seek(min(table + 4, length))
                if table + 8 > length or 20 * (struct.unpack("<I", stream.read(4))[0] - 1) > length:
                    raise ValueError("its table of chunks is missing")
