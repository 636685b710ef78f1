from collections import Counter

import gymnasium
import numpy as np
import pytest

from navarena_gym import Action
from navarena_gym.sampling.object_goals import items_of
from navarena_gym.sampling.oracle import oracle_actions
from navarena_gym.scenes.houses.categories import OBJECT_CATEGORIES
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.tasks.graded import ACTIVITIES


def make(split, **arguments):
    return gymnasium.make("NavArena/ObjectNav-v0", split=split, **{"sensors": [], **arguments}).unwrapped


def test_an_activity_has_three_instances_a_tier():
    assert len(ACTIVITIES) >= 12 and set(ACTIVITIES.values()) & set(OBJECT_CATEGORIES)
    episodes = make("find_toilet").episodes
    assert Counter(episode.tier for episode in episodes) == dict.fromkeys(
        ["seen", "new_objects", "new_furniture", "new_house"], 3
    )
    assert {episode.object_category for episode in episodes} == {"toilet"}


@pytest.mark.parametrize("nth", range(3))
def test_each_tier_changes_only_what_it_names(nth):
    episodes = make("find_mug").episodes
    seen, new_objects, new_furniture, new_house = (
        HouseScene.named(episodes.find(f"find_mug-{tier}-{nth}").scene_id).house
        for tier in ("seen", "new_objects", "new_furniture", "new_house")
    )
    assert (new_objects.rooms, new_objects.furniture) == (seen.rooms, seen.furniture)
    assert new_objects.objects != seen.objects
    assert (new_furniture.rooms, new_furniture.stairs) == (seen.rooms, seen.stairs)
    assert new_furniture.furniture != seen.furniture
    assert new_house.rooms != seen.rooms


def test_the_budget_is_eight_times_the_oracles():
    env = make("minival")
    env.reset(options={"episode_index": 0})
    budget = 8 * len(
        oracle_actions(env.navmesh, env.protocol, env.episode.start_position, env.episode.start_yaw, env.episode.goals)
    )
    assert [env.step(Action.LEFT)[3] for _ in range(budget)] == [False] * (budget - 1) + [True]


def test_dev_and_test_share_only_training_houses():
    dev, test = (set(make(split).episodes.scene_ids) for split in ("dev", "test"))
    assert dev & test <= set(make("val_seen").episodes.scene_ids)


def test_the_goal_can_be_seen_from_where_the_oracle_stops():
    env, in_sight = make("minival", sensors=["semantic"], rgb_size=(120, 160)), []
    for episode in env.episodes:
        env.reset(options={"episode": episode})
        start = episode.start_position, episode.start_yaw
        *walk, _ = oracle_actions(env.navmesh, env.protocol, *start, episode.goals)
        pictures = [env.step(action)[0]["semantic"] for action in [*walk, *[Action.LEFT] * 12]][-12:]
        mugs = items_of(HouseScene.named(episode.scene_id).house, "mug")
        in_sight.append(np.isin(pictures, [mug.semantic_id for mug in mugs]).any())
    assert all(in_sight)
