"""USS, PointCaM's unknown-sample simulator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import PositiveInt

from mink_openset.data.scene import IGNORED, Scene
from mink_openset.data.transforms import nearest
from mink_openset.openset.ups import UnknownPointSimulator
from mink_openset.settings import Share


class UnknownSampleSimulator(UnknownPointSimulator):
    """In a `share` of the objects, ⌊βN⌋ points that lie together give way to as many of an object
    of another class, which UPS has cut out and moved. If all are of one class, any other serves."""

    share: Share = 0.1
    beta_min: Share = 0.4
    beta_max: Share = 0.6
    cuts: PositiveInt = 1
    rotation: Share = 1
    translation: Share = 1

    def mix(self, objects: Sequence[Scene], label: int, rng: np.random.Generator) -> list[Scene]:
        """A mixed object's own points get `label`, and the moved ones `label` + 1."""
        mixed = list(objects)
        for number in np.flatnonzero(rng.random(len(objects)) < self.share).tolist():
            host = objects[number]
            others = [other for other in objects if other.labels[0] != host.labels[0]]
            if others := others or [other for other in objects if other is not host]:
                mixed[number] = self._join(host, others[rng.integers(len(others))], label, rng)
        return mixed

    def _join(self, host: Scene, donor: Scene, label: int, rng: np.random.Generator) -> Scene:
        xyz = donor.xyz - donor.xyz.mean(0) + host.xyz.mean(0)
        blank = np.full_like(donor.labels, IGNORED)
        donor = self(replace(donor, xyz=xyz, labels=blank), label + 1, rng)
        piece = donor.take(np.flatnonzero(donor.labels != IGNORED)[: len(host) - 1])
        if not len(piece):
            return host
        gone = nearest(host.xyz, host.xyz[rng.integers(len(host))], len(piece))
        rest = host.take(np.delete(np.arange(len(host)), gone))
        return Scene.join([replace(rest, labels=np.full_like(rest.labels, label)), piece])
