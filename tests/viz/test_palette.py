import numpy as np
import pytest

from mink_openset.config import load_recipe
from mink_openset.viz import palette

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
EYES = {
    "normal": np.eye(3),
    "protan": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    "deutan": [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    "tritan": [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
}
XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def lab(colors, eye):
    linear = np.where(colors > 10, ((colors / 255 + 0.055) / 1.055) ** 2.4, colors / 255 / 12.92)
    x, y, z = np.cbrt((linear @ np.transpose(EYES[eye])).clip(0, 1) @ XYZ.T / XYZ.sum(1)).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("eye", EYES)
@pytest.mark.parametrize(
    "colors",
    [
        [*palette.CLASSES, palette.UNKNOWN],
        [palette.GREY, palette.UNKNOWN, palette.FOUND, palette.FALSE_ALARM, palette.WRONG],
    ],
)
def test_colours_stay_apart_for_every_reader(colors, eye):
    seen = lab(palette.rgb(colors), eye)
    gaps = np.linalg.norm(seen[:, None] - seen, axis=2)
    assert gaps[np.triu_indices(len(colors), 1)].min() > 10


@pytest.mark.parametrize("eye", EYES)
@pytest.mark.parametrize(("stops", "way"), [(palette.SCORES, -1), (palette.SCALE, 1)])
def test_a_scale_runs_one_way_in_lightness(stops, way, eye):
    assert (way * np.diff(lab(palette.ramp(stops)[::32], eye)[:, 0]) > 0).all()


@pytest.mark.parametrize("recipe", ["demo", "street", "airborne"])
def test_a_class_keeps_its_colour_whatever_else_is_there(recipe):
    known = load_recipe(recipe, {}).data.card.known
    colors = palette.of_classes(known)
    assert len(set(colors.values())) == len(known)
    assert colors == {name: palette.of_classes({name: known[name]})[name] for name in known}


def test_codes_that_fall_on_one_colour_get_two():
    assert len(set(palette.of_classes({"a": [2], "b": [22], "c": [42]}).values())) == 3
