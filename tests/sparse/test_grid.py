import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.grid import Grid

axis = st.integers(-5, 5) | st.integers(500_000, 500_003)
clouds = st.lists(st.lists(st.tuples(axis, axis, axis), max_size=60), min_size=1, max_size=3)


def grid_of(clouds):
    points = [(c, *cell) for c, cloud in enumerate(clouds) for cell in cloud]
    points = np.array(points, int).reshape(-1, 4)
    return Grid(points[:, 1:], [len(cloud) for cloud in clouds], depth=4), points


def voxels_of(grid, points, level):
    """The row of each (cloud, x, y, z) on a level."""
    cells = points // [1, *[2**level] * 3]
    return dict(zip(map(tuple, cells.tolist()), grid.point_rows[level].tolist(), strict=True))


def triples(pairs):
    found = []
    for offset, spans in enumerate(pairs.spans):
        for tile in range(len(spans) - 1):
            for p in range(spans[tile], spans[tile + 1]):
                assert pairs.target_tiles[tile] <= pairs.target[p] < pairs.target_tiles[tile + 1]
                found.append((offset, pairs.source[p], pairs.target[p]))
    return sorted(found)


@given(clouds)
def test_points_share_a_row_exactly_when_they_share_a_cell(clouds):
    grid, points = grid_of(clouds)
    for level in range(5):
        voxels = voxels_of(grid, points, level)
        assert sorted(voxels.values()) == list(range(grid.size(level)))
        expected = [voxels[tuple(cell)] for cell in points // [1, *[2**level] * 3]]
        assert grid.point_rows[level].tolist() == expected


@given(clouds, st.integers(0, 3), st.sampled_from([1, 2, 3, 5]))
def test_kernel_maps_match_a_dictionary_lookup(clouds, level, size):
    grid, points = grid_of(clouds)
    stride = 2 if size == 2 else 1
    sources, targets = voxels_of(grid, points, level), voxels_of(grid, points, level + stride - 1)
    expected = []
    for offset, step in enumerate(np.ndindex(size, size, size)):
        for (cloud, *cell), row in targets.items():
            source = (cloud, *(np.array(cell) * stride + step[::-1] - (size - 1) // 2))
            if source in sources:
                expected.append((offset, sources[source], row))

    pairs = KernelMaps(grid).get(level, size)
    assert triples(pairs) == sorted(expected)
    assert triples(pairs.transposed) == sorted((k, b, a) for k, a, b in expected)


@given(clouds)
def test_a_narrow_map_is_the_same_when_it_is_cut_from_a_wide_one(clouds):
    grid, _ = grid_of(clouds)
    maps = KernelMaps(grid)
    maps.get(0, 5)
    assert triples(maps.get(0, 3)) == triples(KernelMaps(grid).get(0, 3))


@given(st.lists(st.tuples(*[st.integers(0, 2**21 - 1)] * 3)), st.integers(0, 4))
def test_coordinates_come_back_from_the_keys(cells, level):
    grid, points = grid_of([[(0, 0, 0)], [(0, 0, 0), *cells]])
    found = grid.coordinates(level)[grid.point_rows[level]]
    assert np.array_equal(found, points // [1, *[2**level] * 3])


def test_a_cloud_wider_than_the_keys_is_refused():
    with pytest.raises(ValueError, match="2,097,152"):
        Grid(np.array([[0, 0, 0], [0, 3e6, 0]]), [2], depth=4)
