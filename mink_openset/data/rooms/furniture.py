"""Furniture. A piece stands on z = 0, is centred on x and y, and has its back towards -y."""

from collections.abc import Callable
from colorsys import hsv_to_rgb
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from mink_openset.data.solids import BOX, CYLINDER, ELLIPSOID, Solid, solid


def material(rng: Generator) -> np.ndarray:
    """Wood, a grey or a dye. Every kind of furniture draws from this one palette."""
    wood = rng.uniform(0.07, 0.11), rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.85)
    grey = rng.random(), rng.uniform(0, 0.08), rng.uniform(0.12, 0.95)
    dye = rng.random(), rng.uniform(0.25, 0.7), rng.uniform(0.3, 0.8)
    return np.array(hsv_to_rgb(*(wood, grey, dye)[rng.integers(3)]))


@dataclass(frozen=True)
class Frame:
    """What a piece is built to: half its width and depth, its height, and two materials."""

    x: float
    y: float
    z: float
    main: np.ndarray
    trim: np.ndarray

    def slab(self, bottom: float, top: float, shape: int = BOX, share: float = 1.0) -> Solid:
        """A centred layer that covers `share` of the width and depth."""
        x, y = share * self.x, share * self.y
        return solid((-x, -y, bottom), (x, y, top), self.main, shape)

    def post(self, bottom: float, top: float, radius: float) -> Solid:
        return solid((-radius, -radius, bottom), (radius, radius, top), self.trim, CYLINDER)

    def legs(self, top: float, size: float) -> list[Solid]:
        corners = product((-self.x, self.x - size), (-self.y, self.y - size))
        return [solid((x, y, 0), (x + size, y + size, top), self.trim) for x, y in corners]

    def sides(self, bottom: float, top: float, size: float) -> list[Solid]:
        edges = (-self.x, self.x - size)
        return [solid((x, -self.y, bottom), (x + size, self.y, top), self.main) for x in edges]

    def back(self, bottom: float, top: float, size: float) -> Solid:
        return solid((-self.x, -self.y, bottom), (self.x, size - self.y, top), self.main)


def table(f: Frame, rng: Generator) -> list[Solid]:
    under = f.z - rng.uniform(0.03, 0.07)
    style = rng.integers(3)
    if style == 0:
        return [
            f.slab(under, f.z, CYLINDER),
            f.post(0, under, 0.06),
            f.slab(0, 0.04, CYLINDER, 0.4),
        ]
    supports = f.legs(under, rng.uniform(0.04, 0.08)) if style == 1 else f.sides(0, under, 0.04)
    return [f.slab(under, f.z), *supports]


def chair(f: Frame, rng: Generator) -> list[Solid]:
    seat = rng.uniform(0.42, 0.5)
    parts = [
        f.slab(seat - rng.uniform(0.03, 0.1), seat),
        f.back(seat, f.z, rng.uniform(0.03, 0.08)),
    ]
    if rng.random() < 0.3:
        parts += f.sides(seat + 0.16, seat + 0.2, 0.05)
    if rng.random() < 0.3:
        return [*parts, f.post(0, seat - 0.01, 0.03), f.slab(0.02, 0.06, CYLINDER, 0.9)]
    return parts + f.legs(seat - 0.01, 0.04)


def bookcase(f: Frame, rng: Generator) -> list[Solid]:
    shelves = np.linspace(0.03, f.z, round(f.z / rng.uniform(0.3, 0.42)) + 1)
    parts = [f.back(0, f.z, 0.02), *f.sides(0, f.z, 0.03), *(f.slab(z - 0.03, z) for z in shelves)]
    for z, x in product(shelves[:-1], np.arange(0.03 - f.x, f.x - 0.2, 0.2)):
        if rng.random() < 0.55:
            far = (
                x + rng.uniform(0.08, 0.19),
                f.y - rng.uniform(0.02, 0.12),
                z + rng.uniform(0.15, 0.25),
            )
            parts.append(solid((x, 0.02 - f.y, z), far, material(rng)))
    return parts


def cabinet(f: Frame, rng: Generator) -> list[Solid]:
    base = rng.uniform(0.02, 0.15)
    parts = [solid((-f.x, -f.y, base), (f.x, f.y - 0.04, f.z), f.main), *f.legs(base, 0.06)]
    xs, zs = np.linspace(-f.x, f.x, rng.integers(2, 5)), np.linspace(base, f.z, rng.integers(2, 5))
    for (left, right), (low, high) in product(pairwise(xs), pairwise(zs)):
        x, z = (left + right) / 2, (low + high) / 2
        front = (left + 0.01, f.y - 0.04, low + 0.01), (right - 0.01, f.y - 0.02, high - 0.01)
        handle = (x - 0.06, f.y - 0.02, z - 0.01), (x + 0.06, f.y, z + 0.01)
        parts += [solid(*front, f.main), solid(*handle, f.trim)]
    return parts


