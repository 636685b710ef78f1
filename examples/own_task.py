"""A task of one's own: cover as much floor as possible in 200 steps.

navarena eval --import examples/own_task.py --env Example/Explore-v0 --agent-class Random --output-dir out
navarena train --import examples/own_task.py --env Example/Explore-v0 --output-dir run
navarena serve --import examples/own_task.py --env Example/Explore-v0
"""

import gymnasium
import numpy as np

from navarena_gym import Outcome, Protocol, Sensor, Task, register_task

CELL = np.array([1.0, 2.5, 1.0])  # Metres: one square metre of one storey.


def cells_of(positions):
    return [tuple(cell) for cell in np.floor((positions + (0, 0.5, 0)) / CELL).astype(int).tolist()]


class NewGround(Sensor):
    """Whether the floor one metre ahead is still unvisited."""

    key, space = "new_ground", gymnasium.spaces.Box(0, 1, (1,))

    def observe(self):
        heading = self.agents.heading
        ahead = self.agents.position - np.column_stack([np.sin(heading), 0 * heading, np.cos(heading)])
        return [cell not in visited for cell, visited in zip(cells_of(ahead), self.task.visited)]


@register_task("Example/Explore-v0")
class Explore(Task):
    """There is no goal. Each square metre that the agent enters for the first time earns a reward of 1."""

    protocols = (Protocol(turn_angle=30.0, sensors=("depth",), depth_size=(64, 64), max_steps=200),)
    sensors = (NewGround,)

    def __init__(self, context):
        super().__init__(context)
        self.visited = [set() for _ in range(self.num_envs)]

    @classmethod
    def sample_episode(cls, site, rng):
        return {"start_position": site.random_points(1, rng)[0]}

    def reset(self, slot, episode):
        self.visited[slot] = set(cells_of(np.array([episode.start_position])))

    def step(self, step):
        cells, reward = cells_of(step.position), np.zeros(self.num_envs)
        for slot in np.flatnonzero(step.active):
            reward[slot] = cells[slot] not in self.visited[slot]
            self.visited[slot].add(cells[slot])
        return Outcome(reward, terminated=step.stopped)

    def metrics(self, slot, trajectory):
        return {"coverage": len(self.visited[slot]), **super().metrics(slot, trajectory)}


if __name__ == "__main__":
    env = gymnasium.make("Example/Explore-v0")
    env.reset(seed=0)
    rng, done = np.random.default_rng(0), False
    while not done:
        _, _, terminated, truncated, info = env.step(rng.choice([1, 1, 1, 2, 3]))
        done = terminated or truncated
    print(f"A random walk entered {info['metrics']['coverage']:.0f} cells of one square metre.")
