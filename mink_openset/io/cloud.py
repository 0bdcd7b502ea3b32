"""A scan as its file holds it."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mink_openset.errors import InputError
from mink_openset.io.crs import Crs, to_metres

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
INTENSITY = ("intensity", "remission", "reflectance", "reflectivity", "i")
LABELS = ("label", "labels", "classification", "class", "semantic", "segment", "category")
AXES = {
    "x": ("x", "easting", "east", "longitude", "lon", "e"),
    "y": ("y", "northing", "north", "latitude", "lat", "n"),
    "z": ("z", "elevation", "height", "altitude", "elev", "alt", "h"),
}


def plain_name(name: str) -> str:
    """Without case, spaces, CloudCompare's prefix or a note that the unit is metres."""
    return re.sub(r"^scalar_|\s*[(\[]m[)\]]$|[\s_]", "", name.lower())


def axis_named(name: str) -> str | None:
    return next((axis for axis, names in AXES.items() if plain_name(name) in names), None)


@dataclass(frozen=True)
class PointCloud:
    """Every field of every point, with the names, types and order of its source.

    Attributes:
        fields: arrays with one row per point.
        source: the file or scene, for messages.
        extras: whatever else the file held, for the writer of the same format to put back.
        changed: the fields that have been added or replaced since it was read.
    """

    fields: Mapping[str, np.ndarray]
    source: str
    extras: object = None
    crs: Crs | None = None
    changed: tuple[str, ...] = ()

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

    def key(self, *names: str) -> str | None:
        """The first of these fields that it has, as it spells the name."""
        keys = {plain_name(key): key for key in reversed(list(self.fields))}
        return next((keys[name] for name in map(plain_name, names) if name in keys), None)

    def find(self, *names: str) -> np.ndarray | None:
        key = self.key(*names)
        return None if key is None else self.fields[key]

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
        axes = [self.require(f"{a} coordinate", "export it with x, y and z", *AXES[a]) for a in XYZ]
        return np.array(axes, np.float64)

    def metres(self) -> tuple[np.ndarray, np.ndarray]:
        """(3, N) float64 positions of the points that have one, and those points' rows."""
        xyz, crs = self.xyz(), self.crs
        rows = np.flatnonzero(np.isfinite(xyz).all(0))
        if crs is None and plain_name(self.key(*AXES["x"]) or "").startswith("lon"):
            crs = Crs("longitude and latitude", unit=None)
        return to_metres(xyz.take(rows, 1), crs, self.source), rows

    def with_fields(self, added: Mapping[str, np.ndarray]) -> "PointCloud":
        """The same cloud with these fields, which replace any of the same name."""
        fields = ChainMap(dict(added), self.fields)  # type: ignore[arg-type]
        return replace(self, fields=fields, changed=tuple(dict.fromkeys([*self.changed, *added])))
