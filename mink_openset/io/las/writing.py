"""A LAS file gets its own header and records back, with the added fields as extra bytes. Any other
cloud is first made into LAS 1.4."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

import laspy
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct, WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

from mink_openset.errors import InputError
from mink_openset.io.cloud import NOTE, RGB, XYZ, PointCloud, plain_name
from mink_openset.io.las.reading import EXACT, Records
from mink_openset.io.records import cannot_hold, columns, number_kind

LIMITS = ExtraBytesStruct.MIN_BIT_MASK | ExtraBytesStruct.MAX_BIT_MASK
SCALE, SCALE_IN_DEGREES = 1e-4, 1e-7  # These reach 214 km, and 214°, from the offset.


def write(clouds: Iterator[PointCloud], stream: BinaryIO, suffix: str) -> None:
    first = next(clouds)
    clouds = chain([first], clouds)
    if not isinstance(first.extras, Records):
        clouds = _converted(clouds, _new_header(first))
        first = next(clouds)
        clouds = chain([first], clouds)

    header = _extended_header(first)
    options = {"do_compress": suffix == ".laz", "closefd": False, "encoding_errors": "ignore"}
    with laspy.LasWriter(stream, header, **options) as writer:
        for cloud in clouds:
            writer.write_points(_points(cloud, header.point_format))
        if evlrs := [record for record in header.evlrs or [] if record.user_id != "copc"]:
            writer.write_evlrs(VLRList(evlrs))


def _original(cloud: PointCloud) -> Records:
    assert isinstance(cloud.extras, Records)
    return cloud.extras


def _extended_header(cloud: PointCloud) -> laspy.LasHeader:
    original = _original(cloud).header
    if (
        original.global_encoding.waveform_data_packets_internal
        and original.point_format.has_waveform_packet
    ):
        raise InputError(f"{cloud.source}: its waveforms would be lost; export them to a .wdp file")
    # COPC's records index the compressed bytes, which change. laspy cannot even copy them.
    header = deepcopy(original, {id(r): r for r in [*original.vlrs, *(original.evlrs or [])]})
    header.vlrs[:] = [record for record in header.vlrs if record.user_id not in ("copc", NOTE)]
    if cloud.note:
        header.vlrs.append(laspy.VLR(NOTE, 1, "classes and threshold", cloud.note.encode()))
    if header.version.minor == 0:  # laspy does not write 1.0. Its points are those of 1.1.
        header.version = laspy.header.Version(1, 1)

    standard = set(header.point_format.standard_dimension_names)
    added = [name for name in cloud.changed if name not in standard]
    replaced = set(added) & set(header.point_format.extra_dimension_names)
    header.remove_extra_dims(replaced)
    header.add_extra_dims([_extra(cloud, name, cloud.fields[name]) for name in added])

    # laspy forgets an extra field's no-data value, and gets its limits wrong. Raw bytes it keeps.
    described = original.vlrs.get("ExtraBytesVlr")
    before = {field.format_name(): field for r in described for field in r.extra_bytes_structs}
    for record in header.vlrs.extract("ExtraBytesVlr"):
        fields = []
        for field in record.extra_bytes_structs:
            name = field.format_name()
            field.options &= ~LIMITS if field.data_type else 0xFF
            fields.append(bytes(before[name] if name in before and name not in replaced else field))
        header.vlrs.append(laspy.VLR("LASF_Spec", 4, record.description, b"".join(fields)))
    return header


def _extra(cloud: PointCloud, name: str, values: np.ndarray) -> laspy.ExtraBytesParams:
    kind = number_kind(values)
    if not kind or values.ndim > 1 or len(name.encode()) > 32:
        raise cannot_hold(cloud, name, "LAS")
    return laspy.ExtraBytesParams(name, kind)


def _points(cloud: PointCloud, point_format: laspy.PointFormat) -> laspy.PackedPointRecord:
    before, after = _original(cloud).array, np.empty(len(cloud), point_format.dtype())
    kept = [name for name in before.dtype.names or () if name not in cloud.changed]
    if (
        after.dtype.descr[: len(before.dtype.descr)] == before.dtype.descr
    ):  # One copy, not one a field.
        rows = np.dtype(
            {"names": ["start"], "formats": [f"V{before.itemsize}"], "itemsize": after.itemsize}
        )
        after.view(rows)["start"] = before.view(f"V{before.itemsize}")
    else:
        for name in kept:
            after[name] = before[name]
    points = laspy.PackedPointRecord(after, point_format)
    for name in cloud.changed:
        values, dimension = cloud.fields[name], point_format.dimension_by_name(name)
        if dimension.is_standard and not np.array_equal(values, _within(values, dimension)):
            raise InputError(
                f"{cloud.source}: its point format, {point_format.id}, holds a {name} from "
                f"{dimension.min} to {dimension.max} only; convert it to LAS 1.4, format 6 or later"
            )
        points[name] = values
    return points


def _within(values: np.ndarray, dimension: laspy.DimensionInfo) -> np.ndarray:
    if dimension.kind == laspy.DimensionKind.FloatingPoint:
        return values
    return (
        np.nan_to_num(values.astype(np.float64))
        .round()
        .clip(dimension.min, dimension.max)
        .astype(int)
    )


def _new_header(cloud: PointCloud) -> laspy.LasHeader:
    coloured = all(cloud.find(channel) is not None for channel in RGB)
    header = laspy.LasHeader(version="1.4", point_format=7 if coloured else 6)
    across = SCALE_IN_DEGREES if cloud.crs and cloud.crs.unit is None else SCALE
    xyz = cloud.xyz()
    finite = xyz[:, np.isfinite(xyz).all(0)]
    header.scales = np.array([across, across, SCALE])
    header.offsets = np.median(finite, 1).round() if finite.size else np.zeros(3)
    if cloud.crs and cloud.crs.wkt:
        header.vlrs.append(WktCoordinateSystemVlr(cloud.crs.wkt))
    header.global_encoding.wkt = True
    header.add_extra_dims([_extra(cloud, *field) for field in _arrange(cloud, header)[1].items()])
    return header


def _arrange(
    cloud: PointCloud, header: laspy.LasHeader
) -> tuple[Mapping[str, np.ndarray], Mapping[str, np.ndarray]]:
    """The standard fields, as nearly as LAS holds them, and the extra ones, which lose nothing."""
    dimensions = {plain_name(d.name): d for d in header.point_format.standard_dimensions}
    standard: dict[str, np.ndarray] = {}
    extra = {}
    for name, values in columns(cloud).items():
        dimension = dimensions.get(plain_name(name))
        if dimension is None or values.dtype.kind not in "iuf":
            extra[name] = values
            continue
        if (key := dimension.name.lower()) in standard:
            raise cannot_hold(cloud, name, "LAS")
        standard[key] = values if key in XYZ else _within(values, dimension)
        if key in XYZ or dimension.dtype is None or not np.can_cast(values.dtype, dimension.dtype):
            extra[EXACT + key] = values
    return standard, extra


def _converted(clouds: Iterator[PointCloud], header: laspy.LasHeader) -> Iterator[PointCloud]:
    for cloud in clouds:
        points = laspy.PackedPointRecord.zeros(len(cloud), header.point_format)
        steps = (cloud.xyz().T - header.offsets) / header.scales
        placed = np.isfinite(steps).all(1)
        if np.abs(steps[placed]).max(initial=0) >= 2**31 - 1:
            raise InputError(f"{cloud.source}: is too wide for LAS at 0.1 mm; write .ply")
        for name, values in chain(*(fields.items() for fields in _arrange(cloud, header))):
            if name not in XYZ:
                points[name] = values
        points["X"], points["Y"], points["Z"] = np.where(placed, steps.T.round(), 0).astype(
            np.int32
        )
        points["withheld"] = np.asarray(points["withheld"]) | ~placed
        records = Records(header, points.array)
        yield replace(cloud, fields=records, extras=records, changed=())
