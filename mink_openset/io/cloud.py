"""A scan as its file holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mink_openset.errors import InputError

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
INTENSITY = ("intensity", "remission", "reflectance")


@dataclass(frozen=True)
class PointCloud:
    """Every field of every point, with the names, types and order of its source.

    Attributes:
        fields: arrays with one row per point.
        source: the file or scene, for messages.
        extras: whatever else the file held, for the writer of the same format to put back.
    """

    fields: Mapping[str, np.ndarray]
    source: str
    extras: object = None

    @classmethod
    def from_arrays(
        cls, xyz: ArrayLike, color: ArrayLike | None = None, intensity: ArrayLike | None = None
    ) -> "PointCloud":
        points = np.asarray(xyz)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(
                f"points: the shape is {points.shape}; pass (N, 3), and color= or intensity= apart"
            )
        fields = dict(zip(XYZ, points.T, strict=True))
        for name, values, names in (("color", color, RGB), ("intensity", intensity, INTENSITY[:1])):
            if values is not None:
                columns = np.column_stack([np.asarray(values)])
                if columns.shape != (len(points), len(names)):
                    raise InputError(
                        f"{name}: the shape is {np.shape(values)}; "
                        f"pass {len(points)} rows of {len(names)}"
                    )
                fields |= zip(names, columns.T, strict=True)
        return cls(fields, "points")

    def __len__(self) -> int:
        return len(next(iter(self.fields.values())))

    def find(self, *names: str) -> np.ndarray | None:
        """The first of these fields, whatever its case, with or without CloudCompare's prefix."""
        found = {key.lower().removeprefix("scalar_"): key for key in reversed(list(self.fields))}
        return next((self.fields[found[n.lower()]] for n in names if n.lower() in found), None)

    def require(self, what: str, way_out: str, *names: str) -> np.ndarray:
        """Like `find`, for a field that must be there and hold one number per point."""
        values = self.find(*names)
        if values is None:
            raise InputError(
                f"{self.source}: has no {what} (its fields are {', '.join(self.fields)}); {way_out}"
            )
        if values.ndim != 1 or values.dtype.kind not in "iuf":
            raise InputError(f"{self.source}: its {what} is not one number per point; {way_out}")
        return values

    def xyz(self) -> np.ndarray:
        """(3, N) float64 coordinates."""
        axes = [self.require(f"{a} coordinate", "export it with x, y and z", a) for a in XYZ]
        return np.array(axes, np.float64)

    def with_fields(self, added: Mapping[str, np.ndarray]) -> "PointCloud":
        """The same cloud with these fields, which replace any of the same name."""
        return replace(self, fields={**self.fields, **added})

    def records(self) -> np.ndarray:
        """The points as one structured array."""
        kinds = [(name, values.dtype, values.shape[1:]) for name, values in self.fields.items()]
        records = np.empty(len(self), kinds)
        for name, values in self.fields.items():
            records[name] = values
        return records
