import json

import gymnasium
import numpy as np
import pytest
from PIL import Image

from gl.gl_stages import KINDS, assert_agrees, draw_on_gl, psnr, small_scene
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.scenes.splats.sampling import splats_from_mesh
from rendering import cutouts
from rendering.basis_textures import NAMES, basis_texture, mixed_room
from rendering.material_scenes import EYES, RECORDED_RULES, SIDE, assert_like_habitat, write_squares
from rendering.stages import ORIGIN, box_corners, mesh_of, painted, random_eyes, soup, wall
from splats.splat_clouds import full_camera, random_cloud, upright


@pytest.mark.parametrize("name", ["house-1-1-1", "house-2-1-1"])
@pytest.mark.parametrize(("kind", "views", "side"), [("meshes", 6, 96), ("splats", 2, 64)])
def test_houses_look_as_they_do_on_the_cpu(renderer, name, kind, views, side):
    house, generator = HouseScene.named(name), np.random.default_rng(0)
    places = house.load_navmesh(Body(radius=0.3)).random_points(views, generator) + (0, 1.25, 0)
    eyes = np.column_stack([places, generator.uniform(0, 6.28, views), generator.uniform(-0.5, 0.5, views)])
    mesh = house.load_mesh(True)
    scene = prepare_splats(splats_from_mesh(mesh, 100_000)) if kind == "splats" else prepare_mesh(mesh)
    assert_agrees(renderer, kind, scene, eyes, full_camera(side, side))


@pytest.mark.parametrize(("task", "split"), [("R2R", "scan"), ("RxR", "scan_all")])
def test_pictures_meet_the_limits_against_habitats_recordings(renderer, reference, task, split):
    recordings = reference / "recordings"
    folder, navmesh = recordings / f"{task.lower()}_scan_frames", recordings / "scan1_rxr_body.navmesh"
    settings = {"split": split, "data_root": reference / "data", "sensors": [], "gpu_id": 0}
    if task == "RxR":
        settings["navmesh_path"] = navmesh
    depths, decibels = [], []
    with gymnasium.make(f"NavArena/{task}-CE-v0", **settings) as env:
        for frame in json.loads((folder / "index.json").read_text()):
            env.reset(options={"episode_id": frame["episode_id"]})
            for action in frame["actions"]:
                env.step(action)
            seen = env.unwrapped.observe_egocentric()
            depth = np.asarray(Image.open(folder / f"{frame['frame']}_depth.png")) / 65535
            depths.append(np.mean(np.abs(seen["depth"][..., 0] - depth) < 0.001))
            decibels.append(psnr(seen["rgb"], np.asarray(Image.open(folder / f"{frame['frame']}_rgb.png"))))
    print(f"{min(decibels):.1f} dB, {min(depths):.3%} of depths")
    assert min(depths) >= 0.998
    assert min(decibels) >= 38


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("calibration", [{}, {"aspect": 1.3, "shift": (5.5, -3.25), "roll": 0.4}])
def test_odd_sizes_and_calibrated_cameras_agree_with_the_cpu(renderer, kind, calibration):
    eyes = random_eyes(np.random.default_rng(1), 3)
    assert_agrees(renderer, kind, small_scene(kind), eyes, full_camera(37, 51, 70, **calibration))


def test_an_orthographic_camera_agrees_with_the_cpu_and_needs_a_mesh(renderer):
    eyes, camera = random_eyes(np.random.default_rng(1), 3), full_camera(37, 151, extent=6.0, roll=0.4)
    assert_agrees(renderer, "meshes", small_scene("meshes"), eyes, camera)
    with pytest.raises(SettingError, match="needs a mesh"):
        draw_on_gl(renderer, "splats", [small_scene("splats")], [0] * 3, eyes, [camera])


@pytest.mark.parametrize(("textured", "tinted"), [(False, False), (False, True), (True, False)])
def test_crossing_triangles_of_every_paint_agree_with_the_cpu(renderer, textured, tinted):
    generator = np.random.default_rng(2)
    scene = prepare_mesh(painted(soup(generator), generator, textured, tinted))
    assert_agrees(renderer, "meshes", scene, random_eyes(generator, 3), full_camera(40, 40))


