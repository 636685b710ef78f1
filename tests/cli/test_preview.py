from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from navarena_gym.checks.preview import preview_scene
from scenes.mesh_builders import block, room, save_model


def test_it_shows_the_chosen_floor_and_says_why(navarena):
    output = navarena("data", "preview", save_model(block((-9, -0.2, -9), (15, 0, 15)), *room(), name="my [room].obj"))
    assert "24.00 by 24.00 m, and 2.90 m high; up_axis=y, scale=1" in output
    assert "more like a room" in output and "floor_point" in output
    with Image.open("my [room]-preview.png") as picture:
        pixels = np.asarray(picture)
    chosen, unused = ((pixels == color).all(axis=2).sum() for color in ((250, 222, 140), (205, 208, 213)))
    assert 0.02 < chosen / unused < 0.06


def test_a_refused_scene_is_shown_from_outside_with_the_argument_that_mends_it(navarena):
    path = save_model(*(slab.apply_scale(1000) for slab in room()))
    assert "pass scale=0.001" in navarena("data", "preview", path, "--output", "seen.png", status=1)
    assert Path("seen.png").is_file()
    assert all(view.std() > 5 for view in preview_scene(path, {}).views.values())
    mended = preview_scene(path, {"scale": 0.001})
    assert (mended.runs, mended.advice, len(mended.views)) == (True, [], 4)


def test_a_map_is_shown_in_depth():
    Image.new("L", (100, 80), 254).save("map.pgm")
    Path("map.yaml").write_text("image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nfree_thresh: 0.196\n")
    preview = preview_scene(Path("map.yaml"), {})
    assert "On route 1, in depth" in preview.views and "sensors=['depth']" in preview.advice[0]


@pytest.mark.parametrize(("name", "problem"), [("absent.glb", "is not a file"), ("torn.glb", "torn.glb: ")])
def test_a_file_that_cannot_be_read_gives_its_error_and_no_picture(navarena, name, problem):
    Path("torn.glb").write_bytes(b"glTF\2\0\0\0")
    assert problem in navarena("data", "preview", name, status=1)
    assert not list(Path().glob("*.png"))
