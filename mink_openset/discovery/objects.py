"""The unknown objects of one scan."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.data.cells import group, members
from mink_openset.data.frame import essentials
from mink_openset.data.scene import Scene
from mink_openset.data.segments import connected
from mink_openset.data.tiles import MARGIN, Surroundings, cut
from mink_openset.inference.model import Model
from mink_openset.io.cloud import PointCloud
from mink_openset.io.shelf import Shelf
from mink_openset.models.backbone import Output
from mink_openset.openset.calibration import threshold_at
from mink_openset.openset.links import Links

FEWEST_CELLS = 25  # each a grain wide
CUT = 0.25  # of the way from the threshold up to a part's peak
OPEN = 0.4  # A piece may grow into points that score as this share of the known ones do.
JOINED = 1.5  # grains: the cells in which pieces must touch to be one object
DISCORD = 3  # log-odds for a piece of no one class. A known thing is mostly given its own.
EVIDENT = 0.01  # the share of known points that score as an object must, where a method cannot say


@dataclass(frozen=True)
class Found:
    """Attributes:
    rows: its points in the scan, ascending.
    centre: (3,) in the file's own coordinates.
    size: (3,) its length, width and height in metres.
    score: the mean of its points'.
    features: the mean of theirs at each of the decoder's levels, of about unit length in all.
    """

    rows: np.ndarray
    centre: np.ndarray
    size: np.ndarray
    score: float
    features: np.ndarray


def find_objects(model: Model, scan: Shelf, surroundings: Surroundings | None) -> list[Found]:
    """Each tile gives pieces, and those that touch are joined, so no tile's edge cuts an object."""
    data, rows, scores, owners, features = model.config.data, [], [], [], list[np.ndarray]()
    tiles = cut(scan, data.features, data.voxel_size, model.config.tiles, surroundings=surroundings)
    for scene, places in tiles:
        for points, values, described in _pieces(model, scene) if len(scene) else ():
            own = places[points] != MARGIN
            rows.append(places[points][own])
            scores.append(values[own])
            owners.append(np.full(own.sum(), len(features)))
            features.append(described)
    if not sum(map(len, rows)):
        return []
    order = np.argsort(np.concatenate(rows))
    row, score, owner = (np.concatenate(values)[order] for values in (rows, scores, owners))

    cloud, table = _taken(scan, row), np.array(features)
    metres = cloud.metres()[0].T
    metres = (metres - metres[0]).astype(np.float32)
    found, coordinates = [], cloud.xyz()
    for points in _parts(metres, JOINED * data.grain):
        if group(np.ascontiguousarray(metres[points].T), data.grain)[1] >= FEWEST_CELLS:
            pieces, counts = np.unique(owner[points], return_counts=True)
            centre, size = coordinates[:, points].mean(1), _size(metres[points])
            described = counts @ table[pieces] / len(points)
            found.append(Found(row[points], centre, size, float(score[points].mean()), described))
    return found


@torch.inference_mode()
def _pieces(model: Model, scene: Scene) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The points, scores and mean features of each. Flagged points that hang together are cut some
    way up to their peak, which parts an object from the ground and the walls that it touches."""
    method, grain = model.network.method, model.config.data.grain
    scorer, low = method.sharpest, model.thresholds[method.sharpest]
    judge, least = method.evident or (scorer, threshold_at(model.tables[scorer], EVIDENT))
    output, found = model.network.look(scene, [scorer, judge], features=True)
    scores, evidence = (found[name].numpy(force=True) for name in (scorer, judge))
    flagged, pieces = np.flatnonzero(scores > low), []
    discord = DISCORD if method.evident else 0
    for points in (flagged[part] for part in _parts(scene.xyz[flagged], grain)):
        if evidence[points].max() + discord > least:
            points = points[scores[points] >= low + CUT * (np.quantile(scores[points], 0.9) - low)]
            for piece in (points[part] for part in _parts(scene.xyz[points], grain)):
                z = output.logits.features[output.logits.index[_some(piece)], : method.classes]
                if evidence[piece].mean() + discord * (1 - z.softmax(1).mean(0).max()) > least:
                    pieces.append(piece)
    if pieces and model.config.data.sensor == "spinning":
        known = scores < threshold_at(model.tables[scorer], OPEN)
        pieces = _completed(pieces, known, Links(output, scene.xyz, grain))
    return [(piece, scores[piece], _described(output, _some(piece))) for piece in pieces]


def _completed(pieces: list[np.ndarray], known: np.ndarray, links: Links) -> list[np.ndarray]:
    """Only the corners of a car are flagged, for its flat sides pass for fences. So the pieces and
    the surely known points share out what lies between them. Other sensors' models are trained on
    flat-sided casts, and their pieces would only grow into what stands near."""
    owners = np.zeros(len(links.points), int)
    for number, piece in enumerate(pieces, 1):
        if len(rows := np.unique(links.rows[piece])) >= FEWEST_CELLS:
            owners[rows] = number
    owners = links.grown(owners, (owners > 0) | known[links.points])[links.rows]
    for number, piece in enumerate(pieces, 1):
        owners[piece] = number
    return members(owners)[1:]


def _some(points: np.ndarray) -> Tensor:
    return torch.from_numpy(points[:: len(points) // 200 + 1])


def _parts(xyz: np.ndarray, grain: float) -> list[np.ndarray]:
    """Points in cells that touch, where there are enough of them."""
    if not len(xyz):
        return []
    parts = members(connected(xyz, np.zeros(len(xyz), int), grain))
    return [part for part in parts if len(part) >= FEWEST_CELLS]


def _described(output: Output, points: Tensor) -> np.ndarray:
    means = [level.features[level.index[points]].float().mean(0) for level in output.decoder]
    units = torch.cat([F.normalize(mean, dim=0) for mean in means])
    return units.numpy(force=True) / len(means) ** 0.5


def _taken(scan: Shelf, rows: np.ndarray) -> PointCloud:
    starts = np.cumsum([0, *scan.sizes])
    shares = zip(scan, starts, np.split(rows, rows.searchsorted(starts[1:-1])), strict=False)
    return PointCloud.join(
        [essentials(cloud, ()).take(own - start) for cloud, start, own in shares]
    )


def _size(xyz: np.ndarray) -> np.ndarray:
    """Of the upright box with the least footprint, to five degrees."""
    angles = np.radians(np.arange(0, 180, 5))
    widths = np.ptp(xyz[:, :2] @ [np.cos(angles), np.sin(angles)], axis=0).reshape(2, -1)
    return np.array([*sorted(widths[:, widths.prod(0).argmin()], reverse=True), np.ptp(xyz[:, 2])])
