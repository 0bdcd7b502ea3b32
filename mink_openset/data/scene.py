"""A scan as the network meets it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from mink_openset.errors import InputError
from mink_openset.io.cloud import INTENSITY, RGB, PointCloud

IGNORED = -1
UNKNOWN = -2

WIDEST = 1_000_000  # In voxels. Turned any way, that still fits the grid's keys.
BRIGHTEST = 4.0  # In medians. Retroreflectors can be a hundred times that.


@dataclass(frozen=True)
class Scene:
    """Points with finite positions, z up.

    Attributes:
        xyz: (N, 3) float32 metres from the scan's median point, which anchors the voxel grid.
        labels: (N,) int16. 0 to C - 1 are the known classes and C marks simulated unknowns;
            the rest are UNKNOWN or IGNORED.
        color: (N, 3) float32 in [0, 1], if the model takes it.
        intensity: (N,) float32 in units of the scan's median, if the model takes it.
    """

    xyz: np.ndarray
    labels: np.ndarray
    color: np.ndarray | None = None
    intensity: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.xyz)

    @classmethod
    def join(cls, scenes: Sequence["Scene"]) -> "Scene":
        names = [name for name, array in vars(scenes[0]).items() if array is not None]
        return cls(**{name: np.concatenate([getattr(s, name) for s in scenes]) for name in names})

    def take(self, rows: np.ndarray) -> "Scene":
        return Scene(**{name: a.take(rows, 0) for name, a in vars(self).items() if a is not None})


def to_scene(
    cloud: PointCloud,
    features: Collection[str],
    voxel_size: float,
    labels: np.ndarray | None = None,
) -> tuple[Scene, np.ndarray]:
    """The scene, with the fields that `features` need, and the rows of the cloud that it holds."""
    xyz, rows = cloud.metres()
    if len(rows):
        xyz -= np.median(xyz, axis=1, keepdims=True)
        if (width := np.ptp(xyz, axis=1).max()) > WIDEST * voxel_size:
            raise InputError(
                f"{cloud.source}: is {width:.3g} m wide, and the limit is {WIDEST:,} voxels of "
                f"{voxel_size} m; check its units, and remove stray points"
            )
    scene = Scene(
        xyz=np.ascontiguousarray(xyz.T, np.float32),
        labels=np.full(len(rows), IGNORED, np.int16) if labels is None else labels[rows],
        color=_color(cloud)[rows] if "color" in features else None,
        intensity=_intensity(cloud, rows) if "intensity" in features else None,
    )
    return scene, rows


def _way_out(field: str) -> str:
    return f"the model takes {field}, so add it, or train without it in data.features"


def _color(cloud: PointCloud) -> np.ndarray:
    """Files hold colour as fractions, as 8 bits or as 16, and only the values tell which."""
    packed = None if cloud.key("red", "r") else cloud.find("rgb", "rgba")
    if (
        packed is not None and packed.ndim == 1 and packed.itemsize == 4
    ):  # As PCL does, in any type.
        words = np.ascontiguousarray(packed).view(packed.dtype.byteorder + "u4")
        return np.stack([words >> bits & 255 for bits in (16, 8, 0)], 1).astype(np.float32) / 255
    channels = [
        cloud.require(f"color field '{c}'", _way_out("color"), c, c[0], f"diffuse_{c}") for c in RGB
    ]
    color = np.nan_to_num(np.stack(channels, 1).astype(np.float32), posinf=0)
    top = color.max(initial=0)
    if color.min(initial=0) < 0 or top > 65535:
        raise InputError(f"{cloud.source}: its color is outside 0 to 65535; check the columns")
    fractions = channels[0].dtype.kind == "f" and top < 2
    return np.minimum(color / (1 if fractions else 255 if top <= 255 else 65535), 1)


def _intensity(cloud: PointCloud, rows: np.ndarray) -> np.ndarray:
    """Sensors scale intensity as they like, so each scan is measured against its own median."""
    values = cloud.require("intensity", _way_out("intensity"), *INTENSITY)[rows].astype(np.float32)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    if (values < 0).any():  # A scale such as decibels; the percentile passes over a stray value.
        values = np.maximum(values - min(np.percentile(values, 1), 0), 0)
    lit = values[values > 0]
    return np.minimum(values / np.median(lit), BRIGHTEST) if len(lit) else values
