"""A published checkpoint picks its environment, and is given the ids and actions that it was trained with."""

import gzip
import json
import types
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from agents.published_files import save_checkpoint
from navarena_agents.policies.published.agent import PublishedAgent
from navarena_agents.policies.published.checkpoint import PublishedCheckpoint
from navarena_gym import Action
from navarena_gym.benchmark import AgentConfig, EnvironmentBrief
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.registry import AGENTS
from navarena_gym.datasets.dataset import DatasetInfo

POINTNAV, OBJECTNAV, SEQ2SEQ = "0.1.7-small-pointnav", "0.3.3-small-objectnav", "vlnce-small-seq2seq"
HM3D = {"chair": 0, "bed": 1, "plant": 2, "toilet": 3, "tv_monitor": 4, "sofa": 5}
WORDS = "net.instruction_encoder.embedding_layer.weight"


@pytest.fixture
def shown(monkeypatch):
    """The observations that networks are given."""
    observations, logits = [], PublishedCheckpoint.logits

    def watched(self, observation, previous_action):
        observations.append(observation)
        return logits(self, observation, previous_action)

    monkeypatch.setattr(PublishedCheckpoint, "logits", watched)
    return observations


def make_agent(path, **settings):
    return PublishedAgent(AgentConfig(settings, ckpt_path=str(path), device="cpu"))


def brief(agent, vocabulary=None, categories=None, generated=False, **changes):
    """The environment that `agent` asks for, with no scene behind it."""
    protocol = agent._checkpoint.setup.protocols[0].override({**agent.needs.env_args, **changes})
    shapes = {"rgb": (*protocol.rgb_size, 3), "depth": (*protocol.depth_size, 1), "instruction": (200,)}
    shapes |= {"pointgoal_with_gps_compass": (2,), "gps": (2,), "compass": (1,), "objectgoal": (1,)}
    spaces = {key: gymnasium.spaces.Box(0, len(vocabulary or "ab") - 1, shape) for key, shape in shapes.items()}
    dataset = DatasetInfo("theirs", "val", generated, vocabulary=vocabulary, categories=categories)
    return EnvironmentBrief(gymnasium.spaces.Dict(spaces), gymnasium.spaces.Discrete(4), protocol, dataset)


def play(agent, environment, steps=1, seed=0, category=None, **readings):
    agent.reset(types.SimpleNamespace(seed=seed, object_category=category, note=lambda text: None))
    blank = {key: np.zeros(space.shape, np.float32) for key, space in environment.observation_space.items()}
    return [agent.act(blank | readings) for _ in range(steps)]


def fixed_logits(*logits):
    head = "action_distribution.linear"
    return {f"{head}.weight": torch.zeros(len(logits), 512), f"{head}.bias": torch.tensor(logits)}


def test_the_file_alone_decides_the_agent_and_its_environment(navarena):
    assert AGENTS.get("Published") is PublishedAgent
    path = save_checkpoint(POINTNAV, {"TASK_CONFIG.SIMULATOR.TURN_ANGLE": 30})
    navarena("eval", "--ckpt-path", path, "--num-episodes", 2, "--env-arg", "max_steps=3", "--output-dir", "out")
    results = json.loads(Path("out/results.json").read_text())
    run = results["run"]
    assert (run["agent"], run["env"], results["failed_episodes"]) == ("Published", "NavArena/PointNav-v0", 0)
    assert [run["settings"][name] for name in ("sensors", "depth_size", "turn_angle")] == [["depth"], [128, 128], 30]
    assert run["warnings"] == ["The checkpoint was not trained for these settings: max_steps was 500 and is 3."]


def test_actions_are_taken_in_the_order_of_the_config():
    order = {"TASK_CONFIG.TASK.POSSIBLE_ACTIONS": ["MOVE_FORWARD", "TURN_LEFT", "TURN_RIGHT", "STOP"]}
    tensors = fixed_logits(0.0, 0.0, 50.0, 0.0) | {"action_distribution.linear.weight": torch.zeros(4, 64)}
    agent = make_agent(save_checkpoint(POINTNAV, order, tensors))
    assert agent.prepare(brief(agent)) == []
    assert play(agent, brief(agent)) == [Action.RIGHT]


def test_ddppo_samples_from_the_episodes_seed_unless_told_not_to():
    path = save_checkpoint("paper-blind", tensors=fixed_logits(-50.0, np.log(0.7), np.log(0.3), -50.0))
    agent, certain = make_agent(path), make_agent(path, deterministic=True)
    environment = brief(agent)
    assert agent.prepare(environment) == []
    actions = play(agent, environment, 200)
    assert actions.count(Action.FORWARD) / 200 == pytest.approx(0.7, abs=0.08)
    assert play(agent, environment, 20) == actions[:20] != play(agent, environment, 20, seed=1)
    assert "samples its actions" in certain.prepare(environment)[0]
    assert set(play(certain, environment, 20)) == {Action.FORWARD}


def test_categories_are_matched_by_name(shown):
    path = save_checkpoint(OBJECTNAV)
    agent = make_agent(path)
    environment = brief(agent, categories={"television": 0, "bed": 1})
    assert agent.prepare(environment) == []
    play(agent, environment, category="television")
    assert shown[-1]["objectgoal"].tolist() == [HM3D["tv_monitor"]]

    environment = brief(agent, categories={"bed": 0, "kettle": 1})
    with pytest.raises(SettingError, match="does not know these goals of theirs: kettle"):
        agent.prepare(environment)
    agent = make_agent(path, unknown_categories="stop", deterministic=False)
    assert "stops at once" in agent.prepare(environment)[0]
    shown.clear()
    assert (play(agent, environment, category="kettle"), shown) == ([Action.STOP], [])


