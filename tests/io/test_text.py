import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

ROWS = [
    ["289814.15", "4320978.61", "-170.5", "7"],
    ["1", "2.25", "3e-05", "0"],
    ["4", "5", "6", "9"],
]
HEADERS = [None, "x y z intensity", "//X Y Z Scalar_Intensity", '"X" "Y" "Z" "INTENSITY"']
HEADERS += ["Easting Northing Elevation Intensity", "#x y z i"]


def read(tmp_path, text, name="a.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return io.read(tmp_path / name)


@settings(max_examples=150)
@given(
    st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    st.sampled_from(".,"),
    st.sampled_from(HEADERS),
    st.sampled_from([[], ["3"], ["Relevé du pont", ""], ["Scan 1 of 2 in 2024"], ["# a note"]]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    st.booleans(),
)
def test_a_scan_reads_the_same_however_it_was_saved(
    tmp_path_factory, separator, decimal, header, top, newline, encoding, trailing
):
    form = '"{}"' if decimal == "," and "," in separator else "{}"
    rows = [[form.format(cell.replace(".", decimal)) for cell in row] for row in ROWS]
    lines = [separator.join(row) + separator * trailing for row in rows]
    lines = [*top, *([separator.join(header.split())] if header else []), *lines, separator * 3]
    folder = tmp_path_factory.mktemp("é text")
    cloud = read(folder, newline.join(lines).encode(encoding), "A scan.TXT")

    io.write(cloud.with_fields({"score": np.float32([0.1, np.nan, 3])}), folder / "b.txt")
    io.write(io.read(folder / "b.txt").with_fields({"score": np.ones(3) / 4}), folder / "c.csv")
    for found in (cloud, again := io.read(folder / "c.csv")):
        values = np.vstack([found.xyz(), found.find("intensity", "i")])
        assert values.T.tolist() == np.array(ROWS, float).tolist()
    assert again.fields["score"].tolist() == [0.25] * 3


def test_a_prediction_keeps_each_line_as_it_was_typed(tmp_path):
    top, header = b"Br\xfccke\n", b"X;Y;Z;Time;Note"
    rows = [b'1,50;2;3;1700000000123456789;"a; b"', b"4;5;6,000;1700000000123456790;"]
    cloud = read(tmp_path, top + b"\n".join([header, *rows]), "a.csv")
    assert cloud.fields["Time"].tolist() == [1700000000123456789, 1700000000123456790]
    assert cloud.fields["Note"].tolist() == ["a; b", ""]
    io.write(cloud.with_fields({"score": np.float32([0.1, 2])}), tmp_path / "b.csv")
    expected = top + b"%s;score\n%s;0,1\n%s;2,0\n" % (header, *rows)
    assert (tmp_path / "b.csv").read_bytes() == expected


def test_a_pts_file_may_hold_several_scans(tmp_path):
    cloud = read(tmp_path, "1\n1 2 3 -9 7 8 9\n2\n4 5 6 0 1 1 1\n7 8 9 0 2 2 2\n", "a.pts")
    assert cloud.fields["red"].tolist() == [7, 1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z\n1,5,2,5,3,5\n", "decimal mark is a comma"),
        ("x,y,z\n1,2,3\n4,5", "'4,5' has 2 values"),
        ("1 2 3\n4 5 6 7\n8 9 1\n", "'4 5 6 7' has 4 values"),
        ("1 2\n4 5 6\n7 8 9\n", "line 1 has only 2 values"),
        ("x,y,z\nabout 1,2,3\n4,5,6\n", "'about 1' in the line"),
        ("x,y,z\n1,2,3\n#REF!,5,6\n", "'#REF!' in the line"),
        ("1;2;3\n4;five;6\n", "'five' in the line"),
        ("1.234,5;2.345,6;7,0\n", "thousands separator"),
        ("a,b,c\n1,2,3\n", "lacks x, y or z"),
        ("1,5.5,6.5,7\n2,5.5,6.5,7\n3,5.5,6.5,7\n", "point numbers"),
        ("1000000000000\n1 2 3\n", "promises 1,000,000,000,000 points"),
        ("x y z\n1 2 3\n".encode("utf-16"), "UTF-16"),
        ("Dear colleague,\nthe scans follow.\n", "three numbers"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("field", [{"=A1": np.ones(1)}, {"note": np.array(["=A1"])}])
def test_no_formula_is_written_into_a_table(tmp_path, field):
    with pytest.raises(InputError, match="cannot hold"):
        io.write(PointCloud.from_arrays([[1, 2, 3]]).with_fields(field), tmp_path / "a.csv")
