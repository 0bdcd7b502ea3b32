"""The clouds that the engines are timed on. The kernels were tuned on others of the same kinds."""

from dataclasses import dataclass

import numpy as np

from mink_openset import io
from mink_openset.data.frame import to_scene
from mink_openset.data.rooms import generate_room
from mink_openset.data.scene import Scene
from mink_openset.data.transforms import nearest
from mink_openset.io.cloud import PointCloud


@dataclass(frozen=True)
class Input:
    points: Scene
    sizes: list[int]
    voxel_size: float

    @classmethod
    def of(cls, clouds, voxel_size):
        scenes = [to_scene(cloud, [], voxel_size)[0] for cloud in clouds]
        return cls(Scene.join(scenes), [len(scene) for scene in scenes], voxel_size)


def sweep(data, tuning):
    return data / f"semantickitti/sequences/{'00' if tuning else '07'}/velodyne/000000.bin"


def _sweeps(data, tuning):
    """A batch of the `semantickitti` recipe."""
    places = ["00", "01"] if tuning else ["04", "06", "07"]
    folders = (data / f"semantickitti/sequences/{place}/velodyne" for place in places)
    paths = sorted(path for folder in folders for path in folder.glob("*.bin"))
    return map(io.read, paths[:8])


def _tile(data, tuning):
    name = "train/town_77050_627755" if tuning else "val/town_77060_627755"
    return io.read(data / f"airborne/{name}.laz")


def _patches(tuning):
    """Sixteen clouds of 2,000 points, each around a place in a room."""
    for number in range(16):
        xyz = generate_room(number + (100 if tuning else 200)).xyz().T
        yield PointCloud.from_arrays(xyz[nearest(xyz, xyz[0], 2000)])


INPUTS = {
    "street 5 cm": lambda data, tuning: Input.of([io.read(sweep(data, tuning))], 0.05),
    "street 15 cm": lambda data, tuning: Input.of([io.read(sweep(data, tuning))], 0.15),
    "8 streets 5 cm": lambda data, tuning: Input.of(_sweeps(data, tuning), 0.05),
    "room 2 cm": lambda _, tuning: Input.of([generate_room(100 if tuning else 200)], 0.02),
    "aerial 30 cm": lambda data, tuning: Input.of([_tile(data, tuning)], 0.3),
    "16 × 2,000 points": lambda _, tuning: Input.of(_patches(tuning), 0.02),
}
GENERATED = ["room 2 cm", "16 × 2,000 points"]
FOR_A_CPU = [name for name in INPUTS if name != "8 streets 5 cm"]


def repeated(given, times):
    """One cloud of that many copies side by side."""
    step = np.array([np.ptp(given.points.xyz[:, 0]), 0, 0], np.float32)
    copies = [Scene(given.points.xyz + i * step, given.points.labels) for i in range(times)]
    return Input(Scene.join(copies), [times * len(given.points)], given.voxel_size)
