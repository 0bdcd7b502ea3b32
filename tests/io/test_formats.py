import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from plyfile import PlyData, PlyElement

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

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
    st.sampled_from([".ply", ".npy"]),
    arrays.arrays(st.sampled_from(["i1", "u2", ">i4", "f4", "f8"]), st.integers(0, 9)),
)
def test_fields_survive_a_round_trip(tmp_path_factory, suffix, values):
    path = tmp_path_factory.mktemp("io") / f"é scan{suffix}"
    io.write(PointCloud({"x": values, "Other": values[::-1]}, "test"), path)
    fields = io.read(path).fields
    assert list(fields) == ["x", "Other"]
    assert fields["x"].dtype.name == values.dtype.name
    np.testing.assert_array_equal(fields["Other"], values[::-1])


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


@pytest.mark.parametrize("suffix", [".bin", ".npy", ".ply"])
@pytest.mark.parametrize("keep", [0, 30, -7])
def test_a_truncated_file_is_named(tmp_path, suffix, keep):
    path, points = tmp_path / f"scan{suffix}", np.ones(50, [(n, "f4") for n in "xyzi"])
    writers = {".bin": points.tofile, ".npy": lambda p: np.save(p, points)}
    writers.get(suffix, PlyData([PlyElement.describe(points, "vertex")]).write)(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=rf"scan\{suffix}: (truncated|the file is empty)"):
        io.read(path)


def test_a_pickled_array_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}]), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects"):
        io.read(tmp_path / "a.npy")


def test_a_field_that_ply_would_round_is_refused_and_nothing_is_left(tmp_path):
    with pytest.raises(InputError, match="'stamp'"):
        io.write(PointCloud({"stamp": np.array([2**60 + 1])}, "test"), tmp_path / "a.ply")
    assert not list(tmp_path.iterdir())


def test_public_ply_samples_give_their_counts_and_bounds(real_data):
    rows = [row.split("\t") for row in (real_data / "formats/expected.tsv").read_text().split("\n")]
    samples = [row for row in rows if row[0].endswith(".ply")]
    assert samples
    for name, points, _, *bounds, _ in samples:
        xyz = io.read(real_data / "formats" / name).xyz()
        assert xyz.shape[1] == int(points)
        assert [*xyz.min(1), *xyz.max(1)] == pytest.approx(list(map(float, bounds)), abs=1e-4)


def test_a_value_too_large_for_its_type_is_named(tmp_path):
    (tmp_path / "a.ply").write_text(MESH.replace("1 1 1 8 0", "1 1 1 70000 0"))
    with pytest.raises(InputError, match=r"a\.ply: .*70000"):
        io.read(tmp_path / "a.ply")
