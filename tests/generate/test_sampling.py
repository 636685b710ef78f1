"""The pieces that every sampler shares, and NavArena's classes as adapters of them."""

import hashlib
import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import from_z_up
from navarena_gym.core.protocols import NAVARENA_ROBOT
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.generate import (
    BaseGenerator,
    BaseSimEnv,
    GeneratorConfig,
    PointNavGenerator,
)
from navarena_gym.generate.sim_env import NavMeshEnv
from navarena_gym.sampling.constraints import Candidate, RouteConstraints
from navarena_gym.sampling.object_goals import sample_object_goal
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.house_scene import house_named
from navarena_gym.scenes.maps.asset_scene import AssetScene
from navarena_gym.tasks.splat_tasks import ObjectNavSplat, VLNSplat

# Of each -Splat id's val_unseen in the first release. A deliberate change needs new -v1 ids.
SPLAT_DIGESTS = {
    "PointNav": "43bc2f78872f7f55",
    "ObjectNav": "1aa328935f08d428",
    "ImageNav": "72755592e148aea3",
    "VLN": "94f63d243e79a633",
}
HOUSE = "generated-splats/house-0-0-0"
UNTIMED = {"trajectory_constraints": {"require_gt_path": False}}


class Yard(BaseSimEnv):
    """Six metres square, with a table in the way of nothing but standing."""

    def load_scene(self, scene_path):
        pass

    def get_scene_info(self):
        return {"bounds": [[0, 0, 0], [6, 6, 0]]}

    def get_objects(self):
        box = {"min": [3.95, 0.95, 0], "max": [6, 3.05, 1]}
        return [{"instance_id": "table_0", "category": "table", "position": [5, 2, 0.5], "bounding_box": box}]

    def is_navigable(self, position, radius=0):
        return not (position[0] > 3.55 and 0.55 < position[1] < 3.45)

    def sample_navigable_point(self, region_mask=None, max_attempts=100):
        return None

    def get_shortest_path(self, start, goal):
        return [start, goal]


@pytest.fixture
def room():
    """A map that is free from x = 0 to 5 and from y = 0 to 3."""
    Image.fromarray(np.pad(np.full((60, 100), 255, np.uint8), 2)).save("map.png")
    Path("map.yaml").write_text("{image: map.png, resolution: 0.05, origin: [-0.1, -0.1, 0]}")
    return Site(AssetScene.at(Path("map.yaml").absolute()), NAVARENA_ROBOT)


def to_five_places(value):
    if isinstance(value, list | tuple):
        return list(map(to_five_places, value))
    return round(value, 5) + 0.0 if isinstance(value, float) else value


def generated(config, env, count):
    env.load_scene(config.scene_path)
    return list(BaseGenerator.init(config.task_type, config).generate(env, count))


@pytest.mark.parametrize("task", SPLAT_DIGESTS)
def test_a_splat_split_is_unchanged(task):
    episodes = gymnasium.make(f"NavArena/{task}-Splat-v0", split="val_unseen", sensors=[]).unwrapped.episodes
    content = [
        [
            one.key,
            one.start_position,
            one.start_rotation,
            one.goals.tolist(),
            one.goal_yaw,
            one.instruction,
            one.object_category,
        ]
        for one in episodes
    ]
    assert hashlib.sha256(json.dumps(to_five_places(content)).encode()).hexdigest()[:16] == SPLAT_DIGESTS[task]


def test_the_first_route_that_fits_is_chosen_and_no_more_are_drawn(room):
    near, upstairs, straight, winding, far = (
        Candidate((0, 0, 0), goal, distance)
        for goal, distance in [((1, 0, 0), 1), ((3, 3, 0), 8), ((4, 0, 0), 4), ((4, 0, 0), 6), ((9, 0, 0), 12)]
    )
    constraints, candidates = (
        RouteConstraints(2, 10, 0.5, preferred_detour=1.1),
        iter([near, upstairs, straight, winding, far]),
    )
    assert constraints.choose(candidates, room) is winding and list(candidates) == [far]
    assert constraints.choose([near, straight, far], room) is straight
    assert RouteConstraints(20, else_longest=True).choose([near, far, winding], room) is far
    with pytest.raises(SettingError, match=r"No route of 2 to 10 m was found in .*map.yaml\. Try again"):
        constraints.choose([near, upstairs, far], room, "Try again")


