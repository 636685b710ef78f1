"""The graded instances: each activity in houses that differ more and more from those of training."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.dataset import Computed, Dataset, keep_scenes
from navarena_gym.datasets.episode import Episode, names_scene
from navarena_gym.sampling.object_goals import SHORTEST_SEARCH, items_of, object_fields, sample_search_start
from navarena_gym.sampling.oracle import oracle_actions
from navarena_gym.sampling.sampled import DATASET_NAME, FAMILIAR_HOUSES, SamplerSpec, training_house, unseen_house
from navarena_gym.sampling.site import site_of
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.scenes.houses.house_scene import HouseScene

ACTIVITIES = {f"find_{category.replace(' ', '_')}": category for category in GOAL_CATEGORIES}
GRADED_SPLITS = ("minival", "dev", "test", *ACTIVITIES)
_MINIVAL_ACTIVITY = "find_mug"
_INSTANCES_A_TIER = 3
_TIMES_THE_ORACLE = 8  # The oracle knows where the object is. An agent has to search for it.
# A house is refurnished until it again has what the activity looks for. `dev` and `test` never share a seed.
_VARIANT_SEEDS = {"dev": range(1, 100), "test": range(101, 200)}


class _Instance(NamedTuple):
    activity: str
    tier: str
    nth: int
    scene: HouseScene

    @property
    def episode_id(self) -> str:
        return f"{self.activity}-{self.tier}-{self.nth}"


class GradedInstances(Dataset):
    """`minival` and the splits named after an activity are parts of `dev`. Budgets are in the steps of `protocol`."""

    def __init__(self, protocol: Protocol, spec: SamplerSpec, split: str, scenes: Sequence[str] | None) -> None:
        activities = {"minival": [_MINIVAL_ACTIVITY], "dev": ACTIVITIES, "test": ACTIVITIES}.get(split, [split])
        self._body, self._stage = spec.body, "test" if split == "test" else "dev"
        self._protocol = protocol
        self._by_scene: dict[str, list[_Instance]] = {}
        for activity in activities:
            for instance in _choose_instances(activity, self._stage):
                self._by_scene.setdefault(instance.scene.scene_id, []).append(instance)
        super().__init__(spec.info(DATASET_NAME, split), keep_scenes(list(self._by_scene), scenes), HouseScene.named)

    def episodes_in(self, scene_index: int) -> Sequence[Episode]:
        return Computed(self._episode, self._by_scene[self.scene_ids[scene_index]])

    def _with_id(self, episode_id: str, scene: str | None) -> list[Episode]:
        scene_ids = (scene_id for scene_id in self.scene_ids if scene is None or names_scene(scene, scene_id))
        instances = itertools.chain.from_iterable(map(self._by_scene.__getitem__, scene_ids))
        return [self._episode(instance) for instance in instances if instance.episode_id == episode_id]

    def _episode(self, instance: _Instance) -> Episode:
        episode = Episode(
            instance.episode_id,
            instance.scene.scene_id,
            tier=instance.tier,
            details={"activity": instance.activity},
            **self._search(instance.activity, instance.scene),
        )
        navmesh = site_of(instance.scene, self._body).navmesh
        shortest = oracle_actions(navmesh, self._protocol, episode.start_position, episode.start_yaw, episode.goals)
        return dataclasses.replace(episode, max_steps=_TIMES_THE_ORACLE * len(shortest))

    def _search(self, activity: str, scene: HouseScene) -> dict[str, Any]:
        site = site_of(scene, self._body)
        goal = object_fields(site, items_of(site.house, ACTIVITIES[activity]))
        if scene.seeds.objects and not scene.seeds.furniture:
            # Only the small objects moved, so the seen instance's start serves, unless the goal is now beside it.
            seen = self._search(activity, training_house(scene.seeds.plan)) | goal
            if site.navmesh.geodesic_distance(seen["start_position"], goal["goals"]) >= SHORTEST_SEARCH:
                return seen
        return goal | sample_search_start(site, PortableRandom(activity, *scene.seeds), goal["goals"])[1]


def _choose_instances(activity: str, stage: str) -> Iterator[_Instance]:
    category = ACTIVITIES[activity]

    def those_with_the_goal(scenes: Iterable[HouseScene]) -> Iterator[HouseScene]:
        return (scene for scene in scenes if items_of(scene.house, category))

    order = PortableRandom(activity).shuffled(range(FAMILIAR_HOUSES))
    familiar = those_with_the_goal(map(training_house, order))
    unseen = those_with_the_goal(unseen_house(stage, number) for number in order)
    for nth in range(_INSTANCES_A_TIER):
        seen = next(familiar)
        rearranged = (HouseScene(seen.seeds._replace(objects=seed)) for seed in _VARIANT_SEEDS[stage])
        refurnished = (HouseScene(seen.seeds._replace(furniture=seed, objects=seed)) for seed in _VARIANT_SEEDS[stage])
        yield _Instance(activity, "seen", nth, seen)
        yield _Instance(activity, "new_objects", nth, next(those_with_the_goal(rearranged)))
        yield _Instance(activity, "new_furniture", nth, next(those_with_the_goal(refurnished)))
        yield _Instance(activity, "new_house", nth, next(unseen))
