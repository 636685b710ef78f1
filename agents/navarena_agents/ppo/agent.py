"""The agent that runs a checkpoint."""

from typing import Any

import numpy as np

from navarena_agents.ppo.checkpoint import Checkpoint, describe_ids, find_checkpoint
from navarena_agents.ppo.policies import load_policy
from navarena_agents.ppo.wrapping import WrapperChain, track_needed
from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import SettingError


class PPOAgent(Agent):
    """Samples its actions from the episode's seed, as in training. `--agent-arg deterministic=true` takes the best."""

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if not config.get("ckpt_path"):
            raise SettingError("The PPO agent needs --ckpt-path: a zip file, or a name such as pointnav-depth")
        self._checkpoint = checkpoint = Checkpoint(find_checkpoint(config.ckpt_path))
        self._wrappers = checkpoint.description.get("wrappers", [])
        self.needs = AgentNeeds(
            env=checkpoint.description.get("env"),
            env_args=checkpoint.description.get("env_args") or _cameras_for(checkpoint.shapes),
            track=track_needed(self._wrappers),
            ckpt_file=checkpoint.path,
        )

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        description, dataset = self._checkpoint.description, environment.dataset
        if description and description["ids"] != describe_ids(dataset):
            raise SettingError(
                f"{self._checkpoint.path} does not fit this environment: their ids mean different things.\n"
                f"  The checkpoint:  {description['ids'] or 'no vocabulary or categories'}\n"
                f"  The environment: {describe_ids(dataset) or 'no vocabulary or categories'}"
            )
        self._chain = WrapperChain(self._wrappers, environment.protocol, 1, dict(environment.observation_space.spaces))
        options = self.config.get("device", "auto"), bool(self.config.get("trust_checkpoint"))
        self._policy = load_policy(self._checkpoint, self._chain.space, environment.action_space, *options)
        self._keys = list(self._checkpoint.shapes)
        if description.get("trained_on") == {"dataset": dataset.name, "split": dataset.split}:
            return [f"The checkpoint was trained on this split, {dataset.split!r}, so its scores flatter it."]
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        self._chain.begin(0, episode)
        self._action: Any = np.array([Action.STOP])
        self._memory: Any = None

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        batch = self._chain.observe({key: value[None] for key, value in observation.items()}, self._action)
        self._action, self._memory = self._policy.predict(
            {key: batch[key] for key in self._keys}, self._memory, deterministic=bool(self.config.get("deterministic"))
        )
        return self._action[0]


def _cameras_for(shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    """The sensors of a zip that has no description. Stable-Baselines3 stores RGB with its channels first."""
    sizes = {"rgb_size": shapes.get("rgb", ())[1:], "depth_size": shapes.get("depth", ())[:2]}
    sizes["goal_size"] = shapes.get("imagegoal", ())[1:]
    sensors = [sensor for sensor in ("rgb", "depth", "semantic", "panorama") if sensor in shapes]
    return {"sensors": sensors, **{name: size for name, size in sizes.items() if size}}
