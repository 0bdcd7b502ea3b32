"""A scan as the network meets it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

IGNORED = -1
UNKNOWN = -2  # That of a card's first unknown class. The others count down from it.


@dataclass(frozen=True)
class Scene:
    """Points with finite positions, z up.

    Attributes:
        xyz: (N, 3) float32 metres from a corner of one of the coarsest voxels. A whole object
            lies in the unit ball.
        labels: (N,) int16. 0 to C - 1 are the known classes and C and above mark simulated
            unknowns; the rest are IGNORED, or UNKNOWN and below.
        color: (N, 3) float32 in [0, 1], if the model takes it.
        intensity: (N,) float32 in units of the scan's median, if the model takes it.
        returns: (N, 2) whether the pulse had a return before this one, and one after it; likewise.
        origin: (3,) where the file's own origin lies, unless the scene has been moved.
    """

    xyz: np.ndarray
    labels: np.ndarray
    color: np.ndarray | None = None
    intensity: np.ndarray | None = None
    returns: np.ndarray | None = None
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def __len__(self) -> int:
        return len(self.xyz)

    @classmethod
    def join(cls, scenes: Sequence["Scene"]) -> "Scene":
        names = scenes[0]._columns()
        joined = {name: np.concatenate([getattr(s, name) for s in scenes]) for name in names}
        return cls(**joined, origin=scenes[0].origin)

    def take(self, rows: np.ndarray) -> "Scene":
        taken = {name: getattr(self, name).take(rows, 0) for name in self._columns()}
        return Scene(**taken, origin=self.origin)

    def _columns(self) -> list[str]:
        return [name for name, a in vars(self).items() if a is not None and name != "origin"]
