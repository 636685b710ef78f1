"""The rows of `docs/guarantees.md` that belong to no one part."""

import functools
import gc
import json
import os
import random
import re
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import get_num_threads, set_num_threads
from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.results.summary import remarks
from navarena_gym.benchmark.running import workers
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.core.protocols import Protocol
from navarena_gym.sampling.oracle import oracle_actions
from navarena_gym.scenes.cache import SCENE_CACHE

CHECKOUT = Path(__file__).resolve().parents[2]
R2R = "NavArena/R2R-CE-v0"
# Takes away what only Linux or Unix has, and every optional dependency, and then evaluates with pictures.
BARE_MACHINE = """
import os, signal, subprocess, sys, threading, random, logging, concurrent.futures.thread
for name in ("sched_getaffinity", "getuid", "killpg", "register_at_fork", "fork"):
    vars(os).pop(name, None)
vars(signal).pop("SIGKILL", None)
for name in ("torch", "moderngl", "pyarrow", "fastapi", "msgpack", "websockets", "ray", "fcntl", "resource"):
    sys.modules[name] = None
from navarena_gym.cli.main import main
main(["eval", "--env", "NavArena/R2R-CE-v0", "--agent-class", "Custom", "--env-arg", "max_steps=3",
      "--data-root", sys.argv[1], "--output-dir", "out"], standalone_mode=False)
if os.path.exists("/proc/self/maps"):
    assert not [line for line in open("/proc/self/maps") if "libGL" in line or "libEGL" in line]
"""


def test_every_test_that_the_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/guarantees.md").read_text("utf-8")))
    present = {
        name
        for path in CHECKOUT.glob("tests/**/*.py")
        for name in re.findall(r"def (test_\w+)", path.read_text("utf-8"))
    }
    assert len(named) > 36 and named <= present


def test_it_draws_with_no_display_gl_library_extra_or_unix_call(data_root):
    bare = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    result = subprocess.run([sys.executable, "-c", BARE_MACHINE, data_root], env=bare, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(Path("out/results.json").read_text())["failed_episodes"] == 0


def test_results_name_a_known_release(reference, tmp_path):
    minimal = reference / "samples/habitat_episodes/r2r_v1-3_minimal_val_seen.json.gz"
    (tmp_path / "any.navmesh").write_bytes(worlds.navmesh_bytes())
    for source in (
        {"dataset_path": minimal},
        {"dataset": "R2R_VLNCE_v1-3_preprocessed", "data_root": reference / "data"},
    ):
        env = gymnasium.make(R2R, scene=tmp_path / "any.glb", sensors=[], **source).unwrapped
        assert env.episodes.info.release == "R2R-CE v1-3"


def test_an_unknown_file_is_flagged_and_a_subset_is_hashed(data_root):
    def run(name, **settings):
        return evaluate(R2R, "Random", name, env_args={"data_root": data_root}, **settings)

    whole, first, same, other = (
        run("a"),
        run("b", num_episodes=2),
        run("c", episode_ids=[1, 0]),
        run("d", episode_ids=[0, 2]),
    )
    assert whole["run"]["release"] is None and "not a release that is known" in remarks(whole)[0]
    assert (first["run"]["partial"], first["run"]["run_episodes"], first["run"]["split_episodes"]) == (True, 2, 6)
    hashes = [one["run"]["episodes_sha256"] for one in (whole, first, same, other)]
    assert hashes[1] == hashes[2] and len(set(hashes)) == 3


def test_repeated_runs_give_a_mean_and_a_spread(navarena, data_root):
    runs = [evaluate(R2R, "Random", f"run{seed}", env_args={"data_root": data_root}, seed=seed) for seed in range(3)]
    lengths, output = (
        [run["metrics"]["path_length"]["mean"] for run in runs],
        navarena("compare", "run0", "run1", "run2"),
    )
    assert f"{np.mean(lengths):.3f}" in output and f"{np.std(lengths, ddof=1):.3f}" in output and "seed" in output


def test_the_followers_output_is_pinned():
    actions = oracle_actions(worlds.navmesh(), Protocol(), (1.5, 0, 4.5), 0.0, [(3.5, 0, 4.5)])
    assert "".join(map(str, map(int, actions))) == "11111131131133131311333131131111131110"


def test_memory_levels_off_over_hundreds_of_scenes(data_root, make_r2r):
    for number in range(300):
        (data_root / f"scene_datasets/demo/{number}.navmesh").write_bytes(worlds.navmesh_bytes())
    worlds.write_split(
        data_root, "train", [worlds.episode(number, scene=f"demo/{number}.glb") for number in range(300)]
    )
    env, alive, limit = make_r2r(split="train"), weakref.WeakSet(), SCENE_CACHE.limit
    try:
        SCENE_CACHE.set_limit(10 * worlds.navmesh().nbytes)
        for _ in range(300):
            env.reset()
            alive.add(env.navmesh)
    finally:
        SCENE_CACHE.set_limit(limit)
    gc.collect()
    assert len(alive) <= 10


def test_an_environment_neither_reads_nor_writes_global_random_state():
    def starts(global_seed):
        random.seed(global_seed)
        np.random.seed(global_seed)
        before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
        env = gymnasium.make("NavArena/PointNav-Splat-v0", sensors=[])
        found = [env.reset(seed=seed)[1]["position"].tolist() for seed in (0, None, None)]
        assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])
        return found

    assert starts(1) == starts(2)


class ThreadWorker:
    deaths = ()

    def __init__(self):
        self.player, self.thread = workers.WorkerSession(), ThreadPoolExecutor(1)

    def call(self, method, *arguments):
        return self.thread.submit(getattr(self.player, method), *arguments)

    def kill(self):
        self.thread.shutdown()


@pytest.mark.parametrize("count", [1, 3, 16])
def test_each_episode_runs_once_whatever_the_number_of_workers(data_root, count, monkeypatch, request):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    request.addfinalizer(functools.partial(set_num_threads, get_num_threads()))
    scenes = ("demo/one.glb", "demo/two.glb")
    worlds.write_split(
        data_root, "val_seen", [worlds.episode(number, scene=scene) for number in range(20) for scene in scenes]
    )
    run = Run(RunSettings(R2R, "Random", {"data_root": data_root, "split": "val_seen", "max_steps": 2}))
    done = [
        (one["scene_id"], one["episode_id"])
        for one, _ in workers.run_on_workers(run, run.episodes.numbered(), ThreadWorker, count, ())
    ]
    assert sorted(done) == sorted(episode.key for episode in run.env.episodes) and len(done) == 40
