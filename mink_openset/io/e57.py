"""E57: all of a file's scans, each moved by its pose."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset.errors import InputError
from mink_openset.io.cloud import RGB, XYZ, PointCloud
from mink_openset.io.crs import Crs

try:
    from pye57 import ScanHeader, libe57
    from pye57.utils import convert_spherical_to_cartesian, get_node
except ModuleNotFoundError as error:  # It has no wheel for Linux on Arm.
    raise InputError("E57: needs pye57; install libxerces-c-dev, then pip install pye57") from error

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
NAMES = dict(zip(("colorRed", "colorGreen", "colorBlue"), RGB, strict=True))
BUFFER_POINTS = 250_000


def read(path: Path, size: int) -> Iterator[PointCloud]:
    file = libe57.ImageFile(str(path), "r")
    try:
        root = file.root()
        text = root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
        crs = Crs.parse(text) if text else None
        scans = [ScanHeader(scan) for scan in root["data3D"]]
        kinds = _kinds(scans)

        def cloud(part: dict[str, np.ndarray]) -> PointCloud:
            missing = np.zeros(len(part["x"]))
            fields = {name: part.get(name, missing).astype(kind) for name, kind in kinds.items()}
            return PointCloud(fields, str(path), crs=crs)

        clouds = (
            cloud(part)
            for index, scan in enumerate(scans)
            for part in _parts(file, scan, index, min(size, BUFFER_POINTS))
        )
        if size >= sum(scan.point_count for scan in scans):
            yield PointCloud.join([cloud({"x": np.empty(0)}), *clouds])
        else:
            yield from clouds
    finally:
        file.close()


def _kinds(scans: list[Any]) -> dict[str, np.dtype]:
    """The fields of all the scans, each in the smallest type that holds its declared values."""
    kinds = dict.fromkeys(XYZ, np.dtype(np.float64))
    for scan in scans:
        for field, node in _leaves(libe57.StructureNode(scan.points.prototype())):
            kind: np.dtype = np.dtype(np.float64)
            if isinstance(node, libe57.IntegerNode):
                kind = np.result_type(*map(np.min_scalar_type, (node.minimum(), node.maximum())))
            elif isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE:
                kind = np.dtype(np.float32)
            if field not in CARTESIAN:
                name = NAMES.get(field, field)
                kinds[name] = np.promote_types(kinds.get(name, kind), kind)
    return kinds | {"scan_index": np.dtype(np.uint32)}


def _leaves(structure: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for i in range(structure.childCount()):
        node = get_node(structure, i)
        if isinstance(node, libe57.StructureNode):
            yield from _leaves(node, f"{prefix}{node.elementName()}/")
        else:
            yield prefix + node.elementName(), node


def _parts(file: Any, scan: Any, index: int, size: int) -> Iterator[dict[str, np.ndarray]]:
    """pye57's own reader drops invalid points and unusual fields, and cuts colour to 8 bits."""
    if not scan.point_count:
        return
    arrays = {f: np.empty(size) for f, _ in _leaves(libe57.StructureNode(scan.points.prototype()))}
    buffers = libe57.VectorSourceDestBuffer()
    for field, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, field, array, size, True, True))
    system = "cartesian" if CARTESIAN[0] in arrays else "spherical"
    rotation, translation = scan.rotation_matrix, scan.translation

    reader, left = scan.points.reader(buffers), scan.point_count
    try:
        while count := reader.read():
            part = {NAMES.get(field, field): array[:count] for field, array in arrays.items()}
            if system == "cartesian":
                xyz = np.stack([part[axis] for axis in CARTESIAN])
            else:
                xyz = convert_spherical_to_cartesian(np.stack([part[a] for a in SPHERICAL], 1)).T
            if scan.has_pose():
                xyz = rotation @ xyz + translation[:, None]
            if (state := part.get(f"{system}InvalidState")) is not None:
                xyz[:, state != 0] = np.nan
            left -= count
            yield part | dict(zip(XYZ, xyz, strict=True)) | {"scan_index": np.full(count, index)}
    finally:
        reader.close()
    if left:
        raise ValueError(f"scan {index} lacks {left:,} of its points")
