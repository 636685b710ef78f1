import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.evaluation import evaluate_policy

from navarena_gym.envs.making import environment_ids
from navarena_gym.sb3 import make_vec_env


def arguments(env_id):
    split = "demo" if "-CE-" in env_id else "val_unseen"
    sizes = dict.fromkeys(("rgb_size", "depth_size", "goal_size"), (36, 36))
    return {**sizes, "split": split, "scenes": ["house-1000000000-0-0"], "max_steps": 5, "render_mode": "rgb_array"}


def test_transitions_are_those_of_a_dummy_vec_env():
    def run(make):
        envs, rng = make("NavArena/VLN-v0", 3, seed=4, env_kwargs=arguments("VLN")), np.random.default_rng(0)
        history = [envs.reset(), list(envs.reset_infos)]
        for _ in range(30):
            *transition, infos = envs.step(rng.integers(4, size=3))
            for info in infos:
                info.get("episode", {}).pop("t", None)
            history.append([*transition, infos, list(envs.reset_infos), envs.get_images()])
        envs.set_options([{"episode_index": index} for index in range(3)])
        return [*history, envs.reset()]

    ours = run(make_vec_env)
    np.testing.assert_equal(ours, run(env_util.make_vec_env))
    endings = [info["TimeLimit.truncated"] for step in ours[2:-1] for info in step[3] if "terminal_observation" in info]
    assert set(endings) == {True, False}


@pytest.mark.parametrize("env_id", environment_ids())
def test_ppo_learns_beside_the_kernels_threads(env_id):
    envs = make_vec_env(env_id, 4, seed=0, **arguments(env_id))
    model = PPO("MultiInputPolicy", envs, n_steps=8, batch_size=32, n_epochs=1, device="cpu").learn(32)
    assert model.ep_info_buffer and len(model.ep_success_buffer) == len(model.ep_info_buffer)
    assert np.isfinite(evaluate_policy(model, envs, 4)).all()
