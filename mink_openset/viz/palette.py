"""Colours that stay apart for readers with protanopia, deuteranopia or tritanopia."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array

KNOWN, UNKNOWN, GREY, PALE = "#3174e8", "#e8112d", "#c4c4c4", "#ececec"
FOUND, FALSE_ALARM, WRONG = "#1da7d6", "#eed225", "#3c278a"

# Scales whose lightness runs one way. None ends in white, which is the paper, or in black.
SCORES = "#d6d6d6", "#ddc6a0", "#fb9b5f", "#e85362", "#ab337c", "#6a1c81", "#2c115f"
SCALE = "#1c3a6e", "#575d6d", "#8a8678", "#c3b369", "#f4de3f"

# Found by a search that keeps them far from each other and from UNKNOWN, as each reader sees them.
# They are in an order that suits ASPRS's codes: tan ground, and three greens.
CLASSES = (
    *("#99d8fa", "#777895", "#f0d8b6", "#b1e15b", "#479276", "#006858", "#3174e8"),
    *("#cc9db4", "#e59606", "#1da7d6", "#3c278a", "#5d2d25", "#79bf79", "#9b3c9b"),
    *("#eed225", "#134b5d", "#bbabfc", "#917c40", "#7739bb", "#ff816a"),
)
# SemanticKITTI's round codes would fall on the same few.
PLACES = {40: 1, 44: 7, 48: 2, 50: 6, 51: 8, 70: 5, 71: 11, 72: 3, 80: 9, 81: 0}


def of_classes(classes: Mapping[str, Sequence[int]]) -> dict[str, str]:
    """A colour follows from the class's code, so it is the same in every file, view and run. Of
    two classes that would share one, the later takes the last that is free."""
    places = {
        name: PLACES.get(codes[0], codes[0]) % len(CLASSES) for name, codes in classes.items()
    }
    free, taken = sorted(set(range(len(CLASSES))) - set(places.values())), set()
    for name in sorted(classes, key=lambda name: classes[name][0]):
        places[name] = free.pop() if places[name] in taken and free else places[name]
        taken.add(places[name])
    return {name: CLASSES[place] for name, place in places.items()}


def rgb(colors: Sequence[str]) -> np.ndarray:
    return (255 * to_rgba_array(colors)[:, :3]).round().astype(np.uint8)


@cache
def ramp(stops: tuple[str, ...]) -> np.ndarray:
    """(256, 3) bytes."""
    return LinearSegmentedColormap.from_list("", stops)(np.arange(256), bytes=True)[:, :3]
