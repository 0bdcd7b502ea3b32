import json
import struct
from pathlib import Path

import lzf
import numpy as np
import pypcd4
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from plyfile import PlyData

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud
from mink_openset.io.records import slices
from mink_openset.io.summary import Summary

MESH = """ply
format ascii 1.0
comment made for a test
element vertex 3
property double X
property double Y
property double Z
property ushort scalar_Intensity
property list uchar float tags
element face 1
property list uchar int vertex_indices
end_header
500000.001 6000000.002 3 7 1 0.5
1 1 1 8 0
2 2 2 9 2 1.5 2.5
3 0 1 2
"""


@given(
    st.sampled_from(io.WRITTEN),
    arrays.arrays(st.sampled_from(["i1", "u2", ">i4", "f4", "f8", "?"]), st.integers(0, 9)),
    st.integers(1, 9),
)
def test_fields_survive_a_round_trip_in_parts(tmp_path_factory, suffix, values, size):
    path, x = tmp_path_factory.mktemp("io") / f"é scan{suffix}", np.arange(len(values)) / 7 + 6e6
    fields = {"x": x, "y": -x, "z": x % 1, "Other": values, "intensity": values[::-1]}
    if suffix in (".las", ".laz") and values.dtype == bool:
        del fields["intensity"]
    io.write_chunks(slices(fields, size, path), path)
    parts = list(io.chunks(path, size))
    assert max(map(len, parts)) <= size
    if suffix in (".ply", ".npy") and values.dtype != bool:
        kinds = [[(k, v.dtype.name) for k, v in f.items()] for f in (parts[0].fields, fields)]
        assert kinds[0] == kinds[1]
    for name, expected in fields.items():
        for found in (io.read(path).fields[name], np.concatenate([p.fields[name] for p in parts])):
            np.testing.assert_array_equal(found.astype(expected.dtype), expected)


def test_a_ply_keeps_its_faces_comments_lists_and_text_form(tmp_path):
    (tmp_path / "in.PLY").write_text(MESH)
    cloud = io.read(tmp_path / "in.PLY")
    assert cloud.xyz()[:, 0].tolist() == [500000.001, 6000000.002, 3]
    assert cloud.find("intensity").tolist() == [7, 8, 9]

    io.write(cloud.with_fields({"added": np.arange(3)}), tmp_path / "out.ply")
    ply = PlyData.read(tmp_path / "out.ply")
    assert (ply.text, ply.comments) == (True, ["made for a test"])
    assert ply["face"]["vertex_indices"][0].tolist() == [0, 1, 2]
    assert ply["vertex"]["tags"][2].tolist() == [1.5, 2.5]
    assert ply["vertex"]["Y"][0] == 6000000.002


@pytest.mark.parametrize(
    ("width", "names"),
    [(3, ""), (4, "intensity"), (5, "column_3 column_4"), (6, "red green blue")],
)
def test_plain_arrays_get_field_names(tmp_path, width, names):
    np.save(tmp_path / "a.npy", np.ones((2, width)))
    assert list(io.read(tmp_path / "a.npy").fields) == ["x", "y", "z", *names.split()]


