"""Checkpoints of VLN-CE and habitat-baselines give their own code's logits, and other files a clear error."""

import itertools
import os
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch

from agents.published_files import RECORDINGS, save_checkpoint
from agents.seeded_networks import STEPS, seeded_episode
from navarena_agents.policies.published.agent import PublishedAgent
from navarena_agents.policies.published.checkpoint import PublishedCheckpoint
from navarena_agents.policies.published.torch_file import TorchFile
from navarena_gym.core.errors import FileFormatError

POINTNAV, OBJECTNAV, SEQ2SEQ = "0.1.7-small-pointnav", "0.3.3-small-objectnav", "vlnce-small-seq2seq"
SIMULATOR, TASK = "TASK_CONFIG.SIMULATOR", "TASK_CONFIG.TASK"
CAMERAS = "habitat.simulator.agents.main_agent.sim_sensors"
OTHER_PROTOCOLS = {
    "challenge2020-pointnav": {"protocol": "challenge2021", "camera_tilt": 0},
    "challenge2021-pointnav": {"protocol": "challenge2021"},
}
# A step of a network at full size takes up to 0.15 s. Five show the weights, the memory and the previous action.
STEPS_AT_FULL_SIZE = STEPS if os.environ.get("NAVARENA_TEST_ALL_STEPS") else 5


class Tripwire:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


def load(path):
    return PublishedCheckpoint(Path(path), torch.device("cpu"))


def replay(checkpoint, name, steps):
    network = checkpoint.network
    episode = seeded_episode(RECORDINGS[name]["sizes"], network.id_count, network.action_count)
    return np.array([checkpoint.logits(*step) for step in itertools.islice(episode, steps)])


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_logits_are_those_of_the_original_code(name):
    path = save_checkpoint(name)
    checkpoint = load(path)
    path.unlink()
    steps = STEPS if "small" in name or "blind" in name else STEPS_AT_FULL_SIZE
    np.testing.assert_allclose(replay(checkpoint, name, steps), RECORDINGS[name]["logits"][:steps], rtol=0, atol=1e-4)
    assert checkpoint.warnings == []
    assert checkpoint.samples_actions == (not name.startswith("vlnce") or name == "vlnce-small-cma")
    if "small" not in name:  # These have the configs that came with the code, and so the published protocols.
        assert checkpoint.setup.env_args() == OTHER_PROTOCOLS.get(name, {})


def test_a_new_episode_starts_from_nothing():
    name = "vlnce-small-cma"
    checkpoint = load(save_checkpoint(name))
    observation, _ = next(seeded_episode(RECORDINGS[name]["sizes"], 9, 4))
    checkpoint.logits(observation, None)
    np.testing.assert_allclose(replay(checkpoint, name, 2), RECORDINGS[name]["logits"][:2], rtol=0, atol=1e-4)


def test_the_body_cameras_and_steps_come_from_the_file():
    settings = {
        "habitat.simulator.turn_angle": 10,
        "habitat.simulator.forward_step_size": "${habitat.simulator.agents.main_agent.radius}",
        "habitat.simulator.habitat_sim_v0.allow_sliding": True,
        "habitat.task.actions.look_up.tilt_angle": "${....simulator.turn_angle}",
        f"{CAMERAS}.rgb_sensor.hfov": 60,
        f"{CAMERAS}.depth_sensor.max_depth": 8.0,
    }
    assert load(save_checkpoint(OBJECTNAV, settings)).setup.env_args() == {
        **{"step_size": 0.18, "turn_angle": 10, "tilt_angle": 10, "allow_sliding": True, "hfov": 60, "depth_hfov": 79},
        **{"rgb_size": (120, 160), "depth_size": (120, 160), "depth_range": (0.5, 8.0)},
    }


def test_a_locobot_with_gps_keeps_it():
    sensors = {f"{TASK}.SENSORS": ["POINTGOAL_WITH_GPS_COMPASS_SENSOR"]}  # GOAL_SENSOR_UUID is still `pointgoal`.
    checkpoint = load(save_checkpoint("challenge2020-pointnav", sensors))
    assert list(checkpoint.network.readings) == ["pointgoal_with_gps_compass"]
    assert checkpoint.setup.env_args() == {"protocol": "challenge2021", "camera_tilt": 0, "gps_compass": None}


