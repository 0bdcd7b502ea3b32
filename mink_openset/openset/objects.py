"""RayCaM's simulator: unknown objects that stand in the scan, and cast shadows in it."""

import numpy as np
from pydantic import NonNegativeInt

from mink_openset.data.cells import group
from mink_openset.data.scene import Scene
from mink_openset.openset.casting import cast_object
from mink_openset.openset.grafts import graft
from mink_openset.openset.sites import find_site
from mink_openset.settings import Settings

SAMPLE = 1500
# The most of a crop's points that an object may have. A large cast passes for a near wall.
LARGEST = {graft: 0.2, cast_object: 0.1}
# `casts` and `grafts`. For a spinning sensor, real near walls pass for casts. For the others,
# grafts blur the classes: a piece of a treetop on the ground is low vegetation.
USUAL = {"stations": (2, 0), "aerial": (2, 0), "spinning": (0, 3)}
EVEN = 0.7  # At 1, a site is as likely on any part of the ground; at 0, at any point.


class ObjectSimulator(Settings):
    """Tries that many of each kind in a crop, or as many as are USUAL for the sensor."""

    casts: NonNegativeInt | None = None
    grafts: NonNegativeInt | None = None

    def __call__(
        self,
        scene: Scene,
        rows: np.ndarray,
        label: int,
        sensor: str,
        voxel: float,
        rng: np.random.Generator,
    ) -> Scene:
        """Those rows of the scene, with objects among them. Rays and pieces come from all of it.

        A cast's points get `label`, and a graft's `label` + 1 + the class that they had.
        """
        some = scene.take(rng.integers(len(scene), size=2 * SAMPLE))
        obstacles = scene.xyz.take(rows[rng.integers(len(rows), size=SAMPLE)], 0)
        cells = group(np.ascontiguousarray(obstacles.T * [[1.0], [1], [0]]), 8 * voxel)[0]
        odds = (np.bincount(cells)[cells] ** -EVEN).cumsum()
        spots = obstacles[odds.searchsorted(odds[-1] * rng.random(200))]

        kept, objects = np.zeros(len(scene), bool), []
        kept[rows] = True
        casts, grafts = USUAL[sensor]
        casts = casts if self.casts is None else self.casts
        grafts = grafts if self.grafts is None else self.grafts
        for make in [graft] * grafts + [cast_object] * casts:
            site = find_site(scene, spots, obstacles, sensor, voxel, rng)
            made = make(scene, some, site, voxel, rng) if site else None
            if made and 0 < len(made[0]) < LARGEST[make] * len(rows):
                new, hidden = made
                kept[hidden] = False
                new.labels[:] = label + 1 + new.labels if make is graft else label
                obstacles = np.vstack([obstacles, new.xyz[:: len(rows) // SAMPLE + 1]])
                objects.append(new)
        return Scene.join([scene.take(np.flatnonzero(kept)), *objects])
