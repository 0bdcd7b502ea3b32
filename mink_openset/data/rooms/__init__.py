"""Generated furnished rooms, scanned by a simulated laser. A room depends on its number alone."""

import numpy as np

from mink_openset.data.rooms.layout import Room
from mink_openset.data.solids import cast, yaw
from mink_openset.io.cloud import PointCloud

# A point's label is the position of its kind.
KINDS = (
    *("ceiling", "floor", "wall", "beam", "column", "window", "door", "board"),
    *("table", "chair", "bookcase", "cabinet", "plant", "sofa", "piano", "lamp", "barrel"),
)
STATIONS = 4
RAYS = 20_000  # from each station


def generate_room(number: int) -> PointCloud:
    """Fields x, y, z in metres, 8-bit red, green and blue, label, and furniture's instance."""
    rng = np.random.default_rng(number)
    room = Room(rng)
    xyz, hits = map(np.concatenate, zip(*(_scan(room, rng) for _ in range(STATIONS)), strict=True))

    color = np.array([solid.color for solid in room.solids])[hits]
    waves = np.sin(np.einsum("ni,ik->nk", xyz, rng.normal(0, 1.5, (3, 4))) + rng.uniform(0, 7, 4))
    light = (
        rng.uniform(0.75, 1.05) * rng.uniform(0.93, 1.07, 3) * (1 + 0.2 * waves.mean(1)[:, None])
    )
    color = color * light + rng.normal(0, 0.02, color.shape)

    cloud = PointCloud.from_arrays(
        yaw(rng.uniform(0, 2 * np.pi)).apply(xyz).astype(np.float32),
        color=(255 * color.clip(0, 1)).round().astype(np.uint8),
    )
    labels = np.array([KINDS.index(solid.kind) for solid in room.solids], np.uint8)[hits]
    instances = np.full(len(room.solids), -1, np.int16)
    for piece, solids in enumerate(room.pieces):
        instances[solids] = piece
    fields = {**cloud.fields, "label": labels, "instance": instances[hits]}
    return PointCloud(fields, f"room_{number}")


def _scan(room: Room, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The points that one station sees, and the solid that each lies on."""
    origin, directions = room.station(), rng.normal(size=(RAYS, 3)) * (1, 1, 0.7)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances, hits = cast(room.solids, origin, directions)
    returns = np.array([solid.returns for solid in room.solids])
    seen = (hits >= 0) & (rng.random(RAYS) < returns[hits])
    ranges = rng.normal(distances[seen], 0.003 + 0.001 * distances[seen])
    misalignment = rng.normal(0, 0.003, 3)
    return origin + misalignment + ranges[:, None] * directions[seen], hits[seen]
