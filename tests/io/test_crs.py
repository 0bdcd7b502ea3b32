from dataclasses import replace

import numpy as np
import pyproj
import pytest
from scipy.spatial.distance import pdist

from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud
from mink_openset.io.crs import Crs


@pytest.fixture
def site(rng):
    """On a UTM zone's central meridian, where its scale is 0.9996."""
    return rng.uniform((499_900, 4_900_000, 100), (500_100, 4_900_200, 130), (200, 3))


@pytest.fixture
def degrees(site):
    places = pyproj.Transformer.from_crs(26910, 4269, always_xy=True).transform(*site.T)
    return PointCloud.from_arrays(np.column_stack(places))


def test_feet_and_degrees_become_metres(site, degrees):
    clouds = (
        replace(PointCloud.from_arrays(site / 0.3048), crs=Crs.parse("EPSG:2994")),
        replace(PointCloud.from_arrays(site / (1, 1, 0.3048)), crs=Crs.parse("EPSG:26910+8228")),
        replace(degrees, crs=Crs.parse("EPSG:4269")),
        PointCloud(dict(zip(("Longitude", "Lat", "Alt"), degrees.xyz(), strict=True)), "named"),
    )
    for cloud in clouds:
        np.testing.assert_allclose(pdist(cloud.metres()[0].T), pdist(site), rtol=5e-4)


def test_what_cannot_be_converted_is_named(site, degrees):
    for cloud, cause in (
        (degrees, "look like degrees"),
        (replace(PointCloud.from_arrays(site), crs=Crs.parse("EPSG:4326")), "no longitude"),
        (replace(PointCloud.from_arrays(site), crs=Crs.parse("EPSG:4978")), "geocentric"),
    ):
        with pytest.raises(InputError, match=cause):
            cloud.metres()


def test_a_mast_in_metres_does_not_pass_for_degrees(rng):
    mast = rng.uniform((10, 10, 0), (10.2, 10.2, 30), (500, 3))
    assert np.array_equal(PointCloud.from_arrays(mast).metres()[0].T, mast)