def plant(f: Frame, rng: Generator) -> list[Solid]:
    pot = rng.uniform(0.2, 0.4)
    parts = [f.slab(0, pot, CYLINDER, rng.uniform(0.45, 0.7)), f.post(pot, 0.8 * f.z, 0.015)]
    green = np.array(
        hsv_to_rgb(rng.uniform(0.2, 0.4), rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.7))
    )
    for _ in range(rng.integers(15, 30)):
        half = rng.uniform((0.04, 0.04, 0.02), (0.14, 0.14, 0.1))
        at = rng.uniform(half + np.array([-f.x, -f.y, pot + 0.1]), (f.x, f.y, f.z) - half)
        parts.append(solid(at - half, at + half, green, ELLIPSOID))
    return parts


def sofa(f: Frame, rng: Generator) -> list[Solid]:
    seat, arm = rng.uniform(0.28, 0.34), rng.uniform(0.1, 0.2)
    parts = [f.slab(0.06, seat), f.back(seat, f.z, 0.2), *f.sides(seat, seat + 0.26, arm)]
    for left, right in pairwise(np.linspace(arm - f.x, f.x - arm, rng.integers(3, 5))):
        parts.append(solid((left + 0.01, 0.2 - f.y, seat), (right - 0.01, f.y, seat + 0.1), f.main))
        parts.append(solid((left, 0.1 - f.y, seat), (right, 0.38 - f.y, f.z), f.trim, ELLIPSOID))
    return parts + f.legs(0.06, 0.06)


def piano(f: Frame, rng: Generator) -> list[Solid]:
    keys, body = rng.uniform(0.66, 0.74), rng.uniform(1.0, 1.2) * f.y
    keyboard = solid((0.06 - f.x, body - f.y, keys), (f.x - 0.06, f.y, keys + 0.02), f.trim)
    return [f.back(0, f.z, body), f.slab(keys - 0.1, keys), keyboard, *f.legs(keys - 0.1, 0.07)]


def lamp(f: Frame, rng: Generator) -> list[Solid]:
    under = f.z - rng.uniform(0.25, 0.45)
    shade = f.slab(under, f.z, (CYLINDER, ELLIPSOID)[rng.integers(2)])
    return [shade, f.post(0, under + 0.05, 0.02), f.slab(0, 0.04, CYLINDER, rng.uniform(0.5, 0.8))]


def barrel(f: Frame, rng: Generator) -> list[Solid]:
    body = f.slab(0, f.z, CYLINDER, rng.uniform(0.8, 0.92))
    hoops = [f.slab(z - 0.02, z + 0.02, CYLINDER, 0.95) for z in (0.15 * f.z, 0.85 * f.z)]
    return [body, f.slab(0, f.z, ELLIPSOID), *(replace(hoop, color=f.trim) for hoop in hoops)]


# The least and the greatest width, depth and height. Each kind that the demo holds out shares
# its range with a known kind, so that size says nothing of which is which.
LONG = (1.2, 0.7, 0.7), (2.0, 1.0, 0.9)
SMALL = (0.42, 0.42, 0.78), (0.6, 0.6, 1.05)
BULKY = (0.9, 0.45, 0.9), (1.6, 0.65, 1.35)
SLIM = (0.4, 0.4, 1.0), (0.7, 0.7, 1.8)
TALL = (0.7, 0.28, 1.2), (1.6, 0.42, 2.2)

Builder = Callable[[Frame, Generator], list[Solid]]
FURNITURE: dict[str, tuple[Builder, tuple[tuple[float, ...], ...]]] = {
    "table": (table, LONG),
    "sofa": (sofa, LONG),
    "chair": (chair, SMALL),
    "barrel": (barrel, SMALL),
    "cabinet": (cabinet, BULKY),
    "piano": (piano, BULKY),
    "plant": (plant, SLIM),
    "lamp": (lamp, SLIM),
    "bookcase": (bookcase, TALL),
}


def make_piece(kind: str, rng: Generator) -> tuple[Frame, list[Solid]]:
    build, (least, greatest) = FURNITURE[kind]
    width, depth, height = rng.uniform(least, greatest)
    frame = Frame(width / 2, depth / 2, height, material(rng), material(rng))
    return frame, [replace(part, kind=kind) for part in build(frame, rng)]