def test_a_site_knows_its_floor(room):
    assert {(x, -z) for x, _, z in room.grid_points(1).tolist()} == {(x, y) for x in (1, 2, 3, 4) for y in (1, 2)}
    points = room.random_points(50, PortableRandom(0))
    assert len(room.on_floor(points)) == 50 and len(room.on_floor(points + (0, 1, 0))) == 0
    assert room.shortest_path((1, 0, -1), (4, 0, -2))[:, ::2].tolist() == [[1, -1], [4, -2]]
    assert room.shortest_path((1, 0, -1), (40, 0, 0)) is None
    shelf = np.array([[4.8, 0, -2], [5, 2, -1]])
    assert room.standing_point(shelf, 1)[::2].tolist() == [4.6, -1.5]
    assert room.standing_point(shelf, 0.1) is None and room.standing_point(shelf + (0, 3, 0), 1) is None


def test_a_sampler_says_what_a_scene_lacks(room):
    with pytest.raises(SettingError, match="need the rooms of a generated house"):
        sample_object_goal(room, PortableRandom(0))
    with pytest.raises(SettingError, match=r"needs a labels\.json"):
        ObjectNavSplat.sample_episode(room, PortableRandom(0))


def test_the_generator_draws_what_a_splat_id_draws():
    anywhere = {"sampler": "random"}
    config = GeneratorConfig(HOUSE, "vln", task_config={"start_constraints": anywhere, "goal_constraints": anywhere})
    env = NavMeshEnv(config, house_named)
    env.load_scene(HOUSE)
    env.rng = PortableRandom(3)
    record, fields = (
        BaseGenerator.init("vln", config).sample_episode(env),
        VLNSplat.sample_episode(env.site, PortableRandom(3)),
    )
    assert record["instructions"][0]["instruction_text"] == fields["instruction"]
    assert tuple(from_z_up(record["start_state"]["position"])) == fields["start_position"]


@pytest.mark.parametrize("task", ["vln", "objectnav"])
def test_a_subclass_of_the_built_in_environment_gives_the_same_episodes(task):
    class Subclass(NavMeshEnv):
        pass

    config = GeneratorConfig(HOUSE, task, task_config=UNTIMED | {"start_constraints": {"sampler": "random"}})
    assert generated(config, Subclass(config, house_named), 5) == generated(config, NavMeshEnv(config, house_named), 5)


def test_objects_and_grids_in_another_simulator():
    config = GeneratorConfig("yard", "objectnav", task_config=UNTIMED)
    for episode in generated(config, Yard(config), 5):
        (goal,), (x, y, _) = episode["goals"], episode["start_state"]["position"]
        assert goal["position"] in ([5, 0.5, 0], [5, 3.5, 0], [3.5, 2, 0])
        facing = math.atan2(2 - goal["position"][1], 5 - goal["position"][0])
        assert 2 * math.atan2(*goal["rotation"][2:]) == pytest.approx(facing, abs=1e-5)
        assert x.is_integer() and y.is_integer() and episode["gt_path"]["stats"]["geodesic_distance"] >= 1
    config = GeneratorConfig("yard", task_config={"start_constraints": {"sampler": "random"}})
    with pytest.raises(SettingError, match="No place to stand was found in yard"):
        generated(config, Yard(config), 1)


def test_a_subclass_needs_only_its_goals():
    class Corner(PointNavGenerator):
        def sample_goals(self, env):
            return [
                {
                    "goal_type": "position",
                    "position": [0, 5, 0],
                    "rotation": [0, 0, 0, 1],
                    "own": env.rng.integer(7, 7),
                }
            ]

    config = GeneratorConfig("yard", task_config={"own_key": 1})
    (episode,) = Corner(config).generate(Yard(config), 1)
    assert episode["goals"][0]["own"] == 7 and episode["gt_path"]["trajectory"]["position_y"][-1] == pytest.approx(5)
