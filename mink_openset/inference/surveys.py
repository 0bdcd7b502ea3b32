"""Files that adjoin are parts of one survey. They share a frame and lend each other their edges, so
that no seam follows a file's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mink_openset import io, ranks
from mink_openset.config import Config
from mink_openset.data.frame import Frame, essentials, sample
from mink_openset.data.tiles import Surroundings
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud
from mink_openset.io.outline import Outline
from mink_openset.progress import track
from mink_openset.spool import Spool

SLACK = 16  # voxels of gap or overlap between files that adjoin
ANOTHER_SCALE = 4  # A file whose intensity is that many times off the survey's keeps its own.


def adjoining(outlines: Sequence[Outline], slack: float) -> list[list[int]]:
    """Groups that touch. Files that cover the same ground, such as a sensor's sweeps or two years'
    flights, are never in one group."""
    boxes = np.array([outline.box for outline in outlines]).reshape(-1, 2, 2)
    margins = np.array([outline.in_units(slack) for outline in outlines])
    groups = [[i] for i in range(len(outlines))]

    def overlaps(i: int, others: list[int] | slice) -> np.ndarray:
        return np.minimum(boxes[i, 1], boxes[others, 1]) - np.maximum(boxes[i, 0], boxes[others, 0])

    def covers(i: int, others: list[int] | slice) -> np.ndarray:
        sides = np.minimum(np.ptp(boxes[i], axis=0), np.ptp(boxes[others], axis=1))
        return (overlaps(i, others) >= np.minimum(margins[i], sides / 4)).all(1)

    for i, outline in enumerate(outlines):
        touching = (overlaps(i, slice(i)) >= -margins[i]).all(1) & ~covers(i, slice(i))
        for j in np.flatnonzero(touching).tolist():
            small, large = sorted((groups[i], groups[j]), key=len)
            if small is large or outline.crs != outlines[j].crs:
                continue
            if not any(covers(k, large).any() for k in small):
                large += small
                for k in small:
                    groups[k] = large
    return [sorted(group) for i, group in enumerate(groups) if len(group) > 1 and i == min(group)]


class Surveys:
    """A file that cannot be read is left out here, and fails when its turn comes."""

    def __init__(self, scans: Sequence[Path], config: Config) -> None:
        self._features, self._spool = config.data.features, Spool()
        self._reach = config.data.voxel_size * config.tiles.margin
        self._frames: dict[Path, Frame] = {}
        self._edges: dict[Path, Callable[[], PointCloud]] = {}
        self._neighbours: dict[Path, list[Path]] = {}

        # A sweep is in its sensor's frame, and adjoins nothing.
        scans = [scan for scan in scans if scan.suffix.lower() != ".bin"]
        if len(scans) > 1 and self._reach:
            found = track(ranks.share_out(_outline, scans), "locating", total=len(scans))
            outlines = [outline for outline in found if outline]
            for group in adjoining(outlines, SLACK * config.data.voxel_size):
                self._join([outlines[i] for i in group])

    def surroundings(self, scan: Path) -> Surroundings | None:
        if scan not in self._frames:
            return None
        borrowed = [(self._edges[other](), self._frames[other]) for other in self._neighbours[scan]]
        return Surroundings(self._frames[scan], borrowed)

    def _join(self, outlines: list[Outline]) -> None:
        total = sum(outline.points for outline in outlines)
        measured = ranks.share_out(lambda outline: self._measure(outline, total), outlines)
        samples, members = [], []
        for outline, found in zip(
            outlines, track(measured, "joining", total=len(outlines)), strict=True
        ):
            if found:
                some, self._frames[outline.path], edge = found
                self._edges[outline.path] = self._spool.put(edge)
                samples.append(some)
                members.append(outline)
        if not members:
            return

        shared, boxes = Frame.of(PointCloud.join(samples)), np.array([m.box for m in members])
        for member in members:
            own = self._frames[member.path]
            alike = 1 / ANOTHER_SCALE < own.median / shared.median < ANOTHER_SCALE
            frame = shared if alike else replace(shared, dark=own.dark, median=own.median)
            self._frames[member.path] = replace(frame, white=own.white)
            gaps = np.maximum(boxes[:, 0] - member.box[1], member.box[0] - boxes[:, 1])
            near = np.flatnonzero((gaps <= member.in_units(self._reach)).all(1))
            self._neighbours[member.path] = [
                members[i].path for i in near if members[i] is not member
            ]

    def _measure(self, outline: Outline, total: int) -> tuple[PointCloud, Frame, PointCloud] | None:
        """A file's share of the survey's sample, its own frame, and the points near its edge."""
        low, high = (outline.box + np.outer([1, -1], outline.in_units(self._reach)))[..., None]
        edges = []

        def keep_the_edge(cloud: PointCloud) -> PointCloud:
            cloud = essentials(cloud, self._features)
            xy = cloud.xyz()[:2]
            edges.append(cloud.take(np.flatnonzero(((xy < low) | (xy > high)).any(0))))
            return cloud

        with suppress(InputError):
            some = sample(map(keep_the_edge, io.chunks(outline.path)), self._features, total)
            return some, Frame.of(some), PointCloud.join(edges)
        return None


def _outline(scan: Path) -> Outline | None:
    with suppress(InputError):
        return Outline.of(scan)
    return None
