import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from navarena_gym import Action
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.poses import from_z_up, rotation_of, to_z_up
from navarena_gym.datasets.episode import Episode
from navarena_gym.scenes.maps.occupancy import OccupancyMap
from navarena_gym.scenes.maps.ros_map import read_ros_map

SETTINGS = (
    "image: map.pgm\nresolution: 0.05\norigin: [-1.0, -2.0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


@pytest.fixture
def pixels():
    """Free from x = 0 to 4 and y = -1 to 2, but for a block in its corner of high x and high y."""
    pixels = np.full((100, 120), 205, np.uint8)
    pixels[20:80, 20:100] = 254
    pixels[20:40, 80:100] = 0
    Image.fromarray(pixels).save("map.pgm")
    Path("map.yaml").write_text(SETTINGS)
    return pixels


def test_a_map_alone_gives_walls_to_see_and_to_bump_into(pixels):
    env = gymnasium.make("NavArena/PointNav-Splat-v0", scene="map.yaml", sensors=["depth"], depth_size=(9, 9)).unwrapped
    facing_x, goal = rotation_of(-math.pi / 2), from_z_up([[3.5, -0.5, 0]])
    observation, _ = env.reset(options={"episode": Episode("0", "map", tuple(from_z_up([1, 1.5, 0])), facing_x, goal)})
    assert observation["depth"][4, 4, 0] == pytest.approx(2) and observation["depth"].min() > 0
    with pytest.raises(SettingError, match="only a map"):
        env.observe_egocentric()
    assert [env.step([0, 0, math.pi / 2])[0]["depth"][4, 4, 0] for _ in range(4)] == pytest.approx([0.5, 1, 2.5, 2])
    *_, info = env.step([5, 0, 0])
    assert info["collided"] and to_z_up(info["position"]) == pytest.approx([2.65, 1.5, 0], abs=0.011)
    assert env.step(Action.STOP)[2]


def test_a_lidar_measures_a_maps_walls(pixels):
    env = gymnasium.make("NavArena/PointNav-Splat-v0", scene="map.yaml", sensors=["lidar"], lidar_beams=4)
    episode = Episode("0", "map", tuple(from_z_up([1, 1.5, 0])), rotation_of(-math.pi / 2), from_z_up([[3.5, -0.5, 0]]))
    assert env.reset(options={"episode": episode})[0]["lidar"] == pytest.approx([2, 0.5, 1, 2.5])


@pytest.mark.parametrize("seed", range(4))
def test_a_robot_keeps_its_radius_from_every_obstacle(seed):
    rng = np.random.default_rng(seed)
    free = np.pad(rng.random((100, 140)) > 0.002, 1)
    grid = OccupancyMap(free, 0.05, (3.0, -1.0, seed * 0.7))
    points = to_z_up(grid.navmesh(0.4, "map").random_points(2000, rng))
    obstacles = grid.in_metres(np.argwhere(~free)[:, ::-1] + 0.5)
    clearance = np.linalg.norm(points[:, None, :2] - obstacles, axis=2).min(axis=1)
    assert 0.4 - 0.075 < clearance.min() < 0.4 and np.abs(points[:, 2]).max() < 0.011


@pytest.mark.parametrize("form", ["bom and crlf", "exponent", "png", "16 bits", "negated", "robot's path", "raw"])
def test_a_map_as_people_save_it_is_the_same_map(pixels, form):
    clean, text = read_ros_map(Path("map.yaml")), SETTINGS
    if form == "bom and crlf":
        text = "\ufeff" + text.replace("\n", "\r\n")
    elif form == "exponent":
        text = text.replace("0.05", "5e-2").replace("-1.0", "'-1'")
    elif form == "png":
        Image.fromarray(pixels).convert("RGB").save("карта 1.PNG")
        text = text.replace("map.pgm", "./карта 1.PNG")
    elif form == "16 bits":
        Image.fromarray(pixels.astype(np.uint16) * 257).save("map.pgm", "PNG")
    elif form == "negated":
        Image.fromarray(255 - pixels).save("map.pgm")
        text = text.replace("negate: 0", "negate: true")
    elif form == "raw":
        Image.fromarray(np.where(pixels == 254, 0, 255).astype(np.uint8)).save("map.pgm")
        text += "mode: Raw"
    else:
        text = text.replace("map.pgm", "/home/robot/maps/map.pgm")
    Path("map.yaml").write_bytes(text.encode())
    read = read_ros_map(Path("map.yaml"))
    assert (read.free == clean.free).all() and (read.resolution, read.origin) == (0.05, (-1, -2, 0))


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("map.pgm", "gone.pgm", DataNotFoundError, "gone.pgm, which does not exist"),
        ("map.pgm", "../map.pgm", FileFormatError, "outside the scene's folder"),
        ("map.pgm", "map.yaml", FileFormatError, "must be a PGM"),
        ("image", "picture", FileFormatError, "image is missing"),
        ("0.05", "0", FileFormatError, "resolution"),
        ("-1.0, ", "", FileFormatError, "origin"),
        ("-1.0", ".nan", FileFormatError, "origin"),
        ("0.05", "0.005", SettingError, "no free space in which a body of radius 0.4"),
    ],
)
def test_a_bad_map_is_named(pixels, old, new, error, message):
    Path("map.yaml").write_text(SETTINGS.replace(old, new))
    with pytest.raises(error, match=message):
        gymnasium.make("NavArena/PointNav-Splat-v0", scene="map.yaml", sensors=[])


def test_a_huge_map_is_refused_from_its_header(pixels):
    Path("map.pgm").write_bytes(b"P5 6000 6000 255 ")
    with pytest.raises(FileFormatError, match="25,000,000 cells"):
        read_ros_map(Path("map.yaml"))


@pytest.mark.parametrize("name", ["depot", "tb3_sandbox"])
def test_the_oracle_crosses_the_sample_maps(navarena, reference, name):
    flags = [
        "--env-arg",
        f"scene={reference}/samples/ros_maps/{name}.yaml",
        "--agent-class",
        "Oracle",
        "--track",
        "full",
    ]
    navarena("eval", "--env", "NavArena/PointNav-Splat-v0", *flags, "--output-dir", "out")
    metrics = json.loads(Path("out/results.json").read_text())["metrics"]
    assert metrics["success"]["mean"] == 1 and metrics["path_length"]["mean"] > {"depot": 10, "tb3_sandbox": 2}[name]


def test_the_grey_that_ros_2_saves_for_unknown_cells_is_not_free(pixels):
    before = read_ros_map(Path("map.yaml")).free
    Path("map.yaml").write_text(SETTINGS.replace("0.196", "0.25"))
    assert (read_ros_map(Path("map.yaml")).free == before).all()
    Image.fromarray(np.minimum(pixels, 205)).save("map.pgm")
    assert read_ros_map(Path("map.yaml")).free.sum() == (pixels > 0).sum(), "unless it is the map's only free shade"
