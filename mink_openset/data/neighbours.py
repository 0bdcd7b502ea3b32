"""Which points of a cloud are near each other, and which are far apart.

All are exact, and walk one k-d tree. Node 1 is its root, and node i has the children 2i and 2i + 1.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from mink_openset.jit import inlined, parallel, serial

LEAF = 32  # the most points in one
TASK = 64  # queries


class Tree(NamedTuple):
    """Attributes:
    xyz, rows: (3, N) positions, leaf by leaf, and their rows in the cloud.
    spans, boxes: for each node, its range of places in those, and its two corners.
    """

    xyz: np.ndarray
    rows: np.ndarray
    spans: np.ndarray
    boxes: np.ndarray


def k_nearest(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """(queries, k) rows of `points`, the nearest first. Too few points repeat the nearest."""
    return _search(_tree(_plain(points)), _plain(queries), k, np.inf)


def in_ball(points: np.ndarray, queries: np.ndarray, k: int, radius: float) -> np.ndarray:
    """PointNet++'s ball query: the first k rows within the radius. Too few repeat the first, and
    with none they are -1."""
    return _search(_tree(_plain(points)), _plain(queries), k, float(radius) ** 2)


def farthest(points: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling, from the first point."""
    return _farthest(_tree(_plain(points)), count)


