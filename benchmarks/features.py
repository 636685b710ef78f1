"""Times each feature through the interface that users call, on a small and a large input, beside its drawing alone.

python benchmarks/features.py --data-root DATA [JOB...]

Each job is a whole process, from starting Python to its end, with warm caches. A stopwatch on the renderers gives the
time spent drawing. What is left of the difference between the two sizes is what the feature itself costs.
"""

import argparse
import asyncio
import atexit
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCAN = "--env NavArena/R2R-CE-v0 --data-root {data} --split scan"
VGA = "--env-arg rgb_size=[480,640] --env-arg depth_size=[480,640]"
OUT = "--num-episodes {n} --output-dir out"
# The unit, the small and the large count, and the commands, of which the last is timed.
JOBS = {
    "step": ("steps", 100, 3000, ["python step"]),
    "panorama": ("panoramas", 10, 200, ["python panorama"]),
    "top-down": ("maps", 10, 1000, ["python top_down"]),
    "orthographic": ("pictures", 10, 200, ["python orthographic"]),
    "state": ("saves and restores", 100, 3000, ["python state"]),
    "waypoints": ("oracle's waypoints", 20, 500, ["python waypoints"]),
    "lidar": ("steps", 100, 10_000, ["python lidar"]),
    "drop-in": ("steps", 100, 3000, [f"run {__file__} --child python drop_in"]),
    "server": ("steps", 100, 1500, ["python served"]),
    "mcp": ("looks and steps", 20, 500, ["python over_mcp"]),
    "eval": ("episodes", 2, 30, [f"eval {SCAN} --agent-class Oracle --track full {OUT}"]),
    "checkpoint": ("episodes", 5, 500, [f"eval --ckpt-path pointnav-gru {OUT}"]),
    "frontier": ("episodes", 2, 20, [f"eval --env NavArena/ObjectNav-v0 --agent-class Frontier {OUT}"]),
    "collect-png": ("episodes", 1, 10, [f"collect {SCAN} {VGA} {OUT}"]),
    "collect-streamvln": ("episodes", 1, 20, [f"collect {SCAN} --protocol streamvln --format streamvln {OUT}"]),
    "collect-lerobot": ("episodes", 1, 10, [f"collect {SCAN} --protocol streamvln --format lerobot {OUT}"]),
    "replay": ("episodes", 1, 8, [f"eval {SCAN} --agent-class Oracle --track full {OUT}", "replay out --worst {n}"]),
    "generate": ("episodes", 10, 1000, ["generate --scene {mesh} --data-root made --num-episodes {n}"]),
    "forge": ("splats", 50_000, 500_000, ["python capture", "forge capture.ply"]),
}


def scan_env(data, **arguments):
    import gymnasium

    import navarena_gym  # noqa: F401

    env = gymnasium.make("NavArena/R2R-CE-v0", data_root=data, split="scan", **arguments).unwrapped
    env.reset(seed=0)
    return env


def walk(env, count, at_each=lambda: None, actor=None):
    """Go along the stored walks. `actor` is stepped in the place of `env`."""
    actor, done = actor or env, 0
    for index, episode in enumerate(list(env.episodes) * count):
        actor.reset(options={"episode_index": index % len(env.episodes)})
        for action in episode.ground_truth.actions[: count - done]:
            at_each()
            actor.step(action)
            done += 1
        if done == count:
            return


def step(data, count):
    walk(scan_env(data), count)


def panorama(data, count):
    walk(env := scan_env(data, sensors=[]), count, env.observe_panorama)


def top_down(data, count):
    walk(env := scan_env(data, sensors=[]), count, env.observe_top_down_map)


def orthographic(data, count):
    walk(env := scan_env(data, sensors=[]), count, env.observe_orthographic)


def state(data, count):
    walk(env := scan_env(data, sensors=[]), count, lambda: env.set_state(env.get_state()))


def lidar(data, count):
    walk(scan_env(data, sensors=["lidar"]), count)


def waypoints(data, count):
    env = scan_env(data, actions="waypoint", sensors=["panorama"], panorama_views=4)
    for _ in range(count):
        if any(env.step(env.oracle_action())[2:4]):
            env.reset()


