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
        array, at = np.frombuffer(text, np.uint8), 0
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
) -> tuple[int, Any]:
    """Reads whole lines of six plain decimals from `at`. Returns where it stopped, and the row."""
    column = digits = whole = 0
    point, sign, here = -1, 1.0, np.uint64(row)
    for i in range(np.uint64(at), np.uint64(len(text))):
        byte = text[i]
        if ZERO <= byte < ZERO + 10:
            whole, digits = 10 * whole + byte - ZERO, digits + 1
        elif byte == POINT and point < 0:
            point = digits
        elif byte == SPACE or byte == NEWLINE or byte == RETURN or byte == TAB:  # noqa: SIM109
            if digits:
                if digits > MOST_DIGITS or column == 6:
                    break
                value = sign * whole if point < 0 else sign * whole / TENS[digits - point]
                if column < 3:
                    xyz[here, column] = value
                elif 0 <= value <= 255:
                    color[here, column - 3] = np.rint(value)
                else:
                    break
                column, digits, whole, point, sign = column + 1, 0, 0, -1, 1.0
            elif point >= 0 or sign < 0:
                break
            if byte == NEWLINE:
                if column != 6:
                    break
                at, here, column = np.int64(i) + 1, here + np.uint64(1), 0
        elif byte == MINUS and not digits and point < 0 and sign > 0:
            sign = -1.0
        else:
            break
    return at, np.int64(here)
