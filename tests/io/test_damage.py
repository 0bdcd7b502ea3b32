import struct

import numpy as np
import pytest

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

BINARY = [".las", ".laz", ".ply", ".pcd", ".npy", ".npz", ".bin", ".e57"]
TRILLION = 10**12


def sample(path):
    xyz = np.random.default_rng(0).normal(0, 9, (517, 3)).astype("<f4")
    if path.suffix == ".bin":
        xyz[:, [0, 1, 2, 2]].copy().tofile(path)
    elif path.suffix == ".e57":
        with pytest.importorskip("pye57").E57(str(path), "w") as file:
            file.write_scan_raw({f"cartesian{a}": xyz[:, i] for i, a in enumerate("XYZ")})
    else:
        io.write(PointCloud.from_arrays(xyz), path)
    assert len(io.read(path)) == 517
    return path.read_bytes()


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError) as caught:
        io.read(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)
    assert path.read_bytes() == content
    return str(caught.value)


@pytest.mark.parametrize("suffix", BINARY)
@pytest.mark.parametrize("keep", [0, 30, 1001, -7])
def test_a_truncated_file_is_named(tmp_path, suffix, keep):
    path = tmp_path / f"scan{suffix}"
    assert ("truncated" if keep else "empty") in refusal(path, sample(path)[:keep])


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply", ".pcd", ".npy"])
def test_a_header_that_promises_a_trillion_points_is_refused(tmp_path, suffix):
    content = bytearray(sample(path := tmp_path / f"scan{suffix}"))
    if suffix in (".las", ".laz"):
        struct.pack_into("<Q", content, 247, TRILLION)
    elif suffix == ".npy":
        content = content.replace(b"(517,), }" + b" " * 10, b"(%d,), }" % TRILLION)
    else:
        content = content[:200].replace(b" 517\n", b" %d\n" % TRILLION) + content[200:]
    assert "truncated" in refusal(path, content)


def test_a_text_ply_with_more_rows_than_its_header_says_is_refused(tmp_path):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    text = f"ply\nformat ascii 1.0\nelement vertex 2\n{axes}end_header\n" + "1 2 3\n" * 3
    assert "promises 2 rows, and it has 3" in refusal(tmp_path / "scan.ply", text.encode())


@pytest.mark.parametrize("place", ["records", "extended records", "chunks"])
def test_a_las_header_with_another_absurd_count_is_refused(tmp_path, place):
    content = bytearray(sample(path := tmp_path / "scan.laz"))
    (table,) = struct.unpack_from("<q", content, struct.unpack_from("<I", content, 96)[0])
    offset = {"records": 100, "extended records": 243, "chunks": table + 4}[place]
    struct.pack_into("<I", content, offset, 4_000_000_000)
    assert "truncated" in refusal(path, content)


@pytest.mark.parametrize("name", io.FORMATS)
@pytest.mark.parametrize("kind", [".laz", ".npz", ".csv", "noise"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, rng, name, kind):
    if kind != "noise" and io.FORMATS[name].module == io.FORMATS[kind].module:
        return
    content = rng.bytes(9000) if kind == "noise" else sample(tmp_path / f"real{kind}")
    message = refusal(tmp_path / f"scan{name}", content[: len(content) // 16 * 16])
    assert kind != ".laz" or "is a .las file" in message


@pytest.mark.parametrize(
    ("save", "cause"), [(np.save, "Python objects"), (np.savez, "Object arrays")]
)
def test_a_pickled_array_is_never_unpickled(tmp_path, save, cause):
    save(tmp_path / "a", np.array([{"x": 1}]))
    with pytest.raises(InputError, match=cause):
        io.read(next(tmp_path.iterdir()))
