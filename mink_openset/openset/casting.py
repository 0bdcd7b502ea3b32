"""Unknown objects of no particular kind, scanned by the same rays that scanned the scene."""

from dataclasses import replace

import numpy as np
import scipy

from mink_openset.data.scene import Scene
from mink_openset.data.solids import BOX, CYLINDER, ELLIPSOID, Solid, cast, yaw
from mink_openset.data.transforms import nearest
from mink_openset.openset.sites import Site, towards

MOST_PARTS = 7
LOOKS, DONORS = [0.6, 0.25, 0.15], 6  # the odds of an object's materials, and the points of each


def cast_object(
    scene: Scene, some: Scene, site: Site, voxel: float, rng: np.random.Generator
) -> tuple[Scene, np.ndarray]:
    """The object, and the rows of the scene whose rays it takes. `some` samples the scene."""
    solids, found = _solids(site.size, site.foot, rng), []
    centre, radius = site.foot + site.size * (0, 0, 0.5), 0.6 * float(np.linalg.norm(site.size))
    waves, phases = rng.normal(0, rng.uniform(0.2, 1) / voxel, (3, 4)), rng.uniform(0, 7, 4)
    bumps, noise = voxel * 0.4 * rng.random() ** 2, voxel * 0.03 * 5 ** rng.random()
    porous = rng.random(len(solids)) * (rng.random(len(solids)) < 0.15)
    for number, origin in enumerate(site.viewpoints):
        rows = towards(scene.xyz, site.viewpoints, number, centre, radius)
        rays = scene.xyz.take(rows, 0) - origin
        lengths = np.sqrt(np.einsum("ij,ij->i", rays, rays)) + 1e-9
        rays /= lengths[:, None]
        ranges, parts = cast(solids, origin, rays)
        hit = np.flatnonzero((ranges < lengths) & (rng.random(len(rows)) >= porous[parts]))
        rays, ranges = rays[hit], ranges[hit, None]
        ranges += bumps * np.sin((origin + ranges * rays) @ waves + phases).sum(1, keepdims=True)
        found.append((rows[hit], origin + rng.normal(ranges, noise) * rays, parts[hit]))
    rows, xyz, parts = map(np.concatenate, zip(*found, strict=True))

    # Each part looks as some real spot does. Dark ones lose returns, and a pulse gives only one.
    looks = rng.choice(len(LOOKS), MOST_PARTS, p=LOOKS)[parts]
    piece = some.take(_materials(some, rng)[looks, rng.integers(DONORS, size=len(rows))])
    returned = rng.random(len(rows)) >= (0.7 * rng.random(MOST_PARTS) ** 4)[parts]
    if scene.returns is not None:
        returned &= ~scene.returns[rows, 1]
        piece = replace(piece, returns=np.zeros((len(rows), 2), bool))
    piece = replace(piece, xyz=xyz.astype(np.float32))
    return piece.take(np.flatnonzero(returned)), rows


def _materials(some: Scene, rng: np.random.Generator) -> np.ndarray:
    """For each look, a few rows that lie together. Every class is as likely to give them."""
    spots = []
    for label in rng.choice(np.unique(some.labels), len(LOOKS)):
        rows = np.flatnonzero(some.labels == label)
        near = nearest(some.xyz[rows], some.xyz[rows[0]], min(DONORS, len(rows)))
        spots.append(np.resize(rows[near], DONORS))
    return np.array(spots)


def _solids(size: np.ndarray, foot: np.ndarray, rng: np.random.Generator) -> list[Solid]:
    """A few boxes, cylinders and ellipsoids that overlap, and stand at `foot`."""
    count, rotation = rng.integers(1, MOST_PARTS + 1), scipy.spatial.transform.Rotation
    shares = rng.uniform(0.15, 1, (count, 3))
    shares[0] = rng.uniform(0.7 if count > 1 else 1, 1, 3)
    thin = rng.random((count, 3)) < rng.choice([0, 0.3])
    thin[0] &= count > 3
    halves = np.where(thin, 0.06, shares) * size / 2
    places = rng.uniform(-1.4, 1.4, (count, 3)).clip(-1, 1) * (size / 2 - halves)
    places[:, 2] -= (places - halves)[:, 2].min()

    leaning = rng.random((count, 1)) < rng.choice([0, 0.5])
    leans = rotation.from_rotvec(leaning * rng.normal(0, 0.4, (count, 3))).as_matrix()
    heading = yaw(rng.uniform(0, 2 * np.pi)).as_matrix()
    shapes = rng.choice([BOX, CYLINDER, ELLIPSOID], count, p=[0.5, 0.3, 0.2])
    # A cylinder is round along its first two axes, so it lies down when they are rolled.
    return [
        Solid(shape, foot + heading @ place, np.roll(heading @ lean * half, rng.integers(3), 1))
        for shape, place, lean, half in zip(shapes, places, leans, halves, strict=True)
    ]
