"""Points that hang together."""

import numpy as np
import scipy

from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.grid import Grid


def connected(xyz: np.ndarray, kinds: np.ndarray, cell: float) -> np.ndarray:
    """The number of each point's part. Points of one kind in cells that touch are in one part."""
    order = np.argsort(kinds, kind="stable")
    sizes = np.unique(kinds, return_counts=True)[1].tolist()
    grid = Grid(xyz.take(order, 0) / np.float32(cell), sizes, depth=0)
    pairs, shape = KernelMaps(grid).get(0, 3), (grid.size(0),) * 2
    links = scipy.sparse.coo_array(
        (np.ones(len(pairs.source)), (pairs.source, pairs.target)), shape
    )
    parts = np.empty(len(xyz), int)
    parts[order] = scipy.sparse.csgraph.connected_components(links, False)[1][grid.point_rows[0]]
    return parts
