"""A room's walls, openings and furniture."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from mink_openset.data.rooms.furniture import make_piece, material
from mink_openset.data.solids import BOX, CYLINDER, Solid, solid, yaw

THICKNESS = 0.3

# How many pieces of each kind a room has on average, and the share of them against a wall.
FURNISHING = {
    "table": (1.4, 0.4),
    "sofa": (0.6, 0.6),
    "bookcase": (1.4, 1.0),
    "cabinet": (1.3, 0.9),
    "piano": (0.4, 0.9),
    "chair": (3.5, 0.3),
    "barrel": (0.5, 0.3),
    "plant": (1.2, 0.6),
    "lamp": (0.6, 0.6),
}


class Room:
    """Centred on x and y, with the floor at z = 0."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self.half = rng.uniform(2.2, 3.8, 2)
        self.height = rng.uniform(2.5, 3.3)
        self.solids: list[Solid] = []
        self.pieces: list[range] = []  # The solids of each piece of furniture.
        self._taken: list[tuple[np.ndarray, np.ndarray]] = []  # Footprints: centre and half size.
        self._paint = 0.7 * rng.uniform(0.7, 0.95) + 0.3 * material(rng)

        self._build_shell()
        for side in range(4):
            self._build_wall(side)
        for kind, (count, by_wall) in FURNISHING.items():
            for _ in range(rng.poisson(count)):
                self._furnish(kind, rng.random() < by_wall)

    def station(self) -> np.ndarray:
        """Somewhere for the scanner to stand, on free floor if any can be found."""
        places = self._rng.uniform(0.7 - self.half, self.half - 0.7, (50, 2))
        place = next((p for p in places if self._is_free(p, np.full(2, 0.3))), places[0])
        return np.append(place, self._rng.uniform(1.2, 1.7))

    def _add(self, kind: str, part: Solid) -> None:
        self.solids.append(replace(part, kind=kind))

    def _is_free(self, centre: np.ndarray, half: np.ndarray) -> bool:
        return all((np.abs(centre - c) > half + h).any() for c, h in self._taken)

    def _build_shell(self) -> None:
        rng, (x, y), z = self._rng, self.half + THICKNESS, self.height
        self._add("floor", solid((-x, -y, -THICKNESS), (x, y, 0), material(rng)))
        self._add("ceiling", solid((-x, -y, z), (x, y, z + THICKNESS), (self._paint + 0.95) / 2))
        half, drop = rng.uniform(0.08, 0.18), rng.uniform(0.15, 0.35)
        for at in np.linspace(-x, x, rng.choice([2, 2, 3, 4]))[1:-1]:
            self._add("beam", solid((at - half, -y, z - drop), (at + half, y, z), self._paint))
        for _ in range(rng.integers(3)):
            size = rng.uniform(0.13, 0.25, 2)
            centre = rng.uniform(-1, 1, 2) * (self.half - size)
            if rng.random() < 0.6:  # A pier, flush with a wall.
                axis = rng.integers(2)
                centre[axis] = np.copysign(self.half[axis] - size[axis], centre[axis])
            shape = CYLINDER if rng.random() < 0.3 else BOX
            self._add("column", solid((*centre - size, 0), (*centre + size, z), self._paint, shape))
            self._taken.append((centre, size))

    def _build_wall(self, side: int) -> None:
        """Builds a wall bay by bay along x, with the room towards +y, and turns it into place."""
        rng, turn = self._rng, yaw(side * np.pi / 2)
        length, distance = np.roll(self.half, side)

        def add(kind: str, low: ArrayLike, high: ArrayLike, color: np.ndarray) -> None:
            self._add(kind, solid(low, high, color).moved(turn, turn.apply([0, -distance, 0])))

        def wall(left: float, right: float, bottom: float = 0, top: float = self.height) -> None:
            if top > bottom:
                add("wall", (left, -THICKNESS, bottom), (right, 0, top), self._paint)

        for start, end in pairwise(np.linspace(-length, length, int(length / 0.95) + 1)):
            kind = str(rng.choice(["wall", "door", "window", "board"], p=[0.45, 0.15, 0.23, 0.17]))
            width = rng.uniform(0.8, 1.0 if kind == "door" else 1.7)
            left = rng.uniform(start + 0.08, end - 0.08 - width)
            right, top = left + width, rng.uniform(1.95, 2.25)
            bottom = 0 if kind == "door" else rng.uniform(0.8, 1.15)
            if kind in ("wall", "board"):
                wall(start, end)
                if kind == "board":
                    add(
                        kind,
                        (left, 0, bottom),
                        (right, rng.uniform(0.02, 0.05), top),
                        material(rng),
                    )
                continue

            wall(start, left)
            wall(right, end)
            wall(left, right, top=bottom)
            wall(left, right, bottom=top)
            inset, frame = -rng.uniform(0.03, 0.15), material(rng)
            fill = material(rng) if kind == "door" else rng.uniform((0.5, 0.6, 0.7), 1)
            add(kind, (left, inset - 0.04, bottom), (right, inset, top), fill)
            if kind == "window":
                self.solids[-1] = replace(self.solids[-1], returns=0.4)  # Glass lets most rays out.
                add(kind, (left, inset, bottom), (right, 0.04, bottom + 0.04), frame)
            else:
                add(kind, (left + 0.1, inset, 1.0), (left + 0.24, inset + 0.06, 1.03), frame)
                doorway = turn.apply([left + width / 2, 0.4 - distance, 0])[:2]
                self._taken.append((doorway, np.full(2, 0.45)))
            add(kind, (left, inset, top - 0.05), (right, 0.015, top), frame)
            for x in np.linspace(left, right - 0.05, 2 if kind == "door" else rng.integers(2, 5)):
                add(kind, (x, inset, bottom), (x + 0.05, 0.015, top), frame)

    def _furnish(self, kind: str, by_wall: bool) -> None:
        """Stands a piece on free floor, or leaves it out if there is none."""
        rng = self._rng
        frame, parts = make_piece(kind, rng)
        for _ in range(30):
            side = rng.integers(4)
            turn = yaw(side * np.pi / 2 if by_wall else rng.uniform(0, 2 * np.pi))
            half = np.abs(turn.as_matrix()[:2, :2]) @ [frame.x, frame.y]
            limit = self.half - half - rng.uniform(0.02, 0.12)
            centre = rng.uniform(-limit, limit)
            if by_wall:
                behind = turn.apply([0, -1, 0])[:2]
                centre = np.where(np.abs(behind) > 0.5, behind * limit, centre)
            if self._is_free(centre, half):
                self._taken.append((centre, half))
                self.pieces.append(range(len(self.solids), len(self.solids) + len(parts)))
                self.solids += [part.moved(turn, np.append(centre, 0)) for part in parts]
                return