@pytest.mark.parametrize("is_zip", [True, False])
def test_tensors_are_read_as_saved_and_no_code_runs(is_zip):
    shared = torch.arange(24.0)
    tensors = {"view": shared[4:16].view(3, 4).T, "half": shared.half(), "empty": shared[:0], "scalar": shared[3]}
    tensors["parameter"] = torch.nn.Parameter(shared)
    torch.save({"tensors": tensors, "config": Tripwire()}, "a.pth", _use_new_zipfile_serialization=is_zip)
    file = TorchFile(Path("a.pth"))
    torch.testing.assert_close(file.read_tensors(file.content["tensors"]), tensors, rtol=0, atol=0)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("name", "changes", "problem"),
    [
        (POINTNAV, {"tensors": {"net.goal_visual_fc.1.bias": torch.ones(1)}}, "unknown parts goal_visual_fc"),
        (POINTNAV, {"tensors": {"net.visual_fc.3.bias": torch.ones(1)}}, "unknown tensors, such as net.visual_fc.3"),
        (POINTNAV, {"tensors": {"net.visual_fc.1.bias": None}}, "lacks the tensor net.visual_fc.1.bias"),
        (POINTNAV, {"tensors": {"net.visual_fc.1.bias": torch.tensor([np.nan])}}, "NaN"),
        (POINTNAV, {"tensors": {"action_distribution.linear.weight": None}}, "no policy over discrete actions"),
        (POINTNAV, {"settings": {f"{SIMULATOR}.DEPTH_SENSOR.WIDTH": 256}}, "do not fit each other or its config"),
        (POINTNAV, {"settings": {f"{SIMULATOR}.DEPTH_SENSOR.POSITION": [0.1, 1, 0]}}, "from the body's axis"),
        (POINTNAV, {"settings": {f"{SIMULATOR}.TURN_ANGLE": Tripwire()}}, "turn_angle in its config is no plain"),
        (POINTNAV, {"settings": {f"{TASK}.POSSIBLE_ACTIONS": ["STOP", "TELEPORT"]}}, "takes the action Teleport"),
        (POINTNAV, {"settings": {f"{TASK}.POINTGOAL_WITH_GPS_COMPASS_SENSOR.GOAL_FORMAT": "CARTESIAN"}}, "bearing"),
        (POINTNAV, {"settings": {"RL.POLICY.OBS_TRANSFORMS.ENABLED_TRANSFORMS": ["CubeMap2Equirect"]}}, "CubeMap"),
        (POINTNAV, {"settings": {f"{TASK}.SENSORS": ["GPS_SENSOR"]}}, "has no PointGoalWithGPSCompassSensor"),
        (POINTNAV, {"settings": {"SENSORS": ["RGB_SENSOR"]}}, "one camera named depth"),
        (OBJECTNAV, {"settings": {f"{CAMERAS}.depth_sensor.type": "HabitatSimSemanticSensor"}}, "camera named depth"),
        (OBJECTNAV, {"settings": {f"{CAMERAS}.rgb_sensor.uuid": "colour"}}, "one camera named rgb"),
        (OBJECTNAV, {"settings": {"habitat.task.lab_sensors.objectgoal_sensor.goal_spec": "OBJECT_ID"}}, "one object"),
        ("0.2.2-objectnav", {"settings": {"RL.auxiliary_losses.enabled": []}}, "colour or depth may come first"),
        (OBJECTNAV, {"config": None}, "it has no config"),
        (SEQ2SEQ, {"tensors": {"net.instruction_encoder.embedding_layer.weight": None}}, "BERT features"),
    ],
)
def test_a_variant_that_would_be_misread_is_refused(name, changes, problem):
    with pytest.raises(FileFormatError, match=problem):
        load(save_checkpoint(name, **changes))


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_download_that_was_cut_short_is_called_damaged(is_zip):
    torch.save({"state_dict": {"net.state_encoder.a": torch.ones(99)}}, "a.pth", _use_new_zipfile_serialization=is_zip)
    whole = Path("a.pth").read_bytes()
    for content in (b"", b"<!DOCTYPE html>", whole[:200], whole[:-40]):
        Path("a.pth").write_bytes(content)
        assert PublishedAgent.recognises_checkpoint("a.pth")
        with pytest.raises(FileFormatError, match="not a whole checkpoint"):
            load("a.pth")


def test_a_damaged_index_takes_no_memory():
    Path("a.pth").write_bytes(pickle.NONE + pickle.LONG_BINPUT + (1 << 24).to_bytes(4, "little") + pickle.STOP)
    tracemalloc.start()
    try:
        with pytest.raises(FileFormatError, match="some other pickle"):
            load("a.pth")
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_other_models_are_left_to_other_agents():
    torch.save({"state_dict": torch.nn.Sequential(torch.nn.Linear(1, 1)).state_dict()}, "other.pth")
    Path("notes.txt").write_text("no weights")
    assert not any(map(PublishedAgent.recognises_checkpoint, ["other.pth", "notes.txt", "missing.pth", "."]))
