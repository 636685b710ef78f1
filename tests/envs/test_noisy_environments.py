"""Noise as an environment applies it, and the protocol that is built from it."""

import json
import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from navarena_gym import Action, NavArenaError
from navarena_gym.benchmark import evaluate

HOUSE = {"split": "val_unseen", "scenes": ["house-1000000000-0-0"], "rgb_size": (18, 32), "depth_size": (18, 32)}
CHALLENGE = {"protocol": "challenge2021", "redwood_table": False, **HOUSE}


def challenge(**arguments):
    return gymnasium.make("NavArena/PointNav-v0", **CHALLENGE | arguments).unwrapped


def test_the_2021_challenge_gives_only_the_goal_as_seen_from_the_start():
    env, with_gps = challenge(), challenge(gps_compass=True)
    first = env.reset(seed=0)[0]
    assert set(first) == {"rgb", "depth", "pointgoal"}
    assert first["pointgoal"] == pytest.approx(with_gps.reset(seed=0)[0]["pointgoal_with_gps_compass"])
    assert env.step(Action.LEFT)[0]["pointgoal"].tolist() == first["pointgoal"].tolist()


def test_a_tilted_camera_sees_the_floor_where_it_should(make_r2r):
    env = make_r2r(sensors=["depth"], camera_tilt=-60, depth_size=(9, 9), normalize_depth=False)
    assert env.reset(seed=0)[0]["depth"][4, 4, 0] == pytest.approx(1.25 / math.sin(math.radians(60)), abs=1e-3)
    assert env.observe_egocentric()["camera_tilt"] == pytest.approx(math.radians(-60))


def test_noise_follows_the_seed_and_looking_does_not_disturb_it():
    def rollout(seed, looks):
        env = challenge()
        steps = [env.reset(seed=seed, options={"episode_index": 0})]
        for action in (1, 2, 1):
            if looks:
                assert np.array_equal(env.observe_egocentric()["rgb"], steps[-1][0]["rgb"])
                env.observe_panorama(4)
            steps.append(env.step(action))
        return steps

    first, other = rollout(0, looks=False), rollout(1, looks=False)
    assert data_equivalence(first, rollout(0, looks=True), exact=True)
    assert not np.array_equal(first[0][0]["rgb"], other[0][0]["rgb"])
    assert not np.array_equal(first[0][0]["depth"], other[0][0]["depth"])
    assert not np.array_equal(first[1][4]["position"], other[1][4]["position"])


def test_each_step_has_new_noise_of_the_stated_size(make_r2r):
    env = make_r2r(sensors=["rgb"], rgb_noise=0.05, tilt_angle=30)
    clean = make_r2r(sensors=["rgb"]).reset(seed=0)[0]["rgb"].astype(float)
    before = env.reset(seed=0)[0]["rgb"]
    env.step(Action.LOOK_UP)
    after, grey = env.step(Action.LOOK_DOWN)[0]["rgb"], clean == 90
    assert (before - clean)[grey].std() == pytest.approx(0.05 * 255, rel=0.05)
    assert abs(np.corrcoef((before - clean)[grey], (after - clean)[grey])[0, 1]) < 0.05


def test_a_vector_environment_has_the_noise_of_single_ones():
    settings = {"max_steps": 3, **CHALLENGE}
    native, separate = (gymnasium.make_vec("NavArena/PointNav-v0", 2, mode, **settings) for mode in (None, "sync"))
    assert data_equivalence(native.reset(seed=3)[0], separate.reset(seed=3)[0], exact=True)
    for _ in range(6):
        assert data_equivalence(native.step([1, 2])[:4], separate.step([1, 2])[:4], exact=True)


def test_in_a_run_noise_depends_on_the_runs_seed_and_the_episode_alone(tmp_path):
    def paths(name, seed, ids):
        results = evaluate(
            "NavArena/PointNav-v0",
            "Oracle",
            tmp_path / name,
            env_args=CHALLENGE,
            seed=seed,
            episode_ids=ids,
            track="full",
        )
        assert results["metrics"]["success"]["mean"] == 1, "the oracle makes up for the noise"
        assert "redwood_table" in results["run"]["protocol_overrides"]
        records = map(json.loads, (tmp_path / name / "episodes.jsonl").read_text().splitlines())
        return {record["episode_id"]: record["positions"] for record in records}

    both = paths("both", 0, ["0", "1"])
    assert paths("alone", 0, ["1"])["1"] == both["1"] != paths("reseeded", 1, ["1"])["1"]


@pytest.mark.filterwarnings("error")
def test_the_missing_table_is_refused_and_a_given_one_is_applied(tmp_path):
    for protocol in ("challenge2021", "official"):
        with pytest.raises(NavArenaError, match="Pass redwood_table"):
            challenge(protocol=protocol, depth_noise=1, redwood_table=None)
    without = challenge(normalize_depth=False)
    np.save(tmp_path / "table.npy", np.full((80, 400), 2, np.float32))
    halving = challenge(normalize_depth=False, redwood_table=tmp_path / "table.npy")
    depths = [env.reset(seed=0)[0]["depth"] for env in (halving, without)]
    assert np.median(depths[0] / depths[1]) == pytest.approx(0.5, abs=0.02)
    assert halving.protocol_overrides + ["redwood_table"] == without.protocol_overrides


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"motion_noise": 1, "actions": "velocity"}, "discrete steps and turns"),
        ({"motion_noise": 1, "motion_noise_robot": "Spot"}, "LoCoBot"),
        ({"rgb_noise": -1}, "rgb_noise"),
        ({"redwood_table": "table.npy"}, "would go unused"),
    ],
)
def test_bad_noise_settings_are_refused(make_r2r, arguments, message):
    with pytest.raises(NavArenaError, match=message):
        make_r2r(**arguments)
