"""From a file's values to the network's: what holds for a whole scan, and so for all its tiles."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from mink_openset.data.scene import IGNORED, Scene
from mink_openset.errors import InputError
from mink_openset.io.cloud import INTENSITY, RETURNS, RGB, XYZ, PointCloud
from mink_openset.io.crs import Crs
from mink_openset.jit import serial

SAMPLE_POINTS = 3_000_000  # A frame is measured on this many, or on all.
WIDEST = 1_000_000  # In voxels. Turned any way, that still fits the grid's keys.
BRIGHTEST = 4.0  # In medians. Retroreflectors can be a hundred times that.
# Files round to millimetres or so. Off those, no point lies on a voxel's face, where rounding would
# put it on either side.
OFF_THE_LATTICE = 0.00037


def essentials(cloud: PointCloud, features: Collection[str]) -> PointCloud:
    """The position, and the fields that `features` need, under their plain names."""

    def field(feature: str, *names: str) -> np.ndarray:
        way_out = f"the model takes {feature}, so add it, or train without it in data.features"
        what = feature if feature == names[0] else f"{feature} field '{names[0]}'"
        return cloud.require(what, way_out, *names)

    fields = dict(zip(XYZ, cloud.axes(), strict=True))
    if "color" in features:
        packed = None if cloud.key("red", "r") else cloud.find("rgb", "rgba")
        if packed is not None and packed.ndim == 1 and packed.itemsize == 4:  # PCL's, in any type
            words = np.ascontiguousarray(packed).view(packed.dtype.byteorder + "u4")
            fields |= zip(RGB, (words >> bits & 255 for bits in (16, 8, 0)), strict=True)
        else:
            fields |= {c: field("color", c, c[0], f"diffuse_{c}") for c in RGB}
    if "intensity" in features:
        fields["intensity"] = field("intensity", *INTENSITY)
    if "returns" in features:
        fields |= {name: field("returns", name) for name in RETURNS}
    return PointCloud(fields, cloud.source, crs=cloud.units())


def sample(clouds: Iterable[PointCloud], features: Collection[str], total: int) -> PointCloud:
    """The `essentials` of evenly spaced points. `total` counts all that will share the frame."""
    step, seen, parts = _step(total), 0, []
    for cloud in clouds:
        if step == 1:
            parts.append(essentials(cloud, features))
        else:  # `join` copies, or the slice would keep its whole part in memory.
            some = cloud.take(slice(-seen % step, None, step))
            parts.append(PointCloud.join([essentials(some, features)]))
        seen += len(cloud)
    return PointCloud.join(parts)


@dataclass(frozen=True)
class Frame:
    """Attributes:
    origin: (3, 1) metres. It is the median point, and anchors the voxel grid.
    white: the file's value for full colour: 1, 255 or 65535. Only the values tell which.
    dark, median: of the intensity. Sensors scale it as they like, so it is taken in medians.
    """

    crs: Crs
    origin: np.ndarray
    white: float
    dark: float
    median: float

    @classmethod
    def of(cls, cloud: PointCloud) -> "Frame":
        """Measures a cloud's `essentials`."""
        xyz, rows, crs = cloud.metres()
        middle = np.median(xyz, 1, keepdims=True, overwrite_input=True) if len(rows) else 0
        return cls(
            crs, middle + np.full((3, 1), OFF_THE_LATTICE), _white(cloud), *_light(cloud, rows)
        )

    def place(self, cloud: PointCloud) -> tuple[np.ndarray, np.ndarray]:
        """(3, N) float64 metres from the origin, and those points' rows."""
        xyz, rows, _ = cloud.metres(self.crs)
        xyz -= self.origin
        return xyz, rows

    def scene(
        self, cloud: PointCloud, xyz: np.ndarray, rows: np.ndarray, labels: np.ndarray | None
    ) -> Scene:
        """Those rows of a cloud's `essentials`, at (N, 3) positions."""
        fields, color, intensity, returns = cloud.fields, None, None, None
        if "red" in fields:
            color = np.stack([_finite(fields[c], rows) for c in RGB], 1)
            color = (color / np.float32(self.white)).clip(0, 1)
        if "intensity" in fields:
            values = _finite(fields["intensity"], rows) - np.float32(self.dark)
            intensity = (values / np.float32(self.median)).clip(0, BRIGHTEST)
        if RETURNS[0] in fields:
            number, count = (fields[name][rows] for name in RETURNS)
            returns = np.stack([number > 1, number < count], 1)
        labels = np.full(len(rows), IGNORED, np.int16) if labels is None else labels[rows]
        return Scene(xyz, labels, color, intensity, returns, -self.origin[:, 0])


def to_scene(
    cloud: PointCloud,
    features: Collection[str],
    voxel_size: float,
    labels: np.ndarray | None = None,
) -> tuple[Scene, np.ndarray]:
    """A whole cloud as one scene, and the rows of the cloud that it holds."""
    cloud = essentials(cloud, features)
    frame = Frame.of(cloud.take(slice(None, None, _step(len(cloud)))))
    xyz, rows = frame.place(cloud)
    check_width(xyz, voxel_size, cloud.source)
    return frame.scene(cloud, local(xyz, np.arange(len(rows)), np.zeros(3)), rows, labels), rows


@serial
def local(xyz: np.ndarray, points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(points, 3) float32 positions from the origin, out of (3, N) float64 ones."""
    found = np.empty((len(points), 3), np.float32)
    for i, point in enumerate(points):
        for axis in range(3):
            found[i, axis] = xyz[axis, point] - origin[axis]
    return found


def check_width(xyz: np.ndarray, voxel_size: float, source: str) -> None:
    if xyz.size and not (width := np.ptp(xyz, axis=1).max()) <= WIDEST * voxel_size:
        raise InputError(
            f"{source}: is {width:.3g} m wide, and the limit is {WIDEST:,} voxels of "
            f"{voxel_size} m; check its units, and remove stray points"
        )


def _step(points: int) -> int:
    return max(-(-points // SAMPLE_POINTS), 1)


def _finite(values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    floats = values[rows].astype(np.float32)
    return np.nan_to_num(floats, False, posinf=0, neginf=0) if values.dtype.kind == "f" else floats


def _white(cloud: PointCloud) -> float:
    if "red" not in cloud.fields:
        return 1
    color = np.stack([_finite(cloud.fields[c], slice(None)) for c in RGB])
    top = color.max(initial=0)
    if color.min(initial=0) < 0 or top > 65535:
        raise InputError(f"{cloud.source}: its color is outside 0 to 65535; check the columns")
    return 1 if cloud.fields["red"].dtype.kind == "f" and top < 2 else 255 if top <= 255 else 65535


def _light(cloud: PointCloud, rows: np.ndarray) -> tuple[float, float]:
    if "intensity" not in cloud.fields:
        return 0, 1
    values, dark = _finite(cloud.fields["intensity"], rows), 0.0
    if (values < 0).any():  # A scale such as decibels; the percentile passes over a stray value.
        dark = min(float(np.percentile(values, 1)), 0)
    lit = values[values > dark]
    return dark, float(np.median(lit, overwrite_input=True)) - dark if len(lit) else 1
