import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from mink_openset.config import load_recipe
from mink_openset.data.rooms import KINDS, generate_room
from mink_openset.data.rooms.furniture import make_piece
from mink_openset.data.solids import BOX, CYLINDER, ELLIPSOID, cast, solid

GREY = np.full(3, 0.5)
CARD = load_recipe("demo", {}).data.task


@pytest.mark.parametrize(
    ("shape", "across", "down"), [(BOX, 4, 4), (CYLINDER, 4.2, 4), (ELLIPSOID, 4.2, 4.2)]
)
def test_rays_stop_at_the_first_surface(shape, across, down):
    solids = [solid((-9, -9, -9), (9, 9, -8), GREY), solid((-1, -1, -1), (1, 1, 1), GREY, shape)]
    distances, hits = cast(solids, np.array([-5, 0.6, 0]), np.array([[1.0, 0, 0], [-1.0, 0, 0]]))
    assert (distances.tolist(), hits.tolist()) == (pytest.approx([across, np.inf]), [1, -1])
    distances, hits = cast(solids, np.array([0.6, 0, 5]), np.array([[0, 0, -1.0]]))
    assert (distances.tolist(), hits.tolist()) == (pytest.approx([down]), [1])


def test_a_room_depends_on_its_number_alone():
    np.testing.assert_equal(generate_room(3).fields, generate_room(3).fields)
    assert len(generate_room(3)) != len(generate_room(4))


def test_the_card_names_every_kind_and_the_rooms_hold_them():
    assert {name: [code] for code, name in enumerate(KINDS)} == CARD.known | CARD.unknown
    labels = np.concatenate([generate_room(n).fields["label"] for n in range(1000, 1010)])
    assert (np.bincount(labels) > 500).tolist() == [True] * len(KINDS)


@pytest.mark.parametrize(
    "twins", [("table", "sofa"), ("chair", "barrel"), ("cabinet", "piano"), ("plant", "lamp")]
)
def test_neither_size_nor_material_gives_a_held_out_kind_away(rng, twins):
    assert (twins[0] in CARD.known, twins[1] in CARD.unknown) == (True, True)
    frames = [make_piece(kind, rng)[0] for kind in twins * 200]
    clues = [[f.x, f.y, f.z, *f.main, *f.trim] for f in frames]
    forest = RandomForestClassifier(30, random_state=0)
    assert cross_val_score(forest, clues, twins * 200, cv=3).mean() < 0.58