def drop_in(data, count):
    from time_habitat import episode_runner

    run_episode = episode_runner("r2r", data, "scan")
    while count > 0:
        count -= run_episode()


def served(data, count):
    from navarena_gym.server import RemoteEnv

    command = navarena(f"serve --port 0 {SCAN.format(data=data)}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            walk(scan_env(data, sensors=[]), count, actor=RemoteEnv(server.stdout.readline().split()[-1]))
        finally:
            server.send_signal(2)


def over_mcp(data, count):
    import mcp

    episodes = list(scan_env(data, sensors=[]).episodes)
    program, *arguments = navarena(f"mcp {SCAN.format(data=data)} --output-dir out")

    async def play():
        left, names = count, ("stop", "forward", "left", "right")
        async with mcp.Client(
            mcp.StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        ) as client:
            while left:
                await client.call_tool("next_episode", {})
                for action in episodes.pop(0).ground_truth.actions[:left]:
                    await client.call_tool("observe", {})
                    await client.call_tool("step", {"actions": [names[action]]})
                    left -= 1

    asyncio.run(play())


def capture(data, count):
    from navarena_gym.scenes.houses.house_scene import SplatHouseScene

    SplatHouseScene.named("house-4-0-0").write_capture(Path(), count)
    next(Path().glob("*.ply")).rename("capture.ply")


def navarena(flags):
    return [sys.executable, __file__, "--child", *flags.split()]


def child(first, *others):
    """Run one command, and add the time that it spent drawing to a file."""
    from navarena_gym.cli.main import main as command_line
    from navarena_gym.rendering.meshes import cpu as meshes
    from navarena_gym.rendering.splats import cpu as splats

    spent, log = [], Path("drawing.jsonl").absolute()

    def clocked(draw):
        def timed(*arguments):
            start, frames = time.perf_counter(), draw(*arguments)
            spent.append(time.perf_counter() - start)
            return frames

        return timed

    meshes.draw, splats.draw = clocked(meshes.draw), clocked(splats.draw)
    atexit.register(lambda: print(sum(spent), file=log.open("a"), flush=True))
    if first == "python":
        globals()[others[0]](os.environ["DATA"], int(os.environ["COUNT"]))
    else:
        sys.argv[1:] = first, *others
        command_line()


def measure(commands, data, count):
    """The seconds of the last command, and those of its drawing."""
    mesh = next(Path(data).glob("scene_datasets/**/*.glb"))
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"DATA": data, "COUNT": str(count), "NAVARENA_DATA_DIR": folder}
        for command in commands:
            (log := Path(folder, "drawing.jsonl")).write_text("")
            start, arguments = time.perf_counter(), navarena(command.format(data=data, n=count, mesh=mesh))
            result = subprocess.run(arguments, cwd=folder, env=variables, capture_output=True, text=True)
            if result.returncode:
                sys.exit(f"{command} failed:\n{result.stderr[-2000:]}")
        return time.perf_counter() - start, sum(map(json.loads, log.read_text().split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; default all")
    parser.add_argument("--data-root", required=True, help="a VLN-CE data folder with the R2R-CE split `scan`")
    options = parser.parse_args()
    data = str(Path(options.data_root).resolve())
    print("| Job | Small | Large | Each further one | Of that, drawing |\n" + "|---" * 5 + "|")
    for name in options.jobs or JOBS:
        unit, small, large, commands = JOBS[name]
        measure(commands, data, small)  # Fills the caches.
        (few, few_drawing), (many, many_drawing) = (measure(commands, data, count) for count in (small, large))
        each, share = 1000 * (many - few) / (large - small), (many_drawing - few_drawing) / (many - few)
        cells = f"`{name}`", f"{small:,} {unit}: {few:.1f} s", f"{large:,}: {many:.1f} s", f"{each:.3g} ms"
        print(f"| {' | '.join(cells)} | {f'{share:.0%}' if many_drawing else 'None'} |", flush=True)


if __name__ == "__main__":
    child(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
