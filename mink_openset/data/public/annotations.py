"""S3DIS's rows of `x y z r g b`. No library's reader gets past their stray bytes."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mink_openset.errors import InputError
from mink_openset.jit import serial

SHORTEST_ROW = len("0 0 0 0 0 0\n")
STRAY, MOST_STRAY = re.compile(rb"[\0-\x08\x0e-\x1f]"), 3
NEWLINE, SPACE, MINUS, POINT, ZERO, TAB, RETURN = b"\n -.0\t\r"
MOST_DIGITS = 15  # that a float64 holds exactly
TENS = 10.0 ** np.arange(MOST_DIGITS + 1)


def read_annotations(paths: list[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 3) float32 positions and uint8 colours, and how many of them each file gave."""
    most = sum(
        path.stat().st_size // SHORTEST_ROW + 1 for path in paths
    )  # Spare rows cost nothing.
    xyz, color, ends = np.empty((most, 3), np.float32), np.empty((most, 3), np.uint8), [0]
    for path in paths:
        text, row = path.read_bytes(), ends[-1]
        array, at = np.frombuffer(text, np.uint8, text.rfind(b"\n") + 1), 0
        while at < len(text):
            at, row = _plain_rows(array, at, xyz, color, row)
            end = text.find(b"\n", at) + 1 or len(text)
            if STRAY.sub(b"", text[at:end], MOST_STRAY).strip():
                if (values := _odd_row(text[at:end])) is None:
                    line, shown = text.count(b"\n", 0, at) + 1, text[at:end].strip()[:80]
                    raise InputError(
                        f"{path}: line {line} is {repr(shown)[1:]}, not x y z and a colour from "
                        "0 to 255; correct it, or download the file again"
                    )
                xyz[row], color[row], row = values[:3], values[3:].round(), row + 1
            at = end
        if row == ends[-1]:
            raise InputError(f"{path}: holds no point; download it again")
        ends.append(row)
    return xyz[: ends[-1]], color[: ends[-1]], np.diff(ends)


def _odd_row(line: bytes) -> np.ndarray | None:
    """A stray byte stands for a space, or else lies inside a number. A run of them is a hole."""
    for mend in (b" ", b""):
        with suppress(ValueError), np.errstate(over="ignore"):
            values = np.array(STRAY.sub(mend, line, MOST_STRAY).split(), "f4").reshape(6)
            if np.isfinite(values).all() and values[3:].min() >= 0 and values[3:].max() <= 255:
                return values
    return None


@serial
def _plain_rows(
    text: np.ndarray, at: Any, xyz: np.ndarray, color: np.ndarray, row: int
) -> tuple[int, int]:
    """Reads lines of six plain decimals from `at`, up to the first other one. Returns where that
    starts, and the next row. The text ends with a line break, which stops every inner loop."""
    i, one = np.uint64(at), np.uint64(1)  # Unsigned, so that no index is checked for a minus.
    while at < len(text):
        for column in range(6):
            while text[i] == SPACE or text[i] == TAB:
                i += one
            negative = text[i] == MINUS
            i += np.uint64(negative)
            whole = digits = decimals = 0
            while ZERO <= text[i] < ZERO + 10:
                whole, digits, i = 10 * whole + text[i] - ZERO, digits + 1, i + one
            if text[i] == POINT:
                while ZERO <= text[i := i + one] < ZERO + 10:
                    whole, decimals = 10 * whole + text[i] - ZERO, decimals + 1
            if text[i] > SPACE or not 0 < digits + decimals <= MOST_DIGITS:
                return at, row
            value = (1 - 2 * negative) * whole / TENS[decimals]
            if column < 3:
                xyz[row, column] = value
            elif 0 <= value <= 255:
                color[row, column - 3] = np.rint(value)
            else:
                return at, row
        while text[i] == SPACE or text[i] == RETURN:
            i += one
        if text[i] != NEWLINE:
            break
        at, row = np.int64(i := i + one), row + 1
    return at, row