@pytest.mark.parametrize(("name", "points"), [("a.bin", 5), ("a.pcd.bin", 4)])
def test_the_name_of_a_sweep_gives_its_width(tmp_path, name, points):
    np.arange(20, dtype="<f4").tofile(tmp_path / name)
    assert io.read(tmp_path / name).fields["intensity"].tolist() == list(range(3, 20, 20 // points))


def test_a_ply_header_may_have_crlf_bool_and_accents(tmp_path):
    lines = ["ply", "format binary_little_endian 1.0", "comment café", "element vertex 1"]
    lines += [*(f"property uchar {axis}" for axis in "xyz"), "property bool seen", "end_header", ""]
    (tmp_path / "a.ply").write_bytes("\r\n".join(lines).encode() + b"\n\r\n\1")
    cloud = io.read(tmp_path / "a.ply")
    assert (cloud.xyz().ravel().tolist(), cloud.fields["seen"].tolist()) == ([10, 13, 10], [1])


def test_an_archive_keeps_its_arrays(tmp_path, rng):
    given = {"Coord": rng.random((5, 3)), "color": rng.random((5, 3)), "pose": np.eye(4)}
    np.savez(tmp_path / "a.npz", **given, segment=np.arange(5)[:, None])
    cloud = io.read(tmp_path / "a.npz")
    assert list(cloud.fields) == ["x", "y", "z", "red", "green", "blue", "segment"]
    io.write(cloud.with_fields({"added": np.ones(5)}), tmp_path / "b.npz")
    saved = np.load(tmp_path / "b.npz")
    assert list(saved) == [*given, "segment", "added"]
    assert all(np.array_equal(saved[name], values) for name, values in given.items())


PCD = "# c\nVERSION .5\nFIELDS x y z h\nSIZE 4 4 4 1\nTYPE F F F U\nCOUNT 1 1 1 2\nPOINTS 40\nDATA "


def test_an_old_pcd_with_an_array_field_reads_alike_as_text_and_compressed(tmp_path):
    x, h = np.arange(40, dtype="<f4"), np.arange(80, dtype="u1").reshape(40, 2)
    rows = "".join(f"{i}  {i}\t{i} {a} {b} \r\n" for i, (a, b) in enumerate(h))
    packed = lzf.compress(raw := x.tobytes() * 3 + h.tobytes())
    sizes = struct.pack("<II", len(packed), len(raw))
    for body in (b"ascii\n" + rows.encode(), b"binary_compressed\n" + sizes + packed):
        (tmp_path / "a.pcd").write_bytes(PCD.encode() + body)
        io.write(io.read(tmp_path / "a.pcd"), tmp_path / "b.pcd")
        theirs = pypcd4.PointCloud.from_path(tmp_path / "b.pcd").pc_data
        assert (theirs["z"].tolist(), theirs["h__0001"].tolist()) == (x.tolist(), h[:, 1].tolist())


def test_the_scans_of_an_e57_are_moved_by_their_poses(tmp_path):
    pye57 = pytest.importorskip("pye57")
    scan = {f"cartesian{axis}": np.eye(3)[i] for i, axis in enumerate("XYZ")}
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(scan | {"cartesianInvalidState": np.int8([0, 2, 0])})
        quarter_turn, far = np.array([1, 0, 0, 1]) / 2**0.5, np.array([5e5, 6e6, 0])
        file.write_scan_raw(
            scan | {"intensity": np.ones(3)}, rotation=quarter_turn, translation=far
        )
    cloud = io.read(tmp_path / "a.e57")
    expected = [
        [1, 0, 0],
        [np.nan] * 3,
        [0, 0, 1],
        *(far + np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])),
    ]
    np.testing.assert_allclose(cloud.xyz().T, expected, rtol=0, atol=1e-6)
    assert cloud.fields["intensity"].tolist() == cloud.fields["scan_index"].tolist()
    assert [len(part) for part in io.chunks(tmp_path / "a.e57", 2)] == [2, 1, 2, 1]


def test_a_field_that_ply_would_round_is_refused_and_nothing_is_left(tmp_path):
    with pytest.raises(InputError, match="'stamp'"):
        io.write(PointCloud({"stamp": np.array([2**60 + 1])}, "test"), tmp_path / "a.ply")
    assert not list(tmp_path.iterdir())


def test_public_samples_give_their_counts_and_bounds_and_lose_no_field(real_data, tmp_path):
    _, *samples = (real_data / "formats/expected.tsv").read_text().splitlines()
    assert len(samples) > 20
    for name, points, finite, *bounds, _ in (row.split("\t") for row in samples):
        summary, cloud = (f(real_data / "formats" / name) for f in (Summary.of, io.read))
        assert (summary.points, summary.finite) == (int(points), int(finite)), name
        expected = [float(bound) for bound in bounds if bound]
        assert (summary.min or []) + (summary.max or []) == pytest.approx(expected, abs=1e-5), name

        path = tmp_path / io.output_name(Path(name))
        io.write(cloud.with_fields({"added": np.ones(len(cloud))}), path)
        written = io.read(path)
        assert written.crs == cloud.crs
        for field, values in cloud.fields.items():
            assert written.fields[field].tobytes() == values.tobytes(), (name, field)


def test_info_tells_what_a_scan_holds(cli, tmp_path):
    (tmp_path / "a.csv").write_text("X,Y,Z,Classification\n1,2,3,2\nnan,0,0,2\n4,-5,6,64\n")
    found = json.loads(cli("info", tmp_path / "a.csv", "--json").stdout)
    assert (found["points"], found["min"], found["max"]) == (3, [1, -5, 3], [4, 2, 6])
    assert (found["fields"], found["labels"]) == ([*"XYZ", "Classification"], {"2": 2, "64": 1})
    assert "3, 1 with no position" in cli("info", tmp_path / "a.csv").stdout


def test_a_value_too_large_for_its_type_is_named(tmp_path):
    (tmp_path / "a.ply").write_text(MESH.replace("1 1 1 8 0", "1 1 1 70000 0"))
    with pytest.raises(InputError, match=r"a\.ply: .*70000"):
        io.read(tmp_path / "a.ply")
