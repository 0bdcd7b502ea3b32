"""A scan as its file holds it."""

import re
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mink_openset.errors import InputError
from mink_openset.io.crs import Crs, settled

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
INTENSITY = ("intensity", "remission", "reflectance", "reflectivity", "i")
RETURNS = ("return_number", "number_of_returns")
LABELS = ("label", "labels", "classification", "class", "semantic", "segment", "category")
PREDICTED = ("predicted_class", "confidence", "unknown_score", "is_unknown")
NOTE, LONGEST_NOTE = "mink-openset", 65_535  # what files call it; the most that LAS holds
AXES = {
    "x": ("x", "easting", "east", "longitude", "lon", "e"),
    "y": ("y", "northing", "north", "latitude", "lat", "n"),
    "z": ("z", "elevation", "height", "altitude", "elev", "alt", "h"),
}


def plain_name(name: str) -> str:
    """Without case, spaces, CloudCompare's prefix or a note that the unit is metres."""
    return re.sub(r"^scalar_|\s*[(\[]m[)\]]$|[\s_]", "", name.lower())


def is_prediction(fields: Iterable[str]) -> bool:
    return set(PREDICTED) <= set(fields)


def axis_named(name: str) -> str | None:
    return next((axis for axis, names in AXES.items() if plain_name(name) in names), None)


class Packed(Mapping[str, np.ndarray]):
    """Fields that are decoded from an array of records only when they are asked for."""

    array: np.ndarray

    @abstractmethod
    def take(self, rows: np.ndarray | slice) -> "Packed": ...


@dataclass(frozen=True)
class PointCloud:
    """Every field of every point, with the names, types and order of its source.

    Attributes:
        fields: arrays with one row per point.
        source: the file or scene, for messages.
        extras: whatever else the file held, for the writer of the same format to put back.
        changed: the fields that have been added or replaced since it was read.
        note: ASCII text on a prediction. LAS, PLY and PCD have room for it.
    """

    fields: Mapping[str, np.ndarray]
    source: str
    extras: object = None
    crs: Crs | None = None
    changed: tuple[str, ...] = ()
    note: str | None = None

    @classmethod
    def from_arrays(
        cls,
        xyz: ArrayLike,
        color: ArrayLike | None = None,
        intensity: ArrayLike | None = None,
        returns: ArrayLike | None = None,
    ) -> "PointCloud":
        points = np.asarray(xyz)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(
                f"points: the shape is {points.shape}; pass (N, 3), and color= or intensity= apart"
            )
        fields = dict(zip(XYZ, points.T, strict=True))
        for name, values, names in (
            ("color", color, RGB),
            ("intensity", intensity, INTENSITY[:1]),
            ("returns", returns, RETURNS),
        ):
            if values is not None:
                columns = np.column_stack([np.asarray(values)])
                if columns.shape != (len(points), len(names)):
                    raise InputError(
                        f"{name}: the shape is {np.shape(values)}; "
                        f"pass {len(points)} rows of {len(names)}"
                    )
                fields |= zip(names, columns.T, strict=True)
        return cls(fields, "points")

    @classmethod
    def join(cls, clouds: Sequence["PointCloud"]) -> "PointCloud":
        """Like `take`, this carries only the fields and the CRS."""
        first = clouds[0]
        fields = {name: np.concatenate([c.fields[name] for c in clouds]) for name in first.fields}
        return cls(fields, first.source, crs=first.crs)

    def take(self, rows: np.ndarray | slice) -> "PointCloud":
        if isinstance(self.fields, Packed):
            return PointCloud(self.fields.take(rows), self.source, crs=self.crs)
        fields = {name: values[rows] for name, values in self.fields.items()}
        return PointCloud(fields, self.source, crs=self.crs)

    def __len__(self) -> int:
        packed = self.extras if isinstance(self.extras, Packed) else self.fields
        return len(packed.array if isinstance(packed, Packed) else next(iter(packed.values())))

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

    def axes(self) -> list[np.ndarray]:
        return [self.require(f"{a} coordinate", "export it with x, y and z", *AXES[a]) for a in XYZ]

    def xyz(self) -> np.ndarray:
        """(3, N) float64 coordinates."""
        return np.array(self.axes(), np.float64)

    def units(self) -> Crs | None:
        """Its CRS, or what its fields' names say of one."""
        if self.crs is None and plain_name(self.key(*AXES["x"]) or "").startswith("lon"):
            return Crs("longitude and latitude", unit=None)
        return self.crs

    def metres(self, crs: Crs | None = None) -> tuple[np.ndarray, np.ndarray, Crs]:
        """(3, N) positions of the points that have one, their rows, and the CRS that converted
        them. Pass that back for other parts of the same scan."""
        xyz = self.xyz()
        if (finite := np.isfinite(xyz)).all():
            rows = np.arange(len(self))
        else:
            xyz = xyz.take(rows := np.flatnonzero(finite.all(0)), 1)
        crs = crs or settled(self.units(), xyz, self.source)
        return crs.to_metres(xyz), rows, crs

    @property
    def classified(self) -> bool:
        """Whether a prediction wrote its `classification`, which is then no truth."""
        return '"classified": true' in (self.note or "")

    def with_fields(self, added: Mapping[str, np.ndarray]) -> "PointCloud":
        """The same cloud with these fields, which replace any of the same name."""
        fields = ChainMap(dict(added), self.fields)  # type: ignore[arg-type]
        return replace(self, fields=fields, changed=tuple(dict.fromkeys([*self.changed, *added])))