@pytest.mark.parametrize("folder", ["mine", "objectnav/hm3d_relabelled/v1", "objectnav/mp3d/v1"])
def test_the_categories_of_an_unknown_dataset_are_never_guessed(shown, folder):
    path = save_checkpoint(OBJECTNAV, {"habitat.dataset.data_path": f"data/{folder}/{{split}}.json.gz"})
    agent = make_agent(path)
    for categories in (HM3D, HM3D | {"sink": 6}):
        with pytest.raises(SettingError, match="trained_on=FILE"):
            agent.prepare(brief(agent, categories=categories))
    Path("mine.json").write_text(json.dumps({"episodes": [], "category_to_task_category_id": {"bed": 5}}))
    agent, environment = make_agent(path, trained_on="mine.json"), brief(agent, categories={"bed": 0})
    assert agent.prepare(environment) == []
    play(agent, environment, category="bed")
    assert shown[-1]["objectgoal"].tolist() == [5]


def test_another_vocabulary_is_refused_or_translated(shown):
    path = save_checkpoint(SEQ2SEQ, tensors={WORDS: torch.ones(4, 50)})
    agent = make_agent(path)
    environment = brief(agent, vocabulary=("<pad>", "<unk>", "right", "kitchen", "left"))
    with pytest.raises(SettingError, match=r"the 4 words of .* the 5 of theirs"):
        agent.prepare(environment)
    with pytest.raises(SettingError, match="not known to be those"):
        agent.prepare(brief(agent, vocabulary=("<pad>", "<unk>", "as", "many")))
    own = {"episodes": [], "instruction_vocab": {"word_list": ["<pad>", "<unk>", "left", "right"]}}
    Path("own.json").write_text(json.dumps(own))
    agent = make_agent(path, trained_on="own.json")
    assert agent.prepare(environment) == ["The checkpoint does not know 1 of this dataset's 5 words."]
    play(agent, environment, instruction=np.array([4, 3, 2, 0]))
    assert shown[-1]["instruction"].tolist() == [2, 1, 3, 0]


def test_the_published_vocabulary_is_recognised_by_its_words(reference):
    episodes = reference / "data/datasets/R2R_VLNCE_v1-3_preprocessed/val_seen/val_seen.json.gz"
    words = tuple(json.loads(gzip.decompress(episodes.read_bytes()))["instruction_vocab"]["word_list"])
    agent = make_agent(save_checkpoint(SEQ2SEQ))
    assert agent.prepare(brief(agent, vocabulary=words)) == []
    with pytest.raises(SettingError, match="garbled"):
        agent.prepare(brief(agent, vocabulary=(*words[:2], *words[:1:-1])))
    agent = make_agent(save_checkpoint(SEQ2SEQ, {"TASK_CONFIG.DATASET.DATA_PATH": "mine_preprocessed/{split}.json.gz"}))
    with pytest.raises(SettingError, match="not known to be those"):
        agent.prepare(brief(agent, vocabulary=words))


def test_other_settings_are_refused_or_named():
    agent = make_agent(save_checkpoint(POINTNAV))
    assert agent.prepare(brief(agent, normalize_depth=False, turn_angle=30)) == [
        "The checkpoint was not trained for these settings: turn_angle was 10 and is 30; "
        "normalize_depth was True and is False."
    ]
    for changes, problem in [({"depth_size": (64, 256)}, "depth_size of"), ({"actions": "pose"}, "discrete actions")]:
        with pytest.raises(SettingError, match=problem):
            agent.prepare(brief(agent, **changes))
    blind = EnvironmentBrief(gymnasium.spaces.Dict(), None, Protocol(), DatasetInfo("theirs", "val"))
    with pytest.raises(SettingError, match="has no depth or pointgoal_with_gps_compass"):
        agent.prepare(blind)
    with pytest.raises(SettingError, match="deterministic"):
        make_agent("ckpt.pth", determinstic=True)


def test_a_file_without_a_config_runs_only_on_request():
    path = save_checkpoint("paper-blind", model_args=None)
    with pytest.raises(FileFormatError, match=r"has no config.*use_ckpt_config=false"):
        make_agent(path)
    agent = make_agent(path, use_ckpt_config=False)
    assert "default settings are assumed" in agent.prepare(brief(agent))[0]


def test_a_config_that_cannot_be_read_can_be_ignored():
    path = save_checkpoint("0.1.7-forced-blind", {"TASK_CONFIG": {}})
    with pytest.raises(FileFormatError, match=r"not laid out as in any release.*use_ckpt_config=false"):
        make_agent(path)
    agent = make_agent(path, use_ckpt_config=False)
    assert "default settings are assumed" in agent.prepare(brief(agent))[0]


def test_the_noise_of_training_is_compared():
    depth = "TASK_CONFIG.SIMULATOR.DEPTH_SENSOR"
    agent = make_agent(save_checkpoint(POINTNAV, {f"{depth}.NOISE_MODEL": "RedwoodDepthNoiseModel"}))
    assert "depth_noise was 1.0 and is 0" in agent.prepare(brief(agent))[0]
    assert agent.prepare(brief(agent, depth_noise=1.0)) == []