@pytest.mark.parametrize("name", NAMES)
def test_stored_levels_and_blocks_agree_with_the_cpu(renderer, name):
    scene = prepare_mesh(mixed_room(basis_texture(name)))
    assert_agrees(renderer, "meshes", scene, random_eyes(np.random.default_rng(2), 3), full_camera(60, 60))


@pytest.mark.parametrize("coefficients", [0, 3, 8])
def test_harmonics_of_every_degree_agree_with_the_cpu(renderer, coefficients):
    scene = prepare_splats(random_cloud(1000, coefficients))
    assert_agrees(renderer, "splats", scene, [ORIGIN], full_camera(32, 32))


def test_more_splats_at_one_depth_than_a_list_holds_blend_in_file_order(renderer):
    generator, count = np.random.default_rng(3), 3000
    places = np.column_stack([generator.uniform(-1, 1, (count, 2)), np.full(count, -2)])
    scene = prepare_splats(upright(places, 0.1, 0.02, generator.uniform(0, 1, (count, 3))))
    assert_agrees(renderer, "splats", scene, [ORIGIN], full_camera(8, 8))


def test_a_closed_room_has_no_cracks_even_where_rays_meet_edges_exactly(renderer):
    scene = prepare_mesh(mesh_of(box_corners((-2, -2, -2), (2, 2, 2), cuts=16)[:, ::-1]))
    eyes = [(0, 0, 0, turn * np.pi / 4, 0) for turn in range(4)]
    for frames in renderer.draw_meshes([scene], [0] * 4, eyes, [full_camera(8, 8), full_camera(33, 33)]):
        assert frames.depth.min() > 1


@pytest.mark.parametrize(
    ("distance", "eye", "depth"),
    [(2, ORIGIN, 2), (0.011, ORIGIN, 0.011), (0.009, ORIGIN, 0), (2, (0, 0, -4, np.pi, 0), 0)],
)
def test_a_wall_is_seen_from_the_front_and_beyond_the_near_plane(renderer, distance, eye, depth):
    (frames,) = renderer.draw_meshes([prepare_mesh(wall(distance))], [0], [eye], [full_camera(9, 9)])
    np.testing.assert_allclose(frames.depth, depth, rtol=1e-5)
    assert (frames.rgb == (255 if depth else 0)).all()
    assert not frames.semantic.any()


@pytest.mark.parametrize("kind", KINDS)
def test_empty_scenes_and_eyes_that_are_not_finite_show_nothing(renderer, kind):
    empty = prepare_splats(random_cloud(0)) if kind == "splats" else prepare_mesh(mesh_of([]))
    scenes, cameras = [empty, small_scene(kind)], [full_camera(9, 9)]
    eyes = [ORIGIN, (np.nan, 0, 0, 0, 0), (0, 0, 0, np.inf, 0), (1e300, 0, 0, 0, 0)]
    draw_on_gl(renderer, kind, scenes, [1] * 4, [ORIGIN] * 4, cameras)  # Leaves its pictures in the target.
    (frames,) = draw_on_gl(renderer, kind, scenes, [0, 1, 1, 1], eyes, cameras)
    assert not any(pictures.any() for pictures in frames)


@pytest.mark.parametrize(("version", "materials"), RECORDED_RULES.items())
def test_materials_and_filters_look_as_in_habitat(renderer, tmp_path, version, materials):
    scene = prepare_mesh(MeshFile(write_squares(tmp_path / "squares.glb"), materials=materials).load(colored=True))
    (frames,) = renderer.draw_meshes([scene], [0] * len(EYES), list(EYES.values()), [full_camera(SIDE, SIDE)])
    assert_like_habitat(version, frames.rgb)


@pytest.mark.parametrize("colored", [True, False])
@pytest.mark.parametrize("repeats", [1, 2])
def test_holes_are_cut_out(renderer, colored, repeats):
    scene = cutouts.prepared(cutouts.write_card(repeats=repeats), colored)
    frames = draw_on_gl(renderer, "meshes", [scene], np.zeros(1, int), cutouts.EYE, [cutouts.camera(colored)])[0]
    np.testing.assert_allclose(frames.depth[0, ..., 0], cutouts.expected_depth(repeats), rtol=1e-5)
