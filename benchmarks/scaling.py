"""How time and memory grow with views, triangles, houses, goals, splits and cores, each in a process of its own."""

import argparse
import dataclasses
import itertools
import json
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import navarena_gym
from cases import CASES, EPISODE_STEPS, peak_megabytes, walking_actions
from navarena_gym.kernels.threads import run_shares
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.storage.json_files import write_gzipped_json
from time_navarena import recorded_routes, replayer, runner_of

HOUSES = 2000
SPLIT_SCENES, EPISODES_A_SCENE = 40, 25_000


def make_r2r(**arguments):
    return gymnasium.make("NavArena/R2R-CE-v0", max_steps=EPISODE_STEPS, **arguments).unwrapped


def milliseconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def panorama(source):
    env = make_r2r(**source, sensors=[])
    for _ in range(2):
        times = [
            env.reset(options={"episode": episode}) and milliseconds(env.observe_panorama) for episode in env.episodes
        ]
    print(f"12-view RGB-D panorama: mean {np.mean(times):.1f} ms, slowest {max(times):.1f} ms")


def triangles(source):
    env = make_r2r(**source)
    scene = env.episodes.scene(env.episodes.scene_ids[0])
    mesh = scene.load_mesh(colored=True)
    with tempfile.TemporaryDirectory() as folder:
        write_glb(dense := tenfold(mesh), Path(folder, "dense.glb"))
        print(f"{len(dense.triangles):,} triangles against {len(mesh.triangles):,}:")
        own = {
            "dataset": env.episodes.info.name,
            "scene": Path(folder, "dense.glb"),
            "navmesh_path": scene.mesh_file.path.with_suffix(".navmesh"),
        }
        routes = recorded_routes(make_r2r(**source, sensors=[]), 1000)
        for title, cameras in (("R2R-CE", {}), ("64 px depth", {"sensors": ["depth"], "depth_size": (64, 64)})):
            runners = [replayer(make_r2r(**source, **cameras, **other), routes) for other in ({}, own)]
            times = np.array([[milliseconds(runner) for runner in runners] for _ in range(4)])[1:].sum(axis=0)
            print(f"  {title}: a step costs {times[1] / times[0]:.2f} times as much")


def tenfold(mesh):
    """Cuts each triangle into a grid of nine, and one of those in two."""
    nodes = [(3 - b - c, b, c) for b in range(4) for c in range(4 - b)]
    node = {weights[1:]: index for index, weights in enumerate(nodes)}
    upright = [(node[b, c], node[b + 1, c], node[b, c + 1]) for b in range(3) for c in range(3 - b)]
    inverted = [(node[b + 1, c], node[b + 1, c + 1], node[b, c + 1]) for b in range(2) for c in range(2 - b)]
    (a, b, c), *pieces = upright + inverted
    pieces += [(a, len(nodes), c), (len(nodes), b, c)]
    weights = np.array([*nodes, np.add(nodes[a], nodes[b]) / 2]) / 3

    def spread(values):
        return (
            None
            if values is None
            else (weights @ values[mesh.triangles]).reshape(-1, values.shape[1]).astype(values.dtype)
        )

    return dataclasses.replace(
        mesh,
        vertices=spread(mesh.vertices),
        uvs=spread(mesh.uvs),
        colors=spread(mesh.colors),
        triangles=(len(weights) * np.arange(len(mesh.triangles))[:, None, None] + pieces)
        .reshape(-1, 3)
        .astype(np.int32),
        texture_ids=mesh.texture_ids.repeat(len(pieces)),
    )


