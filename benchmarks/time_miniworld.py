"""Times Miniworld's FourRooms at its own 80x60 RGB. `speed.py` runs this. It needs a display, such as xvfb-run's.

It has no routes, and draws its whole world from anywhere, so its agent walks at random.
"""

import itertools
import sys

import gymnasium
import miniworld  # noqa: F401

from cases import EPISODE_STEPS, rate_of, report, walking_actions

IN_MINIWORLD = {1: 2, 2: 0, 3: 1}


def main(name, data_root, split, seconds):
    env, actions = gymnasium.make("MiniWorld-FourRooms-v0"), walking_actions(1)

    def run_episode():
        env.reset()
        for (action,) in itertools.islice(actions, EPISODE_STEPS):
            if any(env.step(IN_MINIWORLD[action])[2:4]):
                env.reset()
        return EPISODE_STEPS

    run_episode()
    report(rate_of(run_episode, seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
