"""Times one case. `speed.py` runs this."""

import itertools
import sys

import gymnasium

import navarena_gym  # noqa: F401
from cases import CASES, EPISODE_STEPS, report, walking_actions


def main(name, data_root, split, seconds):
    case = CASES[name]
    sizes = {f"{sensor}_size": size for sensor, size in case.pictures.items()}
    settings = dict(data_root=data_root, split=split, sensors=list(case.pictures), max_steps=EPISODE_STEPS, **sizes)
    env = gymnasium.make("NavArena/R2R-CE-v0", **settings)
    env.reset(seed=0)
    actions = itertools.cycle(walking_actions(1)[:, 0].tolist())

    def run_episode():
        for action in itertools.islice(actions, EPISODE_STEPS):
            env.step(action)
        env.reset()

    report(run_episode, EPISODE_STEPS * case.num_envs, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
