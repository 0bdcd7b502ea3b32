"""Paintings with their legends, as pictures."""

import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from mink_openset.viz import palette
from mink_openset.viz.rendering import Canvas
from mink_openset.viz.views import Painting

COLUMNS = 24  # letters across a legend
WIDTH = 10.5  # of a legend, in lines
INK = "#222222"


def legend(painting: Painting, width: int, height: int) -> np.ndarray:
    """(height, width, 3) bytes. Its units are lines of text, from the top."""
    figure = Figure((1, (height + 0.5) / width), dpi=width)
    axes, lines = figure.add_axes((0, 0, 1, 1)), WIDTH * height / width
    axes.set(xlim=(0, WIDTH), ylim=(lines, 0))
    axes.set_axis_off()

    def write(x: float, y: float, text: str, size: float = 1, weight: str = "normal") -> None:
        style = {"fontsize": 46 / WIDTH * size, "fontweight": weight, "color": INK}
        axes.text(x, y, text, style, va="center", parse_math=False)

    y = 1.2
    for line in textwrap.wrap(painting.title, COLUMNS - 2):
        write(0.5, y, line, 1.05, "bold")
        y += 1
    for line in textwrap.wrap(painting.note, COLUMNS + 4):
        write(0.5, y + 0.2, line, 0.9)
        y += 0.9
    y += 0.5

    fit = max(int((lines - y) / 0.6), 2)
    swatches = list(painting.swatches)
    if len(swatches) > fit:
        swatches[fit - 1 :] = [(f"and {len(swatches) - fit + 1} more", "#ffffff")]
    step = min((lines - y) / max(len(swatches), 1), 1)
    for name, color in swatches:
        axes.add_patch(Rectangle((0.5, y - 0.35 * step), 0.9, 0.7 * step, color=color, lw=0))
        name = " ".join(name.split())
        write(1.75, y, name if len(name) <= COLUMNS else name[: COLUMNS - 1] + "…", step)
        y += step

    if bar := painting.bar:
        length = min(lines - y - 1, 9)
        ramp = palette.ramp(bar.stops)[::-1, None]
        axes.imshow(ramp, extent=(0.5, 1.4, y + length, y), aspect="auto")
        for text, share in bar.ticks().items():
            at, marked = y + length * (1 - share), text.endswith("threshold")
            axes.plot([0.3 if marked else 1.4, 1.65], [at, at], color=INK, lw=0.3)
            write(1.85, at, text, 0.9, "bold" if marked else "normal")

    with warnings.catch_warnings(action="ignore"):  # A letter that the font lacks becomes a box.
        (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def picture(
    xyz: np.ndarray, paintings: Sequence[Painting], width: int, whole: bool = False
) -> bytes:
    return sheet([(xyz, painting) for painting in paintings], width, whole)


def sheet(parts: Sequence[tuple[np.ndarray, Painting]], width: int, whole: bool = False) -> bytes:
    """A PNG about that wide, with a panel for each painting of those points."""
    abreast = min(len(parts), 2 if len(parts) <= 6 else 3)
    panel = width // abreast
    side, gap = round(panel * (0.2 if abreast == 1 else 0.26)), panel // 100
    panels, drawn = [], None
    for xyz, painting in parts:
        if drawn is None or not np.array_equal(xyz, drawn):
            canvas, drawn = Canvas(xyz, panel - side - 2 * gap, whole), xyz
        panels.append(
            np.hstack([canvas.paint(painting.colors), legend(painting, side, canvas.height)])
        )
    height = max(map(len, panels))
    panels = [
        np.pad(p, [(gap, gap + height - len(p)), (gap, gap), (0, 0)], constant_values=255)
        for p in panels
    ]
    panels += [np.full_like(panels[0], 255)] * (-len(panels) % abreast)
    rows = [np.hstack(panels[i : i + abreast]) for i in range(0, len(panels), abreast)]
    Image.fromarray(np.vstack(rows)).save(png := BytesIO(), "png")
    return png.getvalue()
