"""The CRS of a LAS file, from its WKT or its GeoTIFF keys."""

from dataclasses import replace

import laspy
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

from mink_openset.io.crs import Crs

# The keys' numbers, and the model type of longitude and latitude.
MODEL, GEOGRAPHIC, PROJECTED, UNIT, VERTICAL, VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4096, 4099
IN_DEGREES = 2
METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # by EPSG's code of a unit


def crs_of(header: laspy.LasHeader) -> Crs | None:
    """laspy's own ignores the keys for units, and takes a custom projection for its datum."""
    records = [*header.vlrs, *(header.evlrs or [])]
    texts = [r.string for r in records if isinstance(r, WktCoordinateSystemVlr) and r.string]
    directories = [r.geo_keys for r in records if isinstance(r, GeoKeyDirectoryVlr)]
    keys = {key.id: key.value_offset for directory in directories for key in directory}

    crs = Crs.parse(texts[0]) if texts else None
    if crs and (header.global_encoding.wkt or not keys):
        return crs
    if crs is None:
        in_degrees = keys.get(MODEL) == IN_DEGREES and PROJECTED not in keys
        crs = _from_code(keys.get(GEOGRAPHIC if in_degrees else PROJECTED))
        if crs is None and (in_degrees or keys.get(UNIT) in METRES):
            crs = Crs("custom", unit=None if in_degrees else 1.0)
        if crs and crs.unit and (unit := METRES.get(keys.get(UNIT, 0))):
            crs = replace(crs, unit=unit, vertical_unit=unit)
    height = _from_code(keys.get(VERTICAL))
    if vertical := METRES.get(keys.get(VERTICAL_UNIT, 0)) or (height and height.unit):
        crs = replace(crs or Crs("custom", unit=vertical), vertical_unit=vertical)
    return crs


def _from_code(code: int | None) -> Crs | None:
    return Crs.parse(f"EPSG:{code}") if code and code < 32767 else None
