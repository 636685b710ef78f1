from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from navarena_gym.rendering.meshes.cpu import draw
from rendering.cutouts import EYE, LEAF, SOLID, camera, expected_depth, prepared, square, write_card


def picture(path, colored, **settings):
    scene = prepared(path, colored, **settings)
    return draw(np.array([scene.address]), EYE, [camera(colored)])[0]


@pytest.mark.parametrize("colored", [True, False])
@pytest.mark.parametrize(("alpha_mode", "repeats"), [("MASK", 1), ("MASK", 2), ("BLEND", 1)])
def test_the_wall_is_seen_through_the_holes(colored, alpha_mode, repeats):
    frames = picture(write_card(alpha_mode, repeats), colored)
    np.testing.assert_allclose(frames.depth[0, ..., 0], expected_depth(repeats), rtol=1e-5)
    if colored:
        assert (frames.rgb[0][expected_depth(repeats) == 1] == (0, 200, 0)).all(), "with no dark fringe"


def test_an_opaque_material_and_a_scan_ignore_alpha():
    assert picture(write_card("OPAQUE"), True).depth.max() == pytest.approx(1)
    assert picture(write_card(), True, materials="habitat-0.1").depth.max() == pytest.approx(1)


@pytest.mark.parametrize("colored", [True, False])
@pytest.mark.parametrize("mask", ["leaf.png", "grey.png"])
def test_an_objs_map_d_cuts_it_out(colored, mask):
    Image.fromarray(LEAF).save("leaf.png")
    Image.fromarray(SOLID).convert("L").save("grey.png")
    Path("card.mtl").write_text(f"newmtl leaf\nmap_Kd leaf.png\nmap_d {mask}\n")
    lines = [f"v {x} {y} {z}\nvt {(x + 1) / 2} {(y + 1) / 2}" for x, y, z in square(1)]
    Path("card.obj").write_text("\n".join(["mtllib card.mtl", *lines, "usemtl leaf", "f 1/1 2/2 3/3", "f 4/4 5/5 6/6"]))
    assert ((picture(Path("card.obj"), colored).depth[0, ..., 0] > 0) == (expected_depth() == 1)).all()
