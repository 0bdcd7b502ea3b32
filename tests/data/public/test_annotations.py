import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mink_openset.data.public.annotations import read_annotations
from mink_openset.errors import InputError

ROWS = st.lists(st.tuples(*[st.floats(-999, 999)] * 3, *[st.integers(0, 255)] * 3), min_size=1)
FORMATS = st.sampled_from(["%.3f", "%.0f", "%.6f", "%.18e", "%g", "%9.2f", "%+.1f", "%.17f"])


@given(ROWS, FORMATS, st.sampled_from([" ", "\t", "  "]), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_rows_read_as_numpy_reads_them(tmp_path_factory, rows, form, between, ending):
    path = tmp_path_factory.getbasetemp() / "wall_1.txt"
    np.savetxt(path, rows, form, between, ending)
    xyz, color, sizes = read_annotations([path, path])
    expected = np.tile(np.loadtxt(path, ndmin=2), (2, 1))
    assert np.array_equal(np.c_[xyz, color], np.float32(expected))
    assert sizes.tolist() == [len(rows)] * 2


@pytest.mark.parametrize(
    "line",
    [
        *("1 2 3 4 5", "1 2 3 4 5 6 7", "1 2 3 4 5 256", "1 2 3 -4 5 6", "1 2 nan 4 5 6"),
        *("1 2 - 3 4 5 6", "1 2 3.1.1 4 5 6", "1 2 3-1 4 5 6", "1,5 2 3 4 5 6", "1 2 3 4 5 6 ."),
        *("1 2 3e99 4 5 6", "\0" * 40 + "5 6", "\0" * 400 + "1 2 3 4 5 6", "\0" * 400),
    ],
    ids=lambda line: repr(line[-16:]),
)
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "wall_1.txt").write_text(f"1 2 3 4 5 6\n\n{line}\n1 2 3 4 5 6\n")
    with pytest.raises(InputError, match=r"wall_1\.txt: line 3 is"):
        read_annotations([path])