@serial
def closeness(points: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each query's rows, their inverse squared distances as shares of the sum."""
    weights, xyz = np.empty(rows.shape, np.float32), points.T
    for i in range(len(rows)):
        at = queries[i, 0], queries[i, 1], queries[i, 2]
        for j in range(rows.shape[1]):
            weights[i, j] = 1 / (_to_point(xyz, rows[i, j], at) + 1e-8)
        total = weights[i].sum()
        for j in range(rows.shape[1]):
            weights[i, j] /= total
    return weights


def _plain(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.float32)


@serial
def _tree(points: np.ndarray) -> Tree:
    xyz, rows, leaves = points.T.copy(), np.arange(len(points)), 1
    while leaves * LEAF < len(points):
        leaves *= 2
    spans, boxes = np.zeros((2 * leaves, 2), np.int64), np.zeros((2 * leaves, 6), np.float32)
    spans[1, 1] = len(points)
    for node in range(1, 2 * leaves):
        start, end, widest = spans[node, 0], spans[node, 1], 0
        for axis in range(3):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for value in xyz[axis, start:end]:
                low, high = min(low, value), max(high, value)
            boxes[node, axis], boxes[node, 3 + axis] = low, high
            widest = axis if high - low > boxes[node, 3 + widest] - boxes[node, widest] else widest
        if node < leaves:
            middle = (start + end) // 2
            _select(xyz, rows, widest, start, middle, end - 1)
            spans[2 * node, 0], spans[2 * node + 1, 1] = start, end
            spans[2 * node, 1] = spans[2 * node + 1, 0] = middle
    return Tree(xyz, rows, spans, boxes)


@inlined
def _select(xyz: np.ndarray, rows: np.ndarray, axis: int, low: int, middle: int, high: int) -> None:
    """Hoare's selection: nothing before `middle` is then greater along the axis than any after."""
    while low < high:
        pivot, i, j = xyz[axis, middle], low, high
        while i <= j:
            while xyz[axis, i] < pivot:
                i += 1
            while pivot < xyz[axis, j]:
                j -= 1
            if i <= j:
                for each in range(3):
                    xyz[each, i], xyz[each, j] = xyz[each, j], xyz[each, i]
                rows[i], rows[j], i, j = rows[j], rows[i], i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high


@inlined
def _to_box(boxes: np.ndarray, node: int, at: tuple[float, float, float]) -> float:
    """Squared, like all distances here."""
    total = zero = np.float32(0)
    for axis in range(3):
        total += max(boxes[node, axis] - at[axis], at[axis] - boxes[node, 3 + axis], zero) ** 2
    return total  # type: ignore[return-value]


@inlined
def _to_point(xyz: np.ndarray, place: int, at: tuple[float, float, float]) -> float:
    i = np.uint64(place)
    return (xyz[0, i] - at[0]) ** 2 + (xyz[1, i] - at[1]) ** 2 + (xyz[2, i] - at[2]) ** 2


@inlined
def keep_least(least: np.ndarray, key: int) -> None:
    """Puts a key among sorted ones, and drops the greatest. It has no branch to mispredict."""
    for i in range(len(least)):
        least[i], key = min(least[i], key), max(least[i], key)


@inlined
def keyed(distance: float, row: int) -> int:
    """One number that sorts by distance and then by row, since floats sort as their bits do."""
    return np.int64(np.float32(distance).view(np.int32)) << 32 | row  # type: ignore[return-value]


NO_KEY, ROW = 0x7F7FFFFF_FFFFFFFF, 0xFFFFFFFF  # the greatest float's, with no row


@parallel
def _search(tree: Tree, queries: np.ndarray, k: int, ball: float) -> np.ndarray:
    (xyz, rows, spans, boxes), found = tree, np.empty((len(queries), k), np.int64)
    by_row = ball < np.inf
    for task in prange(-(-len(queries) // TASK)):
        stack, keys = np.empty(64, np.int64), np.empty(LEAF, np.int64)
        for query in range(task * TASK, min(task * TASK + TASK, len(queries))):
            at, least = (queries[query, 0], queries[query, 1], queries[query, 2]), found[query]
            least[:], stack[0], waiting, reach = NO_KEY, 1, 1, keyed(ball, ROW)
            while waiting:
                node, waiting = stack[waiting - 1], waiting - 1
                if keyed(_to_box(boxes, node, at), 0) > reach:
                    continue
                while 2 * node < len(spans):
                    nearer = _to_box(boxes, 2 * node + 1, at) < _to_box(boxes, 2 * node, at)
                    node = 2 * node + nearer
                    stack[waiting], waiting = node ^ 1, waiting + 1
                count = 0
                for place in range(spans[node, 0], spans[node, 1]):
                    keys[count] = keyed(_to_point(xyz, place, at), rows[place])
                    count += keys[count] <= reach
                for key in keys[:count]:
                    key = key & ROW if by_row else key
                    if key < least[k - 1]:
                        keep_least(least, key)
                reach = reach if by_row else least[k - 1]
            first = np.int32(least[0] & ROW)
            for i in range(k):
                least[i] = first if least[i] == NO_KEY else least[i] & ROW
    return found


@serial
def _farthest(tree: Tree, count: int) -> np.ndarray:
    """Each node keeps its greatest gap, so a new point visits only the nodes that it can lower."""
    xyz, rows, spans, boxes = tree
    gaps, greatest = np.full(len(rows), np.inf, np.float32), np.full(len(spans), NO_KEY)
    chosen, stack, place = np.zeros(count, np.int64), np.empty(64, np.int64), rows.argmin()
    for number in range(1, count):
        at, stack[0], waiting = (xyz[0, place], xyz[1, place], xyz[2, place]), 1, 1
        while waiting:
            node, waiting = stack[waiting - 1], waiting - 1
            if node < 0:  # Its children are done.
                greatest[-node] = max(greatest[-2 * node], greatest[1 - 2 * node])
            elif keyed(_to_box(boxes, node, at), 0) > greatest[node]:
                continue
            elif 2 * node < len(spans):
                stack[waiting], stack[waiting + 1], stack[waiting + 2] = (
                    -node,
                    2 * node,
                    2 * node + 1,
                )
                waiting += 3
            else:
                best = 0
                for i in range(spans[node, 0], spans[node, 1]):
                    gaps[i] = min(gaps[i], _to_point(xyz, i, at))
                    best = max(best, keyed(gaps[i], i))
                greatest[node] = best
        place = greatest[1] & ROW
        chosen[number] = rows[place]
    return chosen


@parallel
def least_in_rows(distances: np.ndarray, k: int) -> np.ndarray:
    """(rows, k) columns of a float32 matrix, the least first. Negative values count as zero."""
    found = np.empty((len(distances), k), np.int64)
    for row in prange(len(distances)):
        least = found[row]
        least[:] = NO_KEY
        for column in range(distances.shape[1]):
            key = keyed(max(distances[row, column], np.float32(0)), column)
            if key < least[k - 1]:
                keep_least(least, key)
        for i in range(k):
            least[i] = min(least[i] & ROW, distances.shape[1] - 1)  # NaN leaves none.
    return found
