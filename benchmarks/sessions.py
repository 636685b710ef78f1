"""Steps many sessions of one server over loopback, and checks that each has kept to its own episode.

python benchmarks/sessions.py [SESSIONS] [SECONDS]    (Linux only)
"""

import functools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np

from navarena_gym.server import RemoteEnv, RemoteVectorEnv

COUNT, SECONDS = int(sys.argv[1]) if sys.argv[1:] else 64, float(sys.argv[2]) if sys.argv[2:] else 5.0
ENV, ARGUMENTS = "NavArena/VLN-v1", {"split": "train", "num_houses": 2}


def cpu_seconds(process_id):
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(name, step, server):
    """`step` takes an action for each session, and returns their positions."""
    rng, local = np.random.default_rng(0), gymnasium.make_vec(ENV, COUNT, sensors=[], **ARGUMENTS)
    step(first := rng.integers(1, 4, COUNT))
    actions, start, used = [first], time.perf_counter(), np.array([cpu_seconds(server.pid), time.process_time()])
    while time.perf_counter() - start < SECONDS and len(actions) < 499:
        actions.append(rng.integers(1, 4, COUNT))
        positions = step(actions[-1])
    steps, seconds = COUNT * (len(actions) - 1), time.perf_counter() - start
    in_server, in_client = 1000 * ([cpu_seconds(server.pid), time.process_time()] - used) / steps
    print(f"{name}: {steps / seconds:.0f} steps/s. CPU a step: {in_server:.2f} ms serving, {in_client:.2f} ms asking")
    local.reset(options={"episode_index": range(COUNT)})
    expected = [local.step(row)[4]["position"] for row in actions][-1]
    assert np.array_equal(positions, expected), "A session has left its own episode"


def step_each(threads, envs, actions):
    return [result[4]["position"] for result in threads.map(RemoteEnv.step, envs, actions)]


flags = [f"--env-arg={name}={value}" for name, value in ARGUMENTS.items()]
command = [sys.executable, "-m", "navarena_gym", "serve", "--port", "0", "--env", ENV, *flags]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = server.stdout.readline().split()[-1]
        vector = RemoteVectorEnv(url, COUNT)
        vector.reset(options={"episode_index": range(COUNT)})
        measure("One RemoteVectorEnv", lambda actions: vector.step(actions)[4]["position"], server)
        singles = [RemoteEnv(url) for _ in range(COUNT)]
        for index, env in enumerate(singles):
            env.reset(options={"episode_index": index})
        with ThreadPoolExecutor(8) as threads:
            measure("A RemoteEnv each, on 8 threads", functools.partial(step_each, threads, singles), server)
    finally:
        server.kill()
