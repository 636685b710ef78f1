"""Times one case. `speed.py` runs this. With `-` for the seconds, each line of input asks for one more timing."""

import itertools
import sys

import gymnasium

import navarena_gym  # noqa: F401
from cases import CASES, EPISODE_STEPS, POOL_OF_HOUSES, rate_of, report, walking_actions


def make(case, data_root, split):
    settings = {f"{sensor}_size": size for sensor, size in case.pictures.items()}
    settings.update(sensors=list(case.pictures), max_steps=EPISODE_STEPS, gpu_id=0 if case.on_gpu else None)
    if case.house_split:
        pool = {"num_houses": POOL_OF_HOUSES} if case.house_split == "train" else {}
        settings.update(id="NavArena/PointNav-v0", split=case.house_split, **pool)
    else:
        settings.update(id="NavArena/R2R-CE-v0", data_root=data_root, split=split)
    if case.num_envs == 1:
        return gymnasium.make(**settings)
    return gymnasium.make_vec(num_envs=case.num_envs, autoreset_mode="SameStep", **settings)


def episode_runner(env, num_envs):
    rows = walking_actions(num_envs)
    actions = itertools.cycle([int(row[0]) for row in itertools.islice(rows, 4096)]) if num_envs == 1 else rows
    env.reset(seed=0)

    def run_episode():
        for action in itertools.islice(actions, EPISODE_STEPS):
            env.step(action)
        if num_envs == 1:
            env.reset()

    return run_episode


def main(name, data_root, split, seconds):
    case = CASES[name]
    env = make(case, data_root, split)
    if case.house_split:
        for scene in range(len(env.episodes.scene_ids)):
            env.reset(options={"episode": env.episodes.episodes_in(scene)[0]})
    run_episode = episode_runner(env, case.num_envs)
    for duration in sys.stdin if seconds == "-" else [seconds]:
        report(rate_of(run_episode, case.num_envs, duration))


if __name__ == "__main__":
    main(*sys.argv[1:])
