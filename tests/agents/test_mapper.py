import numpy as np

import worlds
from navarena_gym.benchmark.running.run import Run, RunSettings


def success_rate(agent, **arguments):
    run = Run(RunSettings("NavArena/PointNav-v0", agent, {"depth_size": (64, 64), **arguments}))
    return np.mean([record["metrics"]["success"] for record in run.records(run.env.episodes[::20])])


def test_the_mapper_finds_its_way_round_a_wall_that_stops_going_straight(data_root):
    path = worlds.write_split(data_root, "one", [worlds.episode(1)])
    assert (success_rate("GoStraight", dataset_path=path), success_rate("Mapper", dataset_path=path)) == (0, 1)


def test_the_mapper_solves_most_houses():
    assert success_rate("Mapper", split="val_seen") >= 0.8
