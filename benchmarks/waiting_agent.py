"""Times 192 episodes of 10 steps, whose agent waits a random 300 ms on average at each, with --concurrency 64."""

import asyncio
import random
import tempfile
import time

from navarena_gym.benchmark import Agent, evaluate


class Plain(Agent):
    def reset(self, episode):
        self.rng = random.Random(episode.seed)

    def act(self, observation):
        time.sleep(self.rng.uniform(0, 0.6))
        return "left"


class Async(Plain):
    async def act(self, observation):
        await asyncio.sleep(self.rng.uniform(0, 0.6))
        return "left"


for agent in Plain, Async:
    with tempfile.TemporaryDirectory() as folder:
        start, cpu_start = time.perf_counter(), time.process_time()
        evaluate("NavArena/PointNav-v0", agent, folder, env_args={"max_steps": 10}, num_episodes=192, concurrency=64)
        print(f"{agent.__name__}: {time.perf_counter() - start:.1f} s, {time.process_time() - cpu_start:.1f} s of CPU")
