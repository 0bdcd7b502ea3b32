"""Coordinate reference systems, as far as lengths depend on them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mink_openset.errors import InputError

if TYPE_CHECKING:
    import pyproj


@dataclass(frozen=True)
class Crs:
    """Attributes:
    wkt: None if the file gives little more than its units.
    unit: of x and y, in metres; None for degrees of longitude and latitude.
    vertical_unit: of z, in metres.
    geocentric: the axes start at the Earth's centre, so z is not up.
    centre: the longitude and latitude that degrees are projected about, once it is `settled`.
    """

    name: str
    wkt: str | None = None
    unit: float | None = 1.0
    vertical_unit: float = 1.0
    geocentric: bool = False
    centre: tuple[float, float] | None = None

    @classmethod
    def parse(cls, text: str) -> "Crs | None":
        """From WKT, or a code such as EPSG:2154. None for anything else."""
        import pyproj

        try:
            return cls.of(pyproj.CRS(text))
        except pyproj.exceptions.CRSError:
            return None

    @classmethod
    def of(cls, crs: "pyproj.CRS") -> "Crs":
        factors = [axis.unit_conversion_factor for axis in crs.axis_info] or [1.0]
        unit = None if crs.is_geographic else factors[0]
        vertical = factors[2] if len(factors) > 2 else unit or 1.0
        return cls(crs.name, crs.to_wkt(), unit, vertical, crs.is_geocentric)

    def to_metres(self, xyz: np.ndarray) -> np.ndarray:
        """Converts (3, N) coordinates in place."""
        if self.centre:
            from pyproj import Proj

            longitude, latitude = self.centre
            xyz[:2] = Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps="WGS84")(*xyz[:2])
        if (units := (self.unit or 1, self.unit or 1, self.vertical_unit)) != (1, 1, 1):
            xyz *= np.array(units)[:, None]
        return xyz


def settled(crs: Crs | None, xyz: np.ndarray, source: str) -> Crs:
    """The CRS, ready to convert a scan with these finite (3, N) coordinates."""
    if crs is None:
        _refuse_degrees(xyz, source)
        return Crs("none")
    if crs.geocentric:
        raise InputError(f"{source}: its CRS, {crs.name}, is geocentric; reproject it so z is up")
    if crs.unit is not None or not xyz.size:
        return crs
    if not _could_be_degrees(xyz):
        raise InputError(
            f"{source}: its CRS, {crs.name}, is in degrees, but x and y are no longitude and "
            "latitude; correct the CRS"
        )
    return replace(crs, centre=tuple(np.quantile(xyz[:2], 0.5, 1, method="lower").tolist()))


def _could_be_degrees(xyz: np.ndarray) -> bool:
    return bool(np.abs(xyz[0]).max() <= 360 and np.abs(xyz[1]).max() <= 90)


def _refuse_degrees(xyz: np.ndarray, source: str) -> None:
    """No scan in metres is a needle: under half a metre wide, and 300 times as high."""
    if xyz.shape[1] < 100:
        return
    *across, height = np.ptp(xyz[:, :: xyz.shape[1] // 100], axis=1)
    if 0 < max(across) < min(0.5, height / 300) and np.abs(xyz[:2]).max() <= 360:
        raise InputError(
            f"{source}: x and y look like degrees, and it has no CRS; reproject it to metres, or "
            "export it as LAS with its CRS"
        )