def houses(source):
    env = gymnasium.make("NavArena/PointNav-v0", split="train").unwrapped
    env.reset(options={"episode_index": len(env.episodes) - 1})
    times = []
    for number in range(HOUSES):
        times.append(
            milliseconds(lambda scene: env.reset(options={"episode": env.episodes.episodes_in(scene)[0]}), number)
        )
        if (number + 1) % (HOUSES // 4) == 0:
            print(f"  after {number + 1} houses: peak memory {peak_megabytes():,.0f} MB")
    print(
        "From a seed to a house's first RGB-D frame: median {:.0f} ms, 99th percentile {:.0f}, slowest {:.0f}".format(
            *np.percentile(times, [50, 99, 100])
        )
    )


def goals(source):
    for task in ("PointNav", "ObjectNav"):
        env, times, counts = gymnasium.make(f"NavArena/{task}-v0", sensors=[]).unwrapped, [], []
        for episode in env.episodes:
            env.reset(options={"episode": episode})
            times += [milliseconds(env.step, action) for (action,), _ in zip(walking_actions(1), range(EPISODE_STEPS))]
            counts.append(len(episode.goals))
        print(
            f"{task} without a camera: {1000 * np.mean(times[EPISODE_STEPS:]):.0f} µs a step, "
            f"with {np.mean(counts):.0f} goal points on average and {max(counts)} at most"
        )


def splits(source):
    """Every scene is the same small navmesh, so that the memory is the episodes'."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NAVARENA_CACHE_DIR"] = folder
        in_a_new_process(write_large_splits, Path(folder))
        for name, caches in itertools.product(("one file", "content folder"), ("empty", "warm")):
            in_a_new_process(open_large_split, Path(folder, name, "train.json.gz"), f"{name}, {caches} cache")


def write_large_splits(folder):
    env = gymnasium.make("NavArena/PointNav-v0", sensors=[]).unwrapped
    episode = env.reset() and env.episode
    record = {"start_position": list(episode.start_position), "start_rotation": list(episode.start_rotation)}
    record["goals"] = [{"position": episode.first_goal.tolist()}]
    every = []
    for scene in range(SPLIT_SCENES):
        for name in "one file", "content folder":
            (folder / name / "content").mkdir(parents=True, exist_ok=True)
            env.navmesh.save(folder / name / f"{scene}.navmesh")
        ids = range(len(every), len(every) + EPISODES_A_SCENE)
        episodes = [{"episode_id": number, "scene_id": f"{scene}.glb", **record} for number in ids]
        write_gzipped_json(folder / f"content folder/content/{scene}.json.gz", {"episodes": episodes})
        every += episodes
    write_gzipped_json(folder / "content folder/train.json.gz", {"episodes": []})
    (folder / "one file/train.json").write_text(json.dumps({"episodes": every}))
    gymnasium.make_vec("NavArena/PointNav-v0", 1, sensors=[]).reset()  # Compiles the kernels.


def open_large_split(path, title):
    start, path = time.perf_counter(), path if path.exists() else path.with_suffix("")
    envs = gymnasium.make_vec("NavArena/PointNav-v0", 64, dataset_path=path, sensors=[])
    envs.reset(seed=0)
    seconds = time.perf_counter() - start
    for _ in range(EPISODE_STEPS):
        envs.reset()
    print(f"{len(envs.episodes):,} episodes, {title}: {seconds:.1f} s to start, peak memory {peak_megabytes():,.0f} MB")


def in_a_new_process(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)


def cores(source):
    """On one thread, the share of a vector step that is outside the kernels which threads can divide."""
    navarena_gym.set_num_threads(1)
    divisible = []

    def clocked(function, most_shares, *arguments):
        start = time.thread_time()
        run_shares(function, most_shares, *arguments)
        divisible.append((time.thread_time() - start) * (most_shares > 1))

    for name in ("r2r-64", "depth-64", "houses-rgbd", "vln-train", "blind-256"):
        run = runner_of(CASES[name], **source)
        for module in [one for key, one in sys.modules.items() if key.startswith("navarena_gym.")]:
            if hasattr(module, "run_shares"):
                module.run_shares = clocked
        divisible.clear()
        start = time.thread_time()
        for _ in range(5):
            run()
        serial = 1 - sum(divisible) / (time.thread_time() - start)
        print(f"{CASES[name].title}: {serial:.0%} serial, at most {1 / (serial + (1 - serial) / 16):.1f}x on 16 cores")


def main():
    parts = {part.__name__: part for part in (panorama, triangles, houses, goals, splits, cores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data-root", help="a VLN-CE data folder, for the parts that draw a scan")
    parser.add_argument("--split", default="scan", help="an R2R-CE split in it, of one scene")
    options = parser.parse_args()
    for name in options.parts:
        in_a_new_process(parts[name], {"data_root": options.data_root, "split": options.split})


if __name__ == "__main__":
    main()
