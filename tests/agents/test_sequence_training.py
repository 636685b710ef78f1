"""`navarena train` with a `network`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml

import worlds
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.scenes.meshes.glb_writer import write_glb

OWN_CODE = '''
import os, torch
from navarena_agents.networks import Network, Output
from navarena_agents.networks.gru import GruNetwork

class Reflex(Network):
    def __init__(self, observation_space, action_space, width=8):
        super().__init__(observation_space, action_space)
        self.observation_keys = ["pointgoal_with_gps_compass"]
        self.layer = torch.nn.Linear(2, int(action_space.n) + 1)

    def forward(self, sequences):
        outputs = self.layer(sequences.observations["pointgoal_with_gps_compass"])
        return Output(outputs[..., 1:], outputs[..., 0], sequences.state)

class MeanDepth(torch.nn.Module):
    def __init__(self, space):
        super().__init__()
        self.layer = torch.nn.Linear(space.shape[1], 3)

    def forward(self, pictures):
        return self.layer(pictures[..., 0].mean(dim=1))

class Spied(GruNetwork):
    """Notes, in each process, its weights and what it is learning from."""
    def forward(self, sequences):
        if self.training:
            with open(f"rank{os.environ['RANK']}.txt", "a") as file:
                print(self.actor.weight.sum().item(), sequences.observations["gps"].sum().item(), file=file)
        return super().forward(sequences)
'''


@pytest.fixture(autouse=True)
def room():
    write_glb(worlds.mesh(["...."] * 4), Path("room.glb"))
    Path("mine.py").write_text(OWN_CODE)


def write_recipe(env_args=(), **fields):
    recipe = {
        "env": "NavArena/PointNav-v0",
        "env_args": {"scene": "room.glb", "up_axis": "z", "sensors": [], "max_steps": 8, **dict(env_args)},
        "network": "gru",
        "network_args": {"hidden": 16},
        "steps": 64,
        "num_envs": 4,
        "eval_episodes": 1,
        "ppo": {"n_steps": 8, "batch_size": 16},
        "dagger": {"n_steps": 8},
    }
    Path("recipe.yaml").write_text(yaml.dump(recipe | fields))
    return "train", "--recipe", "recipe.yaml", "--device", "cpu"


def history(folder="run"):
    return json.loads(Path(folder, "training.json").read_text())["history"]


def weights(folder):
    return Checkpoint(Path(folder, "latest.zip")).tensors("policy")


@pytest.mark.parametrize("imitation_steps", [0, 20_000], ids=["ppo", "dagger"])
def test_it_learns_an_empty_room(navarena, imitation_steps):
    command = write_recipe(
        {"max_steps": 40, "turn_angle": 30, "success_distance": 0.5, "success_on_arrival": not imitation_steps},
        network_args={"hidden": 32},
        steps=20_000,
        imitation_steps=imitation_steps,
        num_envs=32,
        eval_episodes=20,
        failure_penalty=0.5,
        ppo={"n_steps": 8, "batch_size": 128, "learning_rate": 5e-3, "gamma": 0.9},
        dagger={"n_steps": 4, "batch_size": 64, "learning_rate": 1e-2},
    )
    navarena(*command, "--output-dir", "run")
    navarena("eval", "--ckpt-path", "run/best.zip", "--num-episodes", 20, "--output-dir", "out")
    assert json.loads(Path("out/results.json").read_text())["metrics"]["success"]["mean"] >= 0.8


def test_it_learns_velocities_by_imitation_and_keeps_them_under_ppo(navarena):
    command = write_recipe(
        {"max_steps": 40, "success_distance": 0.4, "actions": "velocity", "sensors": ["lidar"], "lidar_beams": 8},
        network_args={"hidden": 32},
        steps=13_000,
        imitation_steps=12_000,
        num_envs=32,
        ppo={"n_steps": 8, "batch_size": 128},
        dagger={"n_steps": 4, "batch_size": 64, "learning_rate": 1e-2},
    )
    navarena(*command, "--output-dir", "run")
    navarena("eval", "--ckpt-path", "run/latest.zip", "--num-episodes", 20, "--output-dir", "out")
    assert json.loads(Path("out/results.json").read_text())["metrics"]["success"]["mean"] >= 0.8


@pytest.mark.parametrize("fields", [{}, {"network": None, "network_args": {}, "dagger": {}}], ids=["gru", "sb3"])
def test_a_curriculum_and_randomize_hold_in_training_and_not_for_the_checkpoint(navarena, monkeypatch, fields):
    ranges = []
    monkeypatch.setattr(EpisodeBatch, "set_distance_range", lambda batch, ends: ranges.append(ends))
    arguments = {"distance_range": [1, 3], "randomize": {"camera_height": [0.2, 1]}}
    command = write_recipe(arguments, curriculum={"final_distance_range": [2, 7], "steps": 64}, steps=96, **fields)
    navarena(*command, "--output-dir", "run")
    assert ranges[0] == (1, 3) and (1.5, 5) in ranges and ranges[-1] == (2, 7)
    assert not arguments.keys() & Checkpoint(Path("run/best.zip")).env_args.keys()
    flags = "eval", "--ckpt-path", "run/best.zip", "--num-episodes", 1
    assert "not trained for" not in navarena(*flags, "--env-arg", "camera_height=0.3", "--output-dir", "low")
    assert "camera_height was 0.2 to 1 and is 1.25" in navarena(*flags, "--output-dir", "high")


def test_labels_supervise_training_and_the_policy_never_needs_them(navarena):
    pictures = {"sensors": ["rgb", "depth"], "rgb_size": [16, 16], "depth_size": [16, 16], "max_steps": 8}
    recipe = {"env": "NavArena/VLN-v0", "imitation_steps": 32, "side_losses": {"categories": 1, "distance": 1}}
    write_recipe(**recipe, network_args={"hidden": 16, "categories": 40, "ignore": ["gps", "compass"]})
    content = yaml.safe_load(Path("recipe.yaml").read_text()) | {"env_args": pictures | {"num_houses": 1}}
    Path("recipe.yaml").write_text(yaml.dump(content))
    navarena("train", "--recipe", "recipe.yaml", "--output-dir", "run")

    description = Checkpoint(Path("run/best.zip")).description
    assert set(description["network"]["observations"]) == {"rgb", "depth", "instruction"}
    assert {"door", "kitchen"} <= set(description["network"]["categories"])
    assert description["env_args"] == pictures
    on_r2r = ("--env", "NavArena/R2R-CE-v0", "--split", "demo", "--num-episodes", 1, "--output-dir", "out")
    navarena("eval", "--ckpt-path", "run/best.zip", *on_r2r)
    assert json.loads(Path("out/results.json").read_text())["failed_episodes"] == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"network": "mine.py:Reflex", "network_args": {"width": 4}},
        {"network_args": {"hidden": 16, "encoders": {"depth": "mine.py:MeanDepth"}}},
    ],
    ids=["network", "encoder"],
)
def test_a_users_own_class_trains_and_is_imported_only_with_consent(navarena, monkeypatch, fields):
    navarena(*write_recipe({"sensors": ["depth"], "depth_size": [8, 8]}, **fields), "--output-dir", "run")
    monkeypatch.setattr("navarena_gym.core.registry._USERS_SOURCES", {})
    command = ("eval", "--ckpt-path", "run/best.zip", "--num-episodes", 1, "--output-dir", "out")
    assert "--trust-checkpoint" in navarena(*command, status=1)
    navarena(*command, "--import", "mine.py")


@pytest.mark.parametrize("kind", ["ViT", "CLIP"])
def test_a_pretrained_encoder_is_frozen_and_left_out_of_the_checkpoint(navarena, kind):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    settings = {"image_size": 16, "patch_size": 8, **sizes}
    settings = {"text_config": sizes, "vision_config": settings} if kind == "CLIP" else settings
    getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**settings)).save_pretrained("vit")
    Path("vit/preprocessor_config.json").write_text(json.dumps({"size": 16, "image_mean": [0.5] * 3}))
    arguments = {"hidden": 16, "encoders": {"rgb": "transformers:vit"}}
    navarena(*write_recipe({"sensors": ["rgb"], "rgb_size": [12, 12]}, network_args=arguments), "--output-dir", "run")
    latest = Checkpoint(Path("run/latest.zip"))
    assert not any(name.startswith("encoders") for name in latest.tensors("policy"))
    assert len(latest.tensors("policy.optimizer")["param_groups"][0]["params"]) == len(latest.tensors("policy"))
    navarena("eval", "--ckpt-path", "run/best.zip", "--num-episodes", 1, "--output-dir", "out")


def test_several_seeds_give_a_mean_and_a_spread(navarena):
    output = navarena(*write_recipe(), "--seeds", "3,5", "--output-dir", "run")
    summary = json.loads(Path("run/seeds.json").read_text())
    first, second = (history(f"run/seed-{seed}")[0]["metrics"]["distance_to_goal"] for seed in (3, 5))
    assert summary["metrics"]["distance_to_goal"]["mean"] == pytest.approx((first + second) / 2)
    assert summary["metrics"]["distance_to_goal"]["deviation"] == pytest.approx(abs(first - second) / 2**0.5)
    assert "standard deviation" in output
    assert not torch.equal(weights("run/seed-3")["actor.weight"], weights("run/seed-5")["actor.weight"])


def test_two_processes_share_their_weights_and_resume_after_a_kill():
    command = write_recipe(network="mine.py:Spied", steps=64 * 16, imitation_steps=128, eval_every=64)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--no-python"]
    rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    note_the_process = ["sh", "-c", 'echo $$$$ >> pids.txt; exec "$@"', "-"]  # torchrun makes $ of each $$.
    words = [*torchrun, *rendezvous, *note_the_process, sys.executable, "-m", "navarena_gym", *command]
    words += ["--output-dir", "run", "--resume"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None

    with subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, text=True) as killed:
        while not Path("run/best.zip").exists():
            assert killed.poll() is None, killed.stderr.read()
            time.sleep(0.01)
        for process in Path("pids.txt").read_text().split():
            os.kill(int(process), signal.SIGKILL)
        killed.communicate()
    assert history()[-1]["steps"] < 64 * 16
    for path in Path().glob("rank*.txt"):
        path.unlink()
    subprocess.run(words, env=environment, check=True)

    assert [point["steps"] for point in history()] == list(range(64, 64 * 16 + 1, 64))
    first, second = (list(zip(*map(str.split, Path(f"rank{rank}.txt").read_text().splitlines()))) for rank in (0, 1))
    assert first[0] == second[0] and len(set(first[0])) > 1, "both take the same updates"
    assert first[1] != second[1], "from different episodes"


def test_a_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(navarena, monkeypatch):
    from navarena_agents.training.run import Training

    command = write_recipe(steps=128, imitation_steps=32, eval_every=32)
    navarena(*command, "--output-dir", "whole")
    evaluate = Training._evaluate

    def interrupt_the_third(self, checkpoint):
        if len(self.history) == 2:
            raise KeyboardInterrupt
        return evaluate(self, checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "_evaluate", interrupt_the_third)
        navarena(*command, "--output-dir", "run", status=1)
    navarena(*command, "--output-dir", "run", "--resume")
    torch.testing.assert_close(weights("run"), weights("whole"), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"network": None}, "would go unused"),
        ({"wrappers": ["surroundings"]}, "its own memory"),
        ({"dagger": {"steps": 1}}, "In dagger: Unknown key 'steps'"),
        ({"side_losses": {"categories": 1}}, "network_args.categories"),
    ],
)
def test_a_recipe_at_odds_with_itself_is_refused(navarena, fields, message):
    assert message in navarena(*write_recipe(**fields), "--output-dir", "run", status=1)
