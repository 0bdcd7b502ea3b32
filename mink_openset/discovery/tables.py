"""The objects as a spreadsheet, and as a layer for a GIS."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cache

import pyproj

from mink_openset.documents import as_text


@dataclass(frozen=True)
class Record:
    """The place is in the file's own coordinates, and the size in metres."""

    object: int
    group: int
    file: str
    x: float
    y: float
    z: float
    length: float
    width: float
    height: float
    points: int
    score: float


def spreadsheet(records: Sequence[Record]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), [field.name for field in fields(Record)])
    writer.writeheader()
    writer.writerows(asdict(record) | {"file": as_text(record.file)} for record in records)
    return text.getvalue().encode(errors="replace")


def layer(records: Sequence[Record], systems: Sequence[str | None]) -> bytes | None:
    """GeoJSON, which is in WGS 84 (RFC 7946), of the objects whose scan has such a WKT."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": to_degrees.transform(record.x, record.y)},
            "properties": asdict(record),
        }
        for record, wkt in zip(records, systems, strict=True)
        if wkt and (to_degrees := _to_degrees(wkt))
    ]
    return (
        json.dumps({"type": "FeatureCollection", "features": features}).encode()
        if features
        else None
    )


@cache
def _to_degrees(wkt: str) -> pyproj.Transformer | None:
    """None for a site's own grid, which has no place on Earth."""
    crs = pyproj.CRS(wkt)
    return pyproj.Transformer.from_crs(crs, 4326, always_xy=True) if crs.geodetic_crs else None
