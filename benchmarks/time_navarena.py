"""Times one case. `speed.py` runs this. With `-` for the seconds, each line of input asks for one more timing."""

import sys
import tempfile

import gymnasium
import numpy as np

import navarena_gym  # noqa: F401
from cases import CASES, EPISODE_STEPS, rate_of, report

LEAST_STEPS = 2000  # Of one replay, in all its environments.
FOLDER = tempfile.TemporaryDirectory()


def make(case, data_root, split):
    settings = {f"{sensor}_size": size for sensor, size in case.pictures.items()}
    settings.update(sensors=list(case.pictures), gpu_id=0 if case.on_gpu else None)
    if "depth_noise" in case.settings:  # Redwood's own table is not ours to ship, and any other costs the same.
        np.save(table := f"{FOLDER.name}/table.npy", np.ones((80, 400)))
        settings.update(redwood_table=table)
    if case.house_split:
        settings.update(id="NavArena/PointNav-v0", split=case.house_split)
    else:
        settings.update(id="NavArena/R2R-CE-v0", data_root=data_root, split=split)
    if case.num_envs == 1:
        return gymnasium.make(**settings | case.settings)
    return gymnasium.make_vec(num_envs=case.num_envs, autoreset_mode="SameStep", **settings | case.settings)


def step(env, action):
    _, _, terminated, truncated, info = env.step(action)
    return env.reset()[1] if isinstance(env, gymnasium.Env) and (terminated or truncated) else info


def recorded_routes(env, count):
    """The first `count` actions after `reset(seed=0)`: the stored walk's where there is one, or else the oracle's."""
    is_single = isinstance(env, gymnasium.Env)
    actions, info = [], env.reset(seed=0)[1]
    for _ in range(count):
        episodes = [env.unwrapped.episode] if is_single else env.call("episode")
        if episodes[0].ground_truth:
            row = [(*one.ground_truth.actions, 0)[nth] for one, nth in zip(episodes, np.ravel(info["step_count"]))]
        else:
            row = [env.unwrapped.oracle_action()] if is_single else env.call("oracle_action")
        actions.append(row[0] if is_single else np.array(row))
        info = step(env, actions[-1])
    return actions


def replayer(env, routes):
    def replay():
        env.reset(seed=0)
        for action in routes:
            step(env, action)
        return len(routes) * np.size(routes[0])

    return replay


def oracle_player(envs):
    def play():
        for _ in range(EPISODE_STEPS):
            envs.step(np.array(envs.call("oracle_action")))
        return EPISODE_STEPS * envs.num_envs

    envs.reset(seed=0)
    return play


def runner_of(case, data_root, split):
    env = make(case, data_root, split)
    if case.asks_oracle:
        run = oracle_player(env)
    else:
        count = max(LEAST_STEPS // case.num_envs, EPISODE_STEPS)
        run = replayer(env, recorded_routes(make(case._replace(pictures={}), data_root, split), count))
    run()
    return run


def main(name, data_root, split, seconds):
    run = runner_of(CASES[name], data_root, split)
    for duration in sys.stdin if seconds == "-" else [seconds]:
        report(rate_of(run, duration))


if __name__ == "__main__":
    main(*sys.argv[1:])
