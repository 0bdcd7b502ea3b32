import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct
from laspy.vlrs.vlrlist import VLRList

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io import shelf
from mink_openset.io.cloud import PointCloud


def survey(rng, point_format=6, crs="EPSG:2154"):
    """Every byte of every point is random."""
    header = laspy.LasHeader(
        version="1.4" if point_format > 5 else "1.2", point_format=point_format
    )
    header.scales, header.offsets = np.array([0.001, 0.01, 0.00025]), np.array([7e5, 6e6, -3.3])
    depth = {"scales": np.array([0.1]), "offsets": np.array([5.0]), "no_data": [-9]}
    header.add_extra_dims([laspy.ExtraBytesParams("depth", "i2", "under water", **depth)])
    header.vlrs.append(laspy.VLR("surveyor", 7, "flight", b"\0\1\2"))
    if crs:
        header.add_crs(pyproj.CRS(crs))
    raw = np.frombuffer(rng.bytes(90 * header.point_format.size), header.point_format.dtype())
    las = laspy.LasData(header, laspy.PackedPointRecord(raw.copy(), header.point_format))
    if point_format > 5:
        las.evlrs = VLRList([laspy.VLR("surveyor", 8, "notes", b"dry")])
    return las


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("point_format", [0, 3, 6, 8])
def test_points_and_records_come_back_bit_for_bit(tmp_path, rng, suffix, point_format):
    survey(rng, point_format).write(first := tmp_path / f"a{suffix}")
    for source, name, value in ((first, "b", 1), (tmp_path / f"b{suffix}", "c", 2.5)):
        parts = (c.with_fields({"score": np.full(len(c), value)}) for c in io.chunks(source, 40))
        io.write_chunks(parts, tmp_path / f"{name}{suffix}")

    before, after = laspy.read(first), laspy.read(tmp_path / f"c{suffix}")
    assert list(after.point_format.extra_dimension_names) == ["depth", "score"]
    assert (after["score"] == 2.5).all()
    for name in before.points.array.dtype.names:
        assert after.points.array[name].tobytes() == before.points.array[name].tobytes()
    assert after.xyz.tobytes() == before.xyz.tobytes()
    assert after.header.parse_crs() == pyproj.CRS("EPSG:2154")
    assert after.header.are_points_compressed == (suffix == ".laz")
    assert after.vlrs.get_by_id("surveyor")[0].record_data == b"\0\1\2"
    assert [r.record_data for r in after.evlrs or []] == [b"dry"] * (point_format > 5)
    depth = after.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0]
    assert (depth.no_data.tolist(), depth.description) == ([-9], b"under water")


def test_a_class_that_an_old_format_would_wrap_round_is_refused(tmp_path, rng):
    survey(rng, 3).write(tmp_path / "a.las")
    cloud = io.read(tmp_path / "a.las").with_fields({"classification": np.full(90, 64)})
    with pytest.raises(InputError, match=r"0 to 31 only.*LAS 1\.4"):
        io.write(cloud, tmp_path / "b.las")
    assert not (tmp_path / "b.las").exists()


def test_another_format_becomes_a_las_that_any_tool_can_place(tmp_path, rng):
    xyz = np.vstack([rng.normal((7e5, 6e6, 0), 50, (30, 3)), [np.nan] * 3])
    cloud = PointCloud.from_arrays(xyz, np.full((31, 3), 200, np.uint8), rng.random(31))
    io.write(cloud, tmp_path / "a.laz")
    las = laspy.read(tmp_path / "a.laz")
    np.testing.assert_allclose(las.xyz[:30], xyz[:30], rtol=0, atol=1e-4)
    assert (list(las.withheld), set(las.red)) == ([0] * 30 + [1], {200})
    assert io.read(tmp_path / "a.laz").xyz().T.tobytes() == xyz.tobytes()


def test_the_crs_goes_into_a_ply_and_its_loss_elsewhere_is_said(tmp_path, rng, capsys):
    survey(rng, crs="EPSG:2994").write(tmp_path / "a.las")
    for name in ("b.ply", "b.npy"):
        io.write(io.read(tmp_path / "a.las"), tmp_path / name)
    assert io.read(tmp_path / "b.ply").crs.unit == 0.3048
    assert capsys.readouterr().err.count("cannot hold the CRS") == 1


@pytest.mark.parametrize(
    ("keys", "unit", "vertical"),
    [
        ({1024: 1, 3072: 2994}, 0.3048, 0.3048),
        ({1024: 1, 3072: 26910, 4099: 9002}, 1, 0.3048),
        ({1024: 1, 3072: 26910, 4096: 6360}, 1, 1200 / 3937),
        ({1024: 1, 2048: 4269, 3072: 32767, 3076: 9003}, 1200 / 3937, 1200 / 3937),
        ({1024: 2, 2048: 4326}, None, 1),
    ],
)
def test_geotiff_keys_give_the_units(tmp_path, rng, keys, unit, vertical):
    las, directory = survey(rng, 3, crs=None), GeoKeyDirectoryVlr()
    directory.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    las.vlrs.append(directory)
    las.write(tmp_path / "a.las")
    crs = io.read(tmp_path / "a.las").crs
    assert (crs.unit, crs.vertical_unit) == pytest.approx((unit, vertical))


def test_parts_that_wait_on_disk_come_back_whole(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(shelf, "MEGABYTES", 0)
    survey(rng).write(tmp_path / "a.laz")
    io.write_chunks(shelf.Shelf(io.chunks(tmp_path / "a.laz", 7)), tmp_path / "b.laz")
    before, after = (laspy.read(tmp_path / name).points.array for name in ("a.laz", "b.laz"))
    assert before.tobytes() == after.tobytes()
