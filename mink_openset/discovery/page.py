"""One web page with pictures of each group."""

import base64
from collections.abc import Mapping, Sequence
from io import BytesIO

import jinja2
import numpy as np
from PIL import Image

from mink_openset.discovery.objects import Found
from mink_openset.discovery.tables import Record
from mink_openset.io.cloud import PointCloud
from mink_openset.viz import palette
from mink_openset.viz.rendering import Canvas

PICTURES, WIDTH = 8, 360  # of each group


def shown(records: Sequence[Record]) -> list[Record]:
    """Of one group, from its highest score to its lowest, so that a doubtful end shows too."""
    ranked = sorted(records, key=lambda record: -record.score)
    return [
        ranked[i] for i in np.unique(np.linspace(0, len(ranked) - 1, PICTURES).round().astype(int))
    ]


class Portrait:
    """Gathers an object, and what is around it, from the parts of its scan."""

    def __init__(self, found: Found, number: int, cloud: PointCloud) -> None:
        centre = PointCloud.from_arrays(found.centre[None])
        self._centre, _, self._crs = PointCloud(
            centre.fields, cloud.source, crs=cloud.units()
        ).metres()
        self._number, self._size, self._parts = number, found.size, list[np.ndarray]()

    def add(self, cloud: PointCloud, objects: np.ndarray) -> None:
        xyz, rows, _ = cloud.metres(self._crs)
        xyz -= self._centre
        reach, own = 0.55 * self._size[0] + 0.3 * self._size.max(), objects[rows] == self._number
        near = (
            (np.abs(xyz[:2]).max(0) < reach)
            & (xyz[2] < 0.6 * self._size[2])
            & (xyz[2] > -2 * reach)
        )
        self._parts.append(np.vstack([xyz[:, own | near], own[own | near]]))

    def png(self) -> str:
        *xyz, own = np.hstack(self._parts)
        colors = palette.rgb([palette.GREY, palette.UNKNOWN])[own.astype(int)]
        canvas = Canvas(np.stack(xyz, 1).astype(np.float32), WIDTH, whole=True)
        Image.fromarray(canvas.paint(colors)).quantize(64).save(png := BytesIO(), "png")
        return base64.b64encode(png.getvalue()).decode()


def describe(records: Sequence[Record]) -> str:
    sizes = np.median([(r.length, r.width, r.height) for r in records], 0)
    box = " x ".join(f"{size:.2g}" if size < 10 else f"{size:.0f}" for size in sizes)
    return f"{len(records):,} object{'s' * (len(records) > 1)} of about {box} m"


def page(groups: Mapping[int, Sequence[Record]], pictures: Mapping[int, str], scans: int) -> bytes:
    loader = jinja2.PackageLoader("mink_openset.discovery", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    values = {"groups": groups, "pictures": pictures, "scans": scans}
    text = pages.get_template("page.html").render(values, shown=shown, describe=describe)
    return text.encode(errors="replace")
